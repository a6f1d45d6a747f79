"""Inserting and deleting documents, inside the caller's write transaction."""

import json
import sqlite3
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import cast

from lexpand.analysis.analyzer import AnalyzedDocument
from lexpand.analysis.occurrences import OCCURRENCE_DTYPE
from lexpand.ids import compute_document_hash, compute_sort_key, is_prose_document
from lexpand.query.filters import flatten_metadata
from lexpand.storage.records import VECTOR_FIELDS, IndexField
from lexpand.storage.sqlite import meta_table
from lexpand.storage.sqlite.schema import IN_JSON_ARRAY, PASSAGES_WITH_DOCUMENTS
from lexpand.storage.sqlite.segments import update_segments
from lexpand.storage.sqlite.vector_tables import insert_vectors, select_vectors
from lexpand.utils.hashing import hash_text

_INSERT_PASSAGE = """
    INSERT INTO passages (
        document, number, start, unit, first, last, tiebreak, fingerprint, trail, text, occurrences, prose
    ) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
"""


def replace_documents(
    connection: sqlite3.Connection, directory: Path, documents: Sequence[AnalyzedDocument], removed_ids: Sequence[str]
) -> set[str]:
    """Add or replace `documents`, delete `removed_ids`, and update the segments. Return the ids that existed."""
    ids_json = json.dumps([*(document.id for document in documents), *removed_ids])
    # The sequence numbers are in the order of `IndexField`.
    query = f"SELECT id, passages.key, serial, dense_serial FROM {PASSAGES_WITH_DOCUMENTS} WHERE id {IN_JSON_ARRAY}"
    old_passages = connection.execute(query, (ids_json,)).fetchall()
    hashes_by_document = [
        [hash_text(passage.indexed_text) for passage, _ in document.passages] for document in documents
    ]
    text_hashes = list(chain.from_iterable(hashes_by_document))
    # Before the deletion, so that the unchanged passages of a replaced document keep their vectors.
    stored_vectors = {field: select_vectors(connection, field, text_hashes) for field in VECTOR_FIELDS}

    deleted_count = connection.execute(f"DELETE FROM documents WHERE id {IN_JSON_ARRAY}", (ids_json,)).rowcount
    meta_table.increment_counter(connection, meta_table.DOCUMENT_COUNT, len(documents) - deleted_count)
    if deleted_count:
        meta_table.increment_counter(connection, meta_table.DELETION_REVISION)
    row_ids: list[int] = []
    for document, passage_hashes in zip(documents, hashes_by_document, strict=True):
        row_ids += _insert_document(connection, document, passage_hashes)
    for field, vectors_by_hash in stored_vectors.items():
        reused_vectors = {
            row_id: vectors_by_hash[text_hash]
            for row_id, text_hash in zip(row_ids, text_hashes, strict=True)
            if text_hash in vectors_by_hash
        }
        insert_vectors(connection, field, reused_vectors)

    for column_index, field in enumerate(IndexField, 1):
        sequence_numbers = [row[column_index] for row in old_passages if row[column_index] is not None]
        update_segments(connection, directory, field, sequence_numbers)
    return {row[0] for row in old_passages}


def _insert_document(connection: sqlite3.Connection, document: AnalyzedDocument, text_hashes: list[int]) -> list[int]:
    """Insert a document with its metadata and passages, and return the passages' row ids."""
    metadata_json = json.dumps(document.metadata, ensure_ascii=False)
    document_key = connection.execute(
        "INSERT INTO documents (id, title, file, digest, metadata) VALUES (?, ?, ?, ?, ?)",
        (document.id, document.title, document.file, document.digest, metadata_json),
    ).lastrowid
    connection.executemany(
        "INSERT INTO fields (document, name, value) VALUES (?, ?, ?)",
        ((document_key, key, value) for key, value in set(flatten_metadata(document.metadata))),
    )
    document_hash, is_prose = compute_document_hash(document.id), is_prose_document(document.id)
    row_ids = []
    for (passage, occurrences), text_hash in zip(document.passages, text_hashes, strict=True):
        values = (
            document_key,
            passage.number,
            passage.start,
            passage.unit,
            passage.first_unit,
            passage.last_unit,
            compute_sort_key(document_hash, passage.number),
            text_hash,
            passage.heading_path,
            passage.text,
            occurrences.astype(OCCURRENCE_DTYPE).tobytes(),
            is_prose,
        )
        row_ids.append(connection.execute(_INSERT_PASSAGE, values).lastrowid)
    return cast(list[int], row_ids)
