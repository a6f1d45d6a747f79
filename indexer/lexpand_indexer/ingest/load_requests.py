"""Batching of changed files into load requests, and the assignment of document ids to new files."""

import os
from collections.abc import Container, Iterator, Mapping, Sequence

from lexpand.collection import Collection
from lexpand.utils.batching import batch_by_size
from lexpand.utils.stat_signature import parse_file_size
from lexpand_indexer.discovery.roots import Roots
from lexpand_indexer.ingest.loader import LoadRequest
from lexpand_indexer.utils.paths import is_within


class LoadRequestBuilder:
    """Builds the requests of one sync pass.

    An indexed file keeps its id. A new file never takes the id of an inline document or of a file that may still exist.
    """

    def __init__(self, collection: Collection, roots: Roots, unavailable_roots: Container[str]) -> None:
        self._store = collection.store
        self._is_multi_host = collection.index.capabilities.is_multi_host
        self._roots = roots
        self._unavailable_roots = unavailable_roots
        # The store may not have these yet, because the parser pool reads ahead of the writes.
        self._assigned_ids: set[str] = set()

    def iter_batches(self, files: Sequence[str], stat_signatures: Mapping[str, str]) -> Iterator[list[LoadRequest]]:
        """Yield the requests for `files` in order, in batches with a bounded total file size."""
        for batch in batch_by_size(files, lambda file: parse_file_size(stat_signatures[file])):
            yield self._build_requests(batch)

    def _build_requests(self, files: Sequence[str]) -> list[LoadRequest]:
        relative_paths = [self._roots.get_display_path(file) for file in files]
        with self._store.open_snapshot() as snapshot:
            stored_documents = snapshot.get_file_documents(files)
            stored_ids = snapshot.get_source_files(relative_paths).keys()
            language = snapshot.state.language
        requests = []
        for file, relative_path in zip(files, relative_paths, strict=True):
            stored_digest = None
            if file in stored_documents:
                document_id, stored_digest = stored_documents[file]
            elif relative_path in stored_ids or relative_path in self._assigned_ids:
                document_id = next(filter(self._is_id_available, self._roots.iter_candidate_ids(file)))
            else:
                document_id = relative_path
            self._assigned_ids.add(document_id)
            requests.append(LoadRequest(file, relative_path, document_id, stored_digest, language))
        return requests

    def _is_id_available(self, document_id: str) -> bool:
        if document_id in self._assigned_ids:
            return False
        with self._store.open_snapshot() as snapshot:
            source_files = snapshot.get_source_files([document_id])
        if document_id not in source_files:
            return True
        source_file = source_files[document_id]
        return source_file is not None and not self._may_exist(source_file)

    def _may_exist(self, file: str) -> bool:
        """Return whether `file` exists here, or may exist on an unmounted disk or on another machine."""
        return self._is_multi_host or os.path.lexists(file) or is_within(file, self._unavailable_roots)
