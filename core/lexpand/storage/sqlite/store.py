"""The embedded store. Each write is one SQLite transaction, which also updates the segment files."""

import json
import sqlite3
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, override

from lexpand.analysis.analyzer import AnalyzedDocument
from lexpand.dense.token_table import TokenTableInfo
from lexpand.errors import StorageError
from lexpand.model_info import NO_MODEL, DenseModelInfo, ModelInfo, resolve_model_request, resolve_target_model
from lexpand.schema import WorkerStatus
from lexpand.storage.protocols import Store
from lexpand.storage.records import (
    FALLBACK_MODELS,
    FINAL_STAGES,
    INVALID_DIGEST,
    CollectionState,
    EncodingStage,
    FileRecord,
    IndexField,
    Vector,
    get_model_field,
)
from lexpand.storage.sqlite import meta_table, queue, segments, vector_tables
from lexpand.storage.sqlite.connection import Database
from lexpand.storage.sqlite.paths import get_path_ranges, move_paths
from lexpand.storage.sqlite.schema import IN_JSON_ARRAY
from lexpand.storage.sqlite.segment_file import CorruptSegmentError, remove_segment_files
from lexpand.storage.sqlite.snapshot import SqliteSnapshot
from lexpand.storage.sqlite.verification import find_damaged_documents
from lexpand.storage.sqlite.view import GenerationView
from lexpand.storage.sqlite.writes import replace_documents
from lexpand.subwords import SubwordTokenizer
from lexpand.utils.allocator import raise_malloc_trim_threshold

# Windows cannot delete a mapped file. An idle server unmaps a replaced one well within this many one-second attempts.
_MAX_FILE_REMOVAL_ATTEMPTS = 6


