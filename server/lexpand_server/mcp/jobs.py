"""Background indexing, and the notices that report its progress."""

import logging
import threading
from concurrent.futures import Future
from pathlib import Path

from lexpand import Collection
from lexpand.diagnostics.notices import join_notices
from lexpand.schema import Document, IndexResult
from lexpand_indexer.ingest.root_tracking import ROOT_UNAVAILABLE
from lexpand_indexer.ingest.sync import FileSync
from lexpand_indexer.ingest.watcher import Watcher
from lexpand_server.utils.runtime import release_free_memory

_logger = logging.getLogger(__name__)


class IndexingJob:
    """The work of one `index_documents` call. It runs on a daemon thread, so it outlives the call but not the server.

    Attributes:
        future: Completes when the documents and the files are stored, or with the error that stopped the job.
    """

    def __init__(
        self, collection: Collection, documents: list[Document], file_sync: FileSync, paths: list[Path]
    ) -> None:
        self.collection = collection
        self.future: Future[None] = Future()
        self._file_sync = file_sync
        self._inline_result = IndexResult()
        self._has_stored_inline_documents = False
        threading.Thread(target=self._run, args=(documents, paths), daemon=True).start()

    def get_result(self) -> IndexResult:
        """Return the counts so far, of inline documents and files together."""
        inline_result, file_result = self._inline_result, self._file_sync.result
        return file_result.model_copy(
            update={
                "added": inline_result.added + file_result.added,
                "updated": inline_result.updated + file_result.updated,
                "unchanged": inline_result.unchanged + file_result.unchanged,
            }
        )

    def describe_progress(self) -> str:
        if not self._has_stored_inline_documents:
            return "Storing the inline documents."
        return _describe_sync_progress(self._file_sync)

    def describe_state(self) -> str | None:
        """Return a notice if the job is still running or has failed."""
        if not self.future.done():
            return f"Indexing continues in the background; index_status shows its progress. {self.describe_progress()}"
        if error := self.future.exception():
            return f"Indexing stopped early: {str(error).removesuffix('.')}. Call index_documents again."
        return None

    def _run(self, documents: list[Document], paths: list[Path]) -> None:
        try:
            self.collection.add(documents, self._set_inline_result)
            self._has_stored_inline_documents = True
            if paths:
                self._file_sync.add_paths(paths)
            self.future.set_result(None)
        except Exception as error:
            _logger.warning("Indexing failed: %s", error)
            self.future.set_exception(error)
        release_free_memory()

    def _set_inline_result(self, result: IndexResult) -> None:
        self._inline_result = result


class JobManager:
    """Tracks the jobs whose own call has not reported their outcome, so that other calls can.

    Only the event loop modifies the list. It is replaced, never mutated, because other threads iterate over it.
    """

    def __init__(self) -> None:
        self._unreported_jobs: list[IndexingJob] = []

    def add_job(self, job: IndexingJob) -> None:
        """Track `job`, and drop the finished jobs. So a failure is reported until the next job starts."""
        running_jobs = [other for other in self._unreported_jobs if not other.future.done()]
        self._unreported_jobs = [*running_jobs, job]

    def mark_reported(self, job: IndexingJob) -> None:
        self._unreported_jobs = [other for other in self._unreported_jobs if other is not job]

    def describe_jobs(self, collection: Collection) -> str | None:
        """Return a notice about the running and the failed jobs of `collection`."""
        return join_notices(*(job.describe_state() for job in self._unreported_jobs if job.collection is collection))


def describe_watcher(watcher: Watcher) -> str | None:
    """Return a notice if the watcher's collection may be out of sync with its files."""
    file_sync = watcher.file_sync
    is_syncing = file_sync.loaded_count < file_sync.total_count or not watcher.initial_sync_done.is_set()
    return join_notices(
        f"Files are being indexed in the background. {_describe_sync_progress(file_sync)}" if is_syncing else None,
        watcher.last_error,
        *(f"The root {root} {ROOT_UNAVAILABLE}." for root in file_sync.unavailable_roots),
    )


def _describe_sync_progress(file_sync: FileSync) -> str:
    if not file_sync.total_count:
        return "Looking for changed files."
    return f"Reading files: {file_sync.loaded_count:,} of {file_sync.total_count:,}."
