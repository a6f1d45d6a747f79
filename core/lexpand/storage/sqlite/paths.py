"""Range queries on the stored file paths, and rewriting them after a directory has moved."""

import os
import sqlite3
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from lexpand.storage.sqlite.meta_table import ROOT_PREFIX

_CHARACTER_AFTER_SEPARATOR = chr(ord(os.sep) + 1)


def get_path_ranges(paths: Iterable[str]) -> list[tuple[str, str]]:
    """Return half-open ranges of strings that contain exactly `paths` and their descendants."""
    ranges = []
    for path in paths:
        path = path.removesuffix(os.sep)
        ranges += [(path, f"{path}\x01"), (path + os.sep, path + _CHARACTER_AFTER_SEPARATOR)]
    return ranges


def select_under_paths(
    connection: sqlite3.Connection, query: str, path_column: str, paths: Iterable[str] | None
) -> Iterator[Any]:
    """Run `query`, which must end in a WHERE clause, on the rows at or under `paths`, or on all rows for None."""
    if paths is None:
        return connection.execute(query)
    query += f" AND {path_column} >= ? AND {path_column} < ?"
    return chain.from_iterable(connection.execute(query, bounds) for bounds in get_path_ranges(paths))


def move_paths(connection: sqlite3.Connection, source: str, target: str) -> list[str]:
    """Replace the prefix `source` by `target` in every stored path. A row that already has the new path is kept.

    Return the ids of the documents that could not be moved because of such a conflict. The caller must delete them.
    """
    for table, column, prefix in (("files", "path", ""), ("choices", "path", ""), ("meta", "name", ROOT_PREFIX)):
        conflicting_values = _replace_prefix(connection, table, column, prefix + source, prefix + target)
        connection.executemany(f"DELETE FROM {table} WHERE {column} = ?", ((value,) for value in conflicting_values))
    conflicting_files = _replace_prefix(connection, "documents", "file", source, target)
    query = "SELECT id FROM documents WHERE file = ?"
    return [connection.execute(query, (file,)).fetchone()[0] for file in conflicting_files]


def _replace_prefix(connection: sqlite3.Connection, table: str, column: str, source: str, target: str) -> list[str]:
    """Update a unique column. Return the values that were left unchanged, because their replacement exists."""
    rows = list(select_under_paths(connection, f"SELECT {column} FROM {table} WHERE true", column, [source]))
    statement = f"UPDATE OR IGNORE {table} SET {column} = ? WHERE {column} = ?"
    conflicting_values = []
    for (path,) in rows:
        if not connection.execute(statement, (target + path.removeprefix(source), path)).rowcount:
            conflicting_values.append(path)
    return conflicting_values
