"""The `meta` table, which holds a collection's counters, settings and model as name-value pairs."""

import sqlite3
from collections.abc import Mapping
from typing import Any, NamedTuple

from lexpand.dense.token_table import TokenTableInfo
from lexpand.model_info import DenseModelInfo, ModelInfo, SparseModelInfo
from lexpand.schema import WorkerStatus
from lexpand.storage.records import IndexField, get_model_field

# Every write transaction increments this.
GENERATION = "generation"
DOCUMENT_COUNT = "documents"
LANGUAGE = "language"
TOKEN_TABLE = "token table"
ENCODED_SINCE_FIT = "encoded since fit"
# Every transaction that deletes text increments the first. The second is its value at the last compaction.
DELETION_REVISION = "deletions"
COMPACTED_REVISION = "compacted deletions"
SYNC_REVISION = "choices"
# This prefix and a root's path name the row that holds the root's identity.
ROOT_PREFIX = "root "


class ModelNames(NamedTuple):
    """The names of the values that describe one field's model, and the type of `active_model`."""

    active_model: str
    requested_model: str
    tokenizer: str
    query_weights: str
    worker_status: str
    model_type: type[ModelInfo]


MODEL_NAMES = {
    IndexField.SPARSE_VECTORS: ModelNames(
        "model", "requested", "tokenizer", "query_weights", "worker", SparseModelInfo
    ),
    IndexField.DENSE_VECTORS: ModelNames(
        "dense model", "dense requested", "dense tokenizer", "dense query_weights", "dense worker", DenseModelInfo
    ),
}


def read_value(connection: sqlite3.Connection, name: str) -> Any:
    """Return the value of `name`, or None if it is not set."""
    row = connection.execute("SELECT value FROM meta WHERE name = ?", (name,)).fetchone()
    return row[0] if row else None


def write_values(connection: sqlite3.Connection, values: Mapping[str, str | bytes | int | None]) -> None:
    connection.executemany("INSERT OR REPLACE INTO meta (name, value) VALUES (?, ?)", values.items())


def increment_counter(connection: sqlite3.Connection, name: str, amount: int = 1) -> None:
    """Add `amount` to the value of `name`, which starts at 0."""
    statement = "INSERT INTO meta (name, value) VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET value = value + ?"
    connection.execute(statement, (name, amount, amount))


def read_active_model(connection: sqlite3.Connection, field: IndexField) -> Any:
    """Return the field's subclass of `ModelInfo`, or None if no model is active."""
    names = MODEL_NAMES[field]
    model_json = read_value(connection, names.active_model)
    return names.model_type.model_validate_json(model_json) if model_json else None


def is_model_active(connection: sqlite3.Connection, model: ModelInfo) -> bool:
    active_model = read_active_model(connection, get_model_field(model))
    return active_model is not None and model.produces_same_vectors(active_model)


def read_requested_model(connection: sqlite3.Connection, field: IndexField) -> str | None:
    requested_name: str | None = read_value(connection, MODEL_NAMES[field].requested_model)
    return requested_name


def read_worker_status(connection: sqlite3.Connection, field: IndexField) -> WorkerStatus:
    return WorkerStatus.model_validate_json(read_value(connection, MODEL_NAMES[field].worker_status) or "{}")


def read_token_table(connection: sqlite3.Connection) -> TokenTableInfo | None:
    info_json = read_value(connection, TOKEN_TABLE)
    return TokenTableInfo.model_validate_json(info_json) if info_json else None
