"""Reading vectors from a collection that belongs to another process or project. Its data and format are not changed."""

import sqlite3
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from lexpand.model_info import ModelInfo
from lexpand.storage.records import get_model_field
from lexpand.storage.sqlite import meta_table
from lexpand.storage.sqlite.connection import open_connection, read_format_version
from lexpand.storage.sqlite.schema import FORMAT_VERSION
from lexpand.storage.sqlite.vector_tables import select_vectors

# Encoding a passage again is better than waiting for a database that is locked.
_BUSY_TIMEOUT_SECONDS = 0.1


def read_vectors(database_file: Path, model: ModelInfo, text_hashes: Sequence[int]) -> dict[int, bytes]:
    """Return the packed vectors that `model` produced, by text hash. An unusable database has none."""
    try:
        with closing(open_connection(database_file, _BUSY_TIMEOUT_SECONDS)) as connection:
            connection.execute("BEGIN")
            if read_format_version(connection) != FORMAT_VERSION:
                return {}
            if not meta_table.is_model_active(connection, model):
                return {}
            return select_vectors(connection, get_model_field(model), text_hashes)
    except (sqlite3.Error, ValueError):
        return {}
