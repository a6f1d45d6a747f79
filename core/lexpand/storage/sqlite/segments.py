"""Keeping the segment files consistent with the database. The writes run inside the caller's write transaction.

Each field numbers its passages in the order in which they got that field, and a segment covers a range of these
sequence numbers. Whether a segment is new, merged, mostly deleted or lost, its file is built in the same way: from the
database rows in its range.
"""

import sqlite3
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lexpand.storage.records import IndexField
from lexpand.storage.sqlite.dense_segment import DenseSegment
from lexpand.storage.sqlite.merge_policy import (
    SEQUENCE_NUMBER_DTYPE,
    SegmentInfo,
    plan_merges,
    plan_new_segments,
    plan_tail_merge,
)
from lexpand.storage.sqlite.postings import Postings
from lexpand.storage.sqlite.schema import VECTOR_TABLES
from lexpand.storage.sqlite.segment_file import (
    SEGMENT_FILE_SUFFIX,
    CorruptSegmentError,
    SegmentFile,
    write_segment_file,
)


class _FieldSource(NamedTuple):
    """Where the database stores a field. `sequence_column` is a column of `passages`."""

    tables: str
    sequence_column: str
    blob_column: str


_FIELD_SOURCES = {IndexField.TERMS: _FieldSource("passages", "key", "occurrences")} | {
    field: _FieldSource(f"passages JOIN {table} USING ({sequence_column})", sequence_column, blob_column)
    for field, (table, sequence_column, blob_column) in VECTOR_TABLES.items()
}


def list_segments(connection: sqlite3.Connection, field: IndexField) -> list[SegmentInfo]:
    query = "SELECT first, last, size, file, deleted FROM segments WHERE leg = ? ORDER BY first"
    return [
        SegmentInfo(
            first_sequence_number=first, last_sequence_number=last, size=size, file_name=file, tombstones=deleted
        )
        for first, last, size, file, deleted in connection.execute(query, (field,))
    ]


def get_last_sequence_number(connection: sqlite3.Connection, field: IndexField) -> int:
    """Return the highest sequence number that a segment covers, or 0."""
    query = "SELECT coalesce(max(last), 0) FROM segments WHERE leg = ?"
    sequence_number: int = connection.execute(query, (field,)).fetchone()[0]
    return sequence_number


def list_unreferenced_files(connection: sqlite3.Connection, directory: Path) -> list[Path]:
    """Return the segment files that were replaced, or left by a failed write. The caller must hold the write lock."""
    referenced_names = {name for (name,) in connection.execute("SELECT file FROM segments")}
    segment_files = (path for path in directory.iterdir() if path.name.endswith(SEGMENT_FILE_SUFFIX))
    return [path for path in segment_files if path.name not in referenced_names]


def update_segments(
    connection: sqlite3.Connection, directory: Path, field: IndexField, deleted_sequence_numbers: Sequence[int] = ()
) -> None:
    """Record deletions, index the passages that were written since the last update, and apply the merge policy."""
    deleted_numbers = np.array(deleted_sequence_numbers, SEQUENCE_NUMBER_DTYPE)
    segments = []
    for segment in list_segments(connection, field):
        in_range = (segment.first_sequence_number <= deleted_numbers) & (
            deleted_numbers <= segment.last_sequence_number
        )
        segments.append(segment._replace(tombstones=segment.tombstones + deleted_numbers[in_range].tobytes()))
    column = _FIELD_SOURCES[field].sequence_column
    query = f"SELECT {column} FROM passages WHERE {column} > ? ORDER BY {column}"
    new_rows = connection.execute(query, (get_last_sequence_number(connection, field),))
    segments += plan_new_segments([sequence_number for (sequence_number,) in new_rows])
    _replace_segments(connection, directory, field, plan_merges(segments))


def merge_tail_segments(connection: sqlite3.Connection, directory: Path, field: IndexField) -> None:
    if segments := plan_tail_merge(list_segments(connection, field)):
        _replace_segments(connection, directory, field, segments)


def rebuild_segments(connection: sqlite3.Connection, directory: Path, field: IndexField) -> None:
    """Build all files again, as full as possible and without deleted passages."""
    delete_segments(connection, field)
    update_segments(connection, directory, field)


def repair_segments(connection: sqlite3.Connection, directory: Path, field: IndexField) -> None:
    """Rebuild the files that are missing or corrupt."""
    segments = [
        segment if _is_file_intact(directory, segment) else segment.plan_rebuild()
        for segment in list_segments(connection, field)
    ]
    _replace_segments(connection, directory, field, segments)


def delete_segments(connection: sqlite3.Connection, field: IndexField) -> None:
    """Delete the field's segment rows, which leaves their files unreferenced."""
    connection.execute("DELETE FROM segments WHERE leg = ?", (field,))


def _is_file_intact(directory: Path, segment: SegmentInfo) -> bool:
    try:
        SegmentFile(directory / segment.file_name)
    except CorruptSegmentError:
        return False
    return True


def _replace_segments(
    connection: sqlite3.Connection, directory: Path, field: IndexField, segments: Iterable[SegmentInfo]
) -> None:
    """Make `segments` the field's segments, and build the files of the planned ones."""
    delete_segments(connection, field)
    for segment in segments:
        file_name = segment.file_name or _build_segment_file(connection, directory, field, segment)
        first, last = segment.first_sequence_number, segment.last_sequence_number
        connection.execute(
            "INSERT INTO segments (leg, first, last, size, file, deleted) VALUES (?, ?, ?, ?, ?, ?)",
            (field, first, last, segment.size, file_name, segment.tombstones),
        )


def _build_segment_file(
    connection: sqlite3.Connection, directory: Path, field: IndexField, segment: SegmentInfo
) -> str:
    source = _FIELD_SOURCES[field]
    rows = connection.execute(
        f"SELECT key, tiebreak, {source.sequence_column}, {source.blob_column} FROM {source.tables} "
        f"WHERE {source.sequence_column} BETWEEN ? AND ? ORDER BY {source.sequence_column}",
        (segment.first_sequence_number, segment.last_sequence_number),
    )
    content = DenseSegment.build(rows) if field is IndexField.DENSE_VECTORS else Postings.build(field, rows)
    return write_segment_file(directory, field, content.serialize())
