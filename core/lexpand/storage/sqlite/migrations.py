"""Upgrades of older formats. Opening a collection applies them."""

import sqlite3
from collections.abc import Callable
from pathlib import Path

from lexpand.ids import is_prose_document
from lexpand.storage.sqlite.schema import FORMAT_6_STATEMENTS

# Upgrades the collection in a directory by one format version. It runs in a write transaction that also sets the new
# version, so it must not commit, or call `executescript`, which commits.
type Migration = Callable[[sqlite3.Connection, Path], None]


def _add_dense_vectors(connection: sqlite3.Connection, directory: Path) -> None:
    """Add the tables and columns of format 6. Every SPLADE vector is kept, and no dense model is requested."""
    for statement in FORMAT_6_STATEMENTS:
        connection.execute(statement)
    # The flag only orders the queue, so rewriting the rows of encoded passages is not worth its time.
    connection.create_function("is_prose_document", 1, is_prose_document)
    connection.execute(
        "UPDATE passages SET prose = 1 WHERE serial IS NULL "
        "AND is_prose_document((SELECT id FROM documents WHERE key = document))"
    )


# By the version that each one upgrades from.
MIGRATIONS: dict[int, Migration] = {5: _add_dense_vectors}
