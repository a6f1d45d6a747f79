"""Queries on the encoding queue, which consists of the `passages` rows that lack a final vector."""

import json
import sqlite3
from collections.abc import Sequence
from typing import NamedTuple

from lexpand.chunking import build_indexed_text
from lexpand.storage.records import EncodingStage
from lexpand.storage.sqlite.schema import IN_JSON_ARRAY, LACKS_DENSE_VECTOR, LACKS_FINAL_VECTOR, LACKS_ONLY_DENSE_VECTOR


class _StageQuery(NamedTuple):
    """The `condition` of a stage's passages, and the index that lists them in `order`."""

    condition: str
    index_name: str
    order: str


_PROSE_AND_NEWEST_FIRST = "prose DESC, key DESC"
_STAGE_QUERIES = {
    EncodingStage.PROVISIONAL: _StageQuery("serial IS NULL", "passages_by_serial", "key DESC"),
    EncodingStage.DENSE: _StageQuery(LACKS_DENSE_VECTOR, "dense_queue", _PROSE_AND_NEWEST_FIRST),
    EncodingStage.SPLADE: _StageQuery(LACKS_FINAL_VECTOR, "splade_queue", _PROSE_AND_NEWEST_FIRST),
}


def select_pending_texts(
    connection: sqlite3.Connection, stage: EncodingStage, limit: int, urgent_row_ids: Sequence[int]
) -> dict[int, str]:
    """Implement `EncodingQueue.claim_passages`. A batch with urgent passages has no others, so that it ends soon."""
    condition, index, order = _STAGE_QUERIES[stage]
    rows = []
    if urgent_row_ids:
        query = f"""
            SELECT key, trail, text FROM passages INDEXED BY passages_by_document
            WHERE document IN (SELECT document FROM passages WHERE key {IN_JSON_ARRAY}) AND {condition} LIMIT ?
        """
        rows = connection.execute(query, (json.dumps(urgent_row_ids), limit)).fetchall()
    if not rows:
        query = f"SELECT key, trail, text FROM passages INDEXED BY {index} WHERE {condition} ORDER BY {order} LIMIT ?"
        rows = connection.execute(query, (limit,)).fetchall()
    return {row_id: build_indexed_text(heading_path, text) for row_id, heading_path, text in rows}


def filter_pending(connection: sqlite3.Connection, stage: EncodingStage, row_ids: Sequence[int]) -> set[int]:
    condition, index, _ = _STAGE_QUERIES[stage]
    # Reading a row would load its text. With both values of `prose`, the index alone answers the query.
    prefix = "" if stage is EncodingStage.PROVISIONAL else "prose IN (0, 1) AND"
    query = f"SELECT key FROM passages INDEXED BY {index} WHERE {condition} AND {prefix} key {IN_JSON_ARRAY}"
    return {row_id for (row_id,) in connection.execute(query, (json.dumps(row_ids),))}


def has_pending(connection: sqlite3.Connection, stage: EncodingStage) -> bool:
    condition, index, _ = _STAGE_QUERIES[stage]
    return bool(connection.execute(f"SELECT 1 FROM passages INDEXED BY {index} WHERE {condition} LIMIT 1").fetchone())


def count_provisional(connection: sqlite3.Connection) -> int:
    return _count_rows(connection, "provisional_passages", "provisional")


def count_dense_only_pending(connection: sqlite3.Connection) -> int:
    return _count_rows(connection, "dense_only_queue", LACKS_ONLY_DENSE_VECTOR)


def _count_rows(connection: sqlite3.Connection, index: str, condition: str) -> int:
    count: int = connection.execute(f"SELECT count(*) FROM passages INDEXED BY {index} WHERE {condition}").fetchone()[0]
    return count
