"""Reads of the embedded store."""

import json
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from itertools import starmap
from typing import Any, cast, override

import numpy as np
from pydantic import JsonValue

from lexpand.analysis.occurrences import OCCURRENCE_DTYPE
from lexpand.chunking import Passage, build_indexed_text
from lexpand.dense.token_table import TokenTable
from lexpand.ids import format_passage_id
from lexpand.model_info import DenseModelInfo
from lexpand.query.filters import DocumentFilter
from lexpand.sparse.query_encoder import QueryEncoder
from lexpand.sparse.vectors import SPARSE_VECTOR_DTYPE
from lexpand.storage.protocols import Snapshot
from lexpand.storage.records import (
    CollectionState,
    DenseQuery,
    EncodingStage,
    FileDocument,
    IndexField,
    IndexQuery,
    Ranking,
    StoredPassage,
)
from lexpand.storage.sqlite import filter_translator, meta_table, queue
from lexpand.storage.sqlite.paths import select_under_paths
from lexpand.storage.sqlite.schema import IN_JSON_ARRAY, IS_QUARANTINED, PASSAGES_WITH_DOCUMENTS
from lexpand.storage.sqlite.view import GenerationView
from lexpand.subwords import SubwordTokenizer
from lexpand.utils.arrays import FloatArray

_SELECT_PASSAGES = f"""
    SELECT passages.key, id, title, number, start, unit, first, last, trail, text, occurrences,
        expansions, provisional, vector
    FROM {PASSAGES_WITH_DOCUMENTS} LEFT JOIN expansions USING (serial) LEFT JOIN dense_vectors USING (dense_serial)
    WHERE passages.key {IN_JSON_ARRAY}
"""