class SqliteStore(Store):
    """The collection in `directory`."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._database = Database(directory)
        self._view: GenerationView | None = None
        # The generation that the last `invalidate_damaged_documents` committed, after its integrity check.
        self._verified_generation: int | None = None
        raise_malloc_trim_threshold()

    @override
    @contextmanager
    def open_snapshot(self) -> Iterator[SqliteSnapshot]:
        failed_generation = None
        while True:
            with self._database.begin_transaction() as connection:
                generation = meta_table.read_value(connection, meta_table.GENERATION)
                if view := self._load_view(connection, generation):
                    yield SqliteSnapshot(connection, view)
                    return
            # If a writer has just replaced the file, the retry sees a new generation. Otherwise the file is lost.
            if generation == failed_generation:
                with self._begin_write() as connection:
                    for field in IndexField:
                        segments.repair_segments(connection, self._directory, field)
            failed_generation = generation

    @override
    def get_state(self) -> CollectionState:
        with self.open_snapshot() as snapshot:
            return snapshot.state

    @override
    def write_documents(self, documents: Sequence[AnalyzedDocument], removed_ids: Sequence[str]) -> set[str]:
        if not documents and not removed_ids:
            return set()
        document_ids = [document.id for document in documents]
        with self._begin_write() as connection:
            # A file whose id an inline document takes needs a sync, which gives it another id.
            if _select_document_ids(connection, f"file IS NOT NULL AND id {IN_JSON_ARRAY}", document_ids):
                meta_table.increment_counter(connection, meta_table.SYNC_REVISION)
            return replace_documents(connection, self._directory, documents, removed_ids)

    @override
    def set_language(self, language: str) -> None:
        with self._begin_write() as connection:
            meta_table.write_values(connection, {meta_table.LANGUAGE: language})

    @override
    def invalidate_damaged_documents(self) -> dict[str, str | None]:
        self._database.check_integrity()
        with self._begin_write() as connection:
            damaged_documents = find_damaged_documents(connection)
            statement = f"UPDATE documents SET digest = ? WHERE id {IN_JSON_ARRAY}"
            connection.execute(statement, (INVALID_DIGEST, json.dumps(list(damaged_documents))))
            next_generation = meta_table.read_value(connection, meta_table.GENERATION) + 1
        self._verified_generation = next_generation
        return damaged_documents

    @override
    def compact(self) -> None:
        with self._database.begin_transaction() as connection:
            generation = meta_table.read_value(connection, meta_table.GENERATION)
        if generation != self._verified_generation:  # The check reads the whole database, so it is not repeated.
            self._database.check_integrity()
        with self._begin_write() as connection:
            vector_tables.purge_token_table(connection)
            for field in IndexField:
                segments.rebuild_segments(connection, self._directory, field)
            self._view = None  # Unmap the old files, so that Windows can delete them.
        self._database.vacuum()
        self._wait_for_file_removal()

    @override
    def write_files(
        self, documents: Sequence[AnalyzedDocument], removed_paths: Sequence[str], records: Mapping[str, FileRecord]
    ) -> int:
        document_ids = [document.id for document in documents]
        with self._begin_write() as connection:
            inline_ids = _select_document_ids(connection, f"file IS NULL AND id {IN_JSON_ARRAY}", document_ids)
            accepted_documents = [document for document in documents if document.id not in inline_ids]
            rejected_paths = {document.file for document in documents if document.id in inline_ids}
            removed_ids = _select_document_ids(connection, f"file {IN_JSON_ARRAY}", removed_paths)
            replace_documents(connection, self._directory, accepted_documents, list(removed_ids))
            connection.execute(f"DELETE FROM files WHERE path {IN_JSON_ARRAY}", (json.dumps(removed_paths),))
            rows = (
                (path, record.stat_signature, record.skip, record.display_path)
                for path, record in records.items()
                if path not in rejected_paths
            )
            connection.executemany("INSERT OR REPLACE INTO files (path, stamp, skip, name) VALUES (?, ?, ?, ?)", rows)
        return len(removed_ids)

    @override
    def set_path_rules(self, rules: Mapping[str, bool]) -> None:
        with self._begin_write() as connection:
            connection.executemany("DELETE FROM choices WHERE path >= ? AND path < ?", get_path_ranges(rules))
            connection.executemany("INSERT INTO choices (path, wanted) VALUES (?, ?)", rules.items())
            meta_table.increment_counter(connection, meta_table.SYNC_REVISION)

    @override
    def set_directory_identity(self, path: str, identity: str) -> None:
        with self._begin_write() as connection:
            meta_table.write_values(connection, {meta_table.ROOT_PREFIX + path: identity})

    @override
    def move_directory(self, source: str, target: str) -> None:
        with self._begin_write() as connection:
            conflicting_ids = move_paths(connection, source, target)
            replace_documents(connection, self._directory, [], conflicting_ids)
            meta_table.increment_counter(connection, meta_table.SYNC_REVISION)

    @override
    def claim_passages(self, stage: EncodingStage, limit: int, urgent_row_ids: Sequence[int] = ()) -> dict[int, str]:
        """Return newer passages first. The worker lock allows only one worker, so no claim is recorded."""
        with self._database.begin_transaction() as connection:
            return queue.select_pending_texts(connection, stage, limit, urgent_row_ids)

    @override
    def write_vectors(self, model: ModelInfo, vectors: Mapping[int, Vector], *, is_provisional: bool = False) -> None:
        field = get_model_field(model)
        stage = EncodingStage.PROVISIONAL if is_provisional else FINAL_STAGES[field]
        with self._begin_write() as connection:
            if not meta_table.is_model_active(connection, model):
                return
            replaced_numbers = []
            if stage is EncodingStage.SPLADE:
                replaced_numbers = vector_tables.delete_provisional_vectors(connection, list(vectors))
            elif stage is EncodingStage.DENSE:
                meta_table.increment_counter(connection, meta_table.ENCODED_SINCE_FIT, len(vectors))
            packed_vectors = {row_id: vector.tobytes() for row_id, vector in vectors.items()}
            vector_tables.insert_vectors(connection, field, packed_vectors, is_provisional=is_provisional)
            segments.update_segments(connection, self._directory, field, replaced_numbers)
            # Merge in this transaction, because a program that waits for an empty queue then stops the worker.
            if not queue.has_pending(connection, stage):
                for merged_field in (IndexField.TERMS, field):
                    segments.merge_tail_segments(connection, self._directory, merged_field)

    @override
    def write_token_table(self, model: DenseModelInfo, info: TokenTableInfo, pages: Iterable[bytes]) -> None:
        with self._begin_write() as connection:
            compacted_revision = meta_table.read_value(connection, meta_table.COMPACTED_REVISION) or 0
            if meta_table.is_model_active(connection, model) and info.deletion_revision >= compacted_revision:
                vector_tables.replace_token_table(connection, info, pages)

    @override
    def request_model(self, field: IndexField, name: str | None) -> None:
        names = meta_table.MODEL_NAMES[field]
        with self._begin_write() as connection:
            request = resolve_model_request(meta_table.read_active_model(connection, field), name)
            meta_table.write_values(connection, {names.requested_model: request, names.worker_status: None})
            if name == NO_MODEL:
                vector_tables.delete_all_vectors(connection, field)
                meta_table.write_values(connection, {names.active_model: None, names.tokenizer: None})

    @override
    def activate_model(self, tokenizer: SubwordTokenizer[Any]) -> None:
        model, field = tokenizer.model, get_model_field(tokenizer.model)
        names = meta_table.MODEL_NAMES[field]
        with self._begin_write() as connection:
            active_model = meta_table.read_active_model(connection, field)
            requested_name = meta_table.read_requested_model(connection, field)
            if model.name != resolve_target_model(active_model, requested_name, FALLBACK_MODELS[field]):
                return
            if active_model and not active_model.produces_same_vectors(model):
                vector_tables.delete_all_vectors(connection, field)
            model_values = {
                names.active_model: model.model_dump_json(),
                names.tokenizer: tokenizer.tokenizer_json,
                names.query_weights: tokenizer.serialize_weights(),
                names.requested_model: None,
            }
            meta_table.write_values(connection, model_values)

    @override
    def set_worker_status(self, field: IndexField, status: WorkerStatus) -> None:
        with self._begin_write() as connection:
            meta_table.write_values(connection, {meta_table.MODEL_NAMES[field].worker_status: status.model_dump_json()})

    @override
    def record_heartbeat(self, is_alive: bool) -> None:
        """Do nothing, because an embedded index is used from one machine."""

    @override
    def close(self) -> None:
        self._view = None
        self._database.close()

    def _load_view(self, connection: sqlite3.Connection, generation: int) -> GenerationView | None:
        """Return the view of `generation`, or None if one of its segment files is missing or corrupt."""
        view = self._view
        if view is None or view.generation != generation or not view.are_files_unmodified():
            try:
                view = self._view = GenerationView(connection, self._directory, previous=view)
            except CorruptSegmentError:
                return None
        return view

    @contextmanager
    def _begin_write(self) -> Iterator[sqlite3.Connection]:
        """Run a write transaction. Remove leftover segment files before it, and those it replaced after its commit."""
        with self._database.begin_transaction(write=True) as connection:
            remove_segment_files(segments.list_unreferenced_files(connection, self._directory))
            yield connection
            replaced_files = segments.list_unreferenced_files(connection, self._directory)
        remove_segment_files(replaced_files)

    def _wait_for_file_removal(self) -> None:
        """Retry until all unreferenced segment files are removed. Each new generation makes readers unmap them."""
        for _ in range(_MAX_FILE_REMOVAL_ATTEMPTS):
            with self._begin_write() as connection:
                remaining_files = segments.list_unreferenced_files(connection, self._directory)
            if not remaining_files:
                return
            time.sleep(1)
        raise StorageError(f"cannot remove {remaining_files[0]}. Stop the programs that use it, and compact again.")


def _select_document_ids(connection: sqlite3.Connection, condition: str, values: Sequence[str]) -> set[str]:
    """Return the ids of the documents that meet `condition`, whose only parameter is that of `IN_JSON_ARRAY`."""
    rows = connection.execute(f"SELECT id FROM documents WHERE {condition}", (json.dumps(values),))
    return {document_id for (document_id,) in rows}
