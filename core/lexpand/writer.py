"""The write path: every addition, replacement and deletion of documents goes through `IndexWriter`."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain, starmap
from pathlib import Path

from pydantic import ValidationError

from lexpand.analysis.analyzer import AnalyzedDocument, Analyzer, compute_digest
from lexpand.errors import DiskFullError, InvalidArgumentError
from lexpand.schema import Document, IndexResult
from lexpand.storage.protocols import Store
from lexpand.storage.records import FileRecord
from lexpand.utils.batching import batch_by_size
from lexpand.utils.validation import describe_validation_error


class IndexWriter:
    """Writes to one collection, and counts its changes in `result`. Use one instance per operation.

    An `existing_ids` argument has the ids that were stored before the write. It separates updates from additions.
    """

    def __init__(self, store: Store) -> None:
        self.result = IndexResult()
        self._store = store

    def add_documents(
        self, documents: Iterable[Document | Mapping[str, object]], on_batch_written: Callable[[], None]
    ) -> None:
        """Validate, analyze and write inline documents in batches. Unchanged documents are only counted.

        Raises:
            InvalidArgumentError: A document is invalid. Earlier batches stay written.
        """
        analyzer = Analyzer(self._store.get_state().language)
        valid_documents = starmap(_validate_document, enumerate(documents, 1))
        for batch in batch_by_size(valid_documents, lambda document: len(document.text)):
            with self._store.open_snapshot() as snapshot:
                digests = snapshot.get_digests([document.id for document in batch])
            existing_ids, changed_documents = set(digests), []
            for document in batch:
                digest = compute_digest(document)
                if digests.get(document.id) == digest:
                    self.result.unchanged += 1
                else:
                    digests[document.id] = digest
                    changed_documents.append(analyzer.analyze_document(document))
            self.write_inline_documents(changed_documents, existing_ids)
            on_batch_written()

    def write_inline_documents(self, documents: Sequence[AnalyzedDocument], existing_ids: Iterable[str]) -> None:
        """Write analyzed documents that have no file. If an id repeats, the last document wins."""
        self._store.write_documents(list({document.id: document for document in documents}.values()), [])
        self._count_writes(documents, existing_ids)

    def write_files(
        self,
        documents: Sequence[AnalyzedDocument],
        removed_paths: Sequence[str],
        records: Mapping[str, FileRecord],
        existing_ids: Iterable[str],
    ) -> None:
        """Write the documents and records of files, and delete those of `removed_paths`."""
        self.result.removed += self._store.write_files(documents, removed_paths, records)
        self._count_writes(documents, existing_ids)

    def remove_documents(self, document_ids: Sequence[str]) -> set[str]:
        """Remove documents, and return the ids that existed. The next sync indexes a removed file again."""
        removed_ids = self._store.write_documents([], document_ids)
        self.result.removed += len(removed_ids)
        return removed_ids

    def remove_and_exclude(self, document_ids: Sequence[str], ids_by_path: Mapping[str, Sequence[str]]) -> set[str]:
        """Remove documents at a user's request, and exclude their files from later syncs.

        Args:
            document_ids: The documents to remove. The file of each, if any, is excluded.
            ids_by_path: Files and directories to exclude, each with the ids of the documents to remove under it.

        Returns:
            The ids that existed.

        Raises:
            DiskFullError: The store has no room for the exclusions. The documents are removed if it allows that.
        """
        with self._store.open_snapshot() as snapshot:
            paths = [*filter(None, snapshot.get_source_files(document_ids).values()), *ids_by_path]
        # The files under a directory get no rule of their own, so they return when that directory is named again.
        all_ids = [*document_ids, *chain.from_iterable(ids_by_path.values())]
        try:
            if paths:
                self._exclude_paths(paths)
        except DiskFullError as error:  # At its quota, Qdrant accepts only deletions.
            removed_ids = self.remove_documents(all_ids)
            raise DiskFullError(
                f"removed {len(removed_ids):,} documents, but could not exclude {', '.join(paths)} from syncs: "
                f"{str(error).removesuffix('.')}. Delete these paths again once there is room, or a sync will index "
                "them again."
            ) from error
        return self.remove_documents(all_ids)

    def _exclude_paths(self, paths: Sequence[str]) -> None:
        with self._store.open_snapshot() as snapshot:
            rules = snapshot.get_path_rules()
        # `set_path_rules` replaces the rules under each path, and earlier exclusions there must outlast this one.
        excluded_paths = set(map(Path, paths))
        nested_exclusions = [
            path
            for path, is_included in rules.items()
            if not is_included and not excluded_paths.isdisjoint(Path(path).parents)
        ]
        self._store.set_path_rules(dict.fromkeys([*paths, *nested_exclusions], False))

    def _count_writes(self, documents: Sequence[AnalyzedDocument], existing_ids: Iterable[str]) -> None:
        added_count = len({document.id for document in documents}.difference(existing_ids))
        self.result.added += added_count
        self.result.updated += len(documents) - added_count


def _validate_document(number: int, document: Document | Mapping[str, object]) -> Document:
    try:
        return document if isinstance(document, Document) else Document.model_validate(document)
    except ValidationError as error:
        raise InvalidArgumentError(f"document {number}: {describe_validation_error(error)}") from error