class SqliteSnapshot(Snapshot):
    """A read transaction, and the view of its generation."""

    def __init__(self, connection: sqlite3.Connection, view: GenerationView) -> None:
        self._connection = connection
        self._view = view

    @property
    @override
    def state(self) -> CollectionState:
        return self._view.state

    @override
    def get_query_encoder(self) -> QueryEncoder | None:
        view, names = self._view, meta_table.MODEL_NAMES[IndexField.SPARSE_VECTORS]
        if view.query_encoder is None and (model := view.state.splade.active_model):
            tokenizer_json = meta_table.read_value(self._connection, names.tokenizer)
            weight_bytes = meta_table.read_value(self._connection, names.query_weights)
            view.query_encoder = QueryEncoder.deserialize(model, tokenizer_json, weight_bytes)
        return view.query_encoder

    @override
    def get_dense_tokenizer(self) -> SubwordTokenizer[DenseModelInfo] | None:
        view, names = self._view, meta_table.MODEL_NAMES[IndexField.DENSE_VECTORS]
        if view.dense_tokenizer is None and (model := view.state.dense.active_model):
            view.dense_tokenizer = SubwordTokenizer(model, meta_table.read_value(self._connection, names.tokenizer))
        return view.dense_tokenizer

    @override
    def get_token_rows(self, token_ids: Sequence[int]) -> FloatArray:
        return cast(TokenTable, self._view.token_table).get_rows(token_ids, self.read_table_pages)

    @override
    def read_table_pages(self, page_numbers: Sequence[int]) -> dict[int, bytes]:
        return dict(
            self._select_by_values(f"SELECT page, rows FROM token_table WHERE page {IN_JSON_ARRAY}", page_numbers)
        )

    @override
    def search(
        self, queries: Mapping[str, IndexQuery], top_k: int, document_filter: DocumentFilter | None
    ) -> dict[str, Ranking]:
        view, filter_mask = self._view, None
        if document_filter:
            filter_mask = view.filter_cache.get_mask(self._connection, view.generation, document_filter)
        rankings = {}
        for name, query in queries.items():
            if isinstance(query, DenseQuery):
                rankings[name] = view.dense_reader.search_top_k(query, top_k, filter_mask)
            else:
                rankings[name] = view.index_readers[query.field].search_top_k(query, top_k, filter_mask)
        return rankings

    @override
    def get_passages(self, row_ids: Sequence[int]) -> list[StoredPassage]:
        passages = {}
        for row in self._select_by_values(_SELECT_PASSAGES, row_ids):
            row_id, document_id, title, *passage_fields, occurrences, vector, is_provisional, dense_vector = row
            passages[row_id] = StoredPassage(
                document_id,
                title,
                Passage(*passage_fields),
                np.frombuffer(occurrences, OCCURRENCE_DTYPE),
                None if vector is None else np.frombuffer(vector, SPARSE_VECTOR_DTYPE),
                bool(is_provisional),
                None if dense_vector is None else np.frombuffer(dense_vector, np.int8),
            )
        return [passages[row_id] for row_id in row_ids]

    @override
    def filter_pending(self, stage: EncodingStage, row_ids: Sequence[int]) -> set[int]:
        return queue.filter_pending(self._connection, stage, row_ids)

    @override
    def sample_texts(self, limit: int) -> tuple[str, ...]:
        """Take passages at even intervals of their insertion order."""
        texts = self._view.text_samples.get(limit)
        if texts is None:
            row_ids = self._view.index_readers[IndexField.TERMS].list_row_ids()
            indices = np.linspace(0, len(row_ids), min(limit, len(row_ids)), endpoint=False, dtype=np.int64)
            query = f"SELECT trail, text FROM passages WHERE key {IN_JSON_ARRAY} ORDER BY key"
            texts = tuple(starmap(build_indexed_text, self._select_by_values(query, row_ids[indices].tolist())))
            self._view.text_samples.put(limit, texts)
        return texts

    @override
    def count_documents(self, paths: Sequence[str] | None = None) -> int:
        if paths is None:
            return int(meta_table.read_value(self._connection, meta_table.DOCUMENT_COUNT))
        rows = select_under_paths(self._connection, "SELECT count(*) FROM documents WHERE true", "file", paths)
        return sum(count for (count,) in rows)

    @override
    def iter_passage_counts(self) -> Iterator[tuple[str, int]]:
        query = "SELECT id, (SELECT max(number) FROM passages WHERE document = documents.key) FROM documents"
        return self._connection.execute(query)

    @override
    def get_row_ids(self, document_ids: Sequence[str]) -> list[int]:
        query = f"SELECT passages.key FROM {PASSAGES_WITH_DOCUMENTS} WHERE id {IN_JSON_ARRAY} ORDER BY id, number"
        return [row_id for (row_id,) in self._select_by_values(query, document_ids)]

    @override
    def get_digests(self, document_ids: Sequence[str]) -> dict[str, bytes]:
        return dict(self._select_by_values(f"SELECT id, digest FROM documents WHERE id {IN_JSON_ARRAY}", document_ids))

    @override
    def get_source_files(self, document_ids: Sequence[str]) -> dict[str, str | None]:
        return dict(self._select_by_values(f"SELECT id, file FROM documents WHERE id {IN_JSON_ARRAY}", document_ids))

    @override
    def get_metadata(self, document_id: str) -> dict[str, JsonValue]:
        query = "SELECT metadata FROM documents WHERE id = ?"
        (metadata_json,) = self._connection.execute(query, (document_id,)).fetchone()
        return dict(json.loads(metadata_json))

    @override
    def has_metadata_key(self, key: str) -> bool:
        return filter_translator.has_metadata_key(self._connection, key)

    @override
    def list_quarantined_passages(self, limit: int) -> list[str]:
        query = f"""
            SELECT id, number FROM expansions INDEXED BY set_aside CROSS JOIN {PASSAGES_WITH_DOCUMENTS}
            WHERE {IS_QUARANTINED} AND passages.serial = expansions.serial LIMIT ?
        """
        rows = self._connection.execute(query, (limit,))
        return [format_passage_id(document_id, passage_number) for document_id, passage_number in rows]

    @override
    def get_file_documents(self, paths: Sequence[str]) -> dict[str, FileDocument]:
        rows = select_under_paths(self._connection, "SELECT file, id, digest FROM documents WHERE true", "file", paths)
        return {file: FileDocument(document_id, digest) for file, document_id, digest in rows}

    @override
    def get_stat_signatures(self, paths: Sequence[str] | None = None) -> dict[str, str]:
        return dict(select_under_paths(self._connection, "SELECT path, stamp FROM files WHERE true", "path", paths))

    @override
    def list_skips(self, paths: Sequence[str] | None = None) -> list[tuple[str, str]]:
        query = "SELECT name, skip FROM files INDEXED BY skipped_files WHERE skip IS NOT NULL"
        return list(select_under_paths(self._connection, query, "path", paths))

    @override
    def get_path_rules(self) -> dict[str, bool]:
        rows = self._connection.execute("SELECT path, wanted FROM choices")
        return {path: bool(is_included) for path, is_included in rows}

    @override
    def get_sync_revision(self) -> int:
        return int(meta_table.read_value(self._connection, meta_table.SYNC_REVISION) or 0)

    @override
    def get_directory_identity(self, path: str) -> str | None:
        identity: str | None = meta_table.read_value(self._connection, meta_table.ROOT_PREFIX + path)
        return identity

    @override
    def list_recorded_directories(self) -> list[str]:
        rows = self._connection.execute("SELECT name FROM meta WHERE name GLOB ?", (f"{meta_table.ROOT_PREFIX}*",))
        return [name.removeprefix(meta_table.ROOT_PREFIX) for (name,) in rows]

    def _select_by_values(self, query: str, values: Sequence[object]) -> list[Any]:
        """Run a query whose only parameter is that of `IN_JSON_ARRAY`."""
        return self._connection.execute(query, (json.dumps(values),)).fetchall()
