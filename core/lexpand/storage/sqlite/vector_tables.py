"""Inserting, deleting and looking up the vectors of both models, and the token table.

The writes run inside the caller's write transaction, and the caller updates the segments.
"""

import json
import sqlite3
from collections.abc import Iterable, Mapping, Sequence

from lexpand.dense.token_table import TokenTableInfo
from lexpand.storage.records import IndexField
from lexpand.storage.sqlite import meta_table
from lexpand.storage.sqlite.schema import IN_JSON_ARRAY, VECTOR_TABLES
from lexpand.storage.sqlite.segments import delete_segments, get_last_sequence_number


def select_vectors(connection: sqlite3.Connection, field: IndexField, text_hashes: Sequence[int]) -> dict[int, bytes]:
    """Return the packed final vector of any passage with each of `text_hashes`, by hash."""
    table, sequence_column, blob_column = VECTOR_TABLES[field]
    is_final = "NOT provisional" if field is IndexField.SPARSE_VECTORS else "true"
    query = f"""
        SELECT value, {blob_column} FROM json_each(?) JOIN {table} ON {sequence_column} = (
            SELECT {sequence_column} FROM passages
            WHERE fingerprint = value AND {sequence_column} IS NOT NULL AND {is_final}
        )
    """
    return dict(connection.execute(query, (json.dumps(list(set(text_hashes))),)))


def insert_vectors(
    connection: sqlite3.Connection, field: IndexField, vectors: Mapping[int, bytes], *, is_provisional: bool = False
) -> None:
    """Store packed vectors by row id, for the passages that have none in `field`."""
    table, sequence_column, blob_column = VECTOR_TABLES[field]
    assignments = f"{sequence_column} = ?, provisional = 1" if is_provisional else f"{sequence_column} = ?"
    dequeue_passage = f"UPDATE passages SET {assignments} WHERE key = ? AND {sequence_column} IS NULL"
    insert_vector = f"INSERT INTO {table} ({sequence_column}, {blob_column}) VALUES (?, ?)"
    first_sequence_number = get_last_sequence_number(connection, field) + 1
    for sequence_number, (row_id, vector) in enumerate(vectors.items(), first_sequence_number):
        if connection.execute(dequeue_passage, (sequence_number, row_id)).rowcount:
            connection.execute(insert_vector, (sequence_number, vector))


def delete_provisional_vectors(connection: sqlite3.Connection, row_ids: Sequence[int]) -> list[int]:
    """Delete the provisional vectors of these passages, and return their sequence numbers."""
    condition, parameters = f"provisional AND key {IN_JSON_ARRAY}", (json.dumps(row_ids),)
    statement = (
        f"DELETE FROM expansions WHERE serial IN (SELECT serial FROM passages WHERE {condition}) RETURNING serial"
    )
    sequence_numbers = [sequence_number for (sequence_number,) in connection.execute(statement, parameters)]
    connection.execute(f"UPDATE passages SET serial = NULL, provisional = 0 WHERE {condition}", parameters)
    return sequence_numbers


def delete_all_vectors(connection: sqlite3.Connection, field: IndexField) -> None:
    """Return every passage to the field's queue."""
    table, sequence_column, _ = VECTOR_TABLES[field]
    if field is IndexField.DENSE_VECTORS:
        delete_token_table(connection)
    else:
        connection.execute("UPDATE passages SET provisional = 0 WHERE provisional")
    connection.execute(f"UPDATE passages SET {sequence_column} = NULL WHERE {sequence_column} IS NOT NULL")
    connection.execute(f"DELETE FROM {table}")
    delete_segments(connection, field)


def replace_token_table(connection: sqlite3.Connection, info: TokenTableInfo, pages: Iterable[bytes]) -> None:
    connection.execute("DELETE FROM token_table")
    connection.executemany("INSERT INTO token_table (page, rows) VALUES (?, ?)", enumerate(pages))
    meta_table.write_values(
        connection, {meta_table.TOKEN_TABLE: info.model_dump_json(), meta_table.ENCODED_SINCE_FIT: 0}
    )


def delete_token_table(connection: sqlite3.Connection) -> None:
    connection.execute("DELETE FROM token_table")
    meta_table.write_values(connection, {meta_table.TOKEN_TABLE: None})


def purge_token_table(connection: sqlite3.Connection) -> None:
    """Delete the table, and exclude any that is being fitted, if its fit began before the last deletion of text."""
    revision = meta_table.read_value(connection, meta_table.DELETION_REVISION) or 0
    meta_table.write_values(connection, {meta_table.COMPACTED_REVISION: revision})
    if (info := meta_table.read_token_table(connection)) and (info.is_copy or info.deletion_revision < revision):
        delete_token_table(connection)
