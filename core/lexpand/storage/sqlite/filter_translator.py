"""Translation of document filters to SQL."""

import json
import sqlite3
from typing import NamedTuple

from lexpand.query.filters import DocumentFilter, MetadataCondition, reject_operator_keys
from lexpand.query.path_patterns import ExtensionPattern, GlobPattern, PathPattern, PrefixPattern
from lexpand.storage.sqlite.schema import IN_JSON_ARRAY

_MAX_CODE_POINT = chr(0x10FFFF)


class _SqlCondition(NamedTuple):
    sql: str
    parameters: list[object]


def has_metadata_key(connection: sqlite3.Connection, key: str) -> bool:
    """Return whether any document has the dotted metadata `key`."""
    return bool(connection.execute("SELECT 1 FROM fields WHERE name = ? LIMIT 1", (key,)).fetchone())


def find_matching_row_ids(
    connection: sqlite3.Connection, document_filter: DocumentFilter, min_row_id: int
) -> list[int]:
    reject_operator_keys(document_filter, lambda condition: has_metadata_key(connection, condition.key))
    # CROSS JOIN fixes the join order. A full evaluation starts from the indexes on the filtered columns, and an
    # incremental one from the few new passages.
    is_incremental = min_row_id > 0
    tables = "passages CROSS JOIN documents" if is_incremental else "documents CROSS JOIN passages"
    conditions = [_SqlCondition("passages.key >= ?", [min_row_id])] if is_incremental else []
    if document_filter.document_id:
        conditions.append(_SqlCondition("id = ?", [document_filter.document_id]))
    conditions += [_translate_metadata_condition(condition, is_incremental) for condition in document_filter.conditions]
    if pattern := document_filter.path:
        columns = ["id", "file"] if pattern.is_absolute else ["id"]
        conditions.append(_join_conditions("OR", [_translate_path_pattern(pattern, column) for column in columns]))
    where = _join_conditions("AND", conditions)
    # Parsing one JSON array is faster than fetching a row per match.
    query = f"SELECT json_group_array(passages.key) FROM {tables} ON documents.key = document WHERE {where.sql}"
    row_ids: list[int] = json.loads(connection.execute(query, where.parameters).fetchone()[0])
    return row_ids


def _translate_metadata_condition(condition: MetadataCondition, is_incremental: bool) -> _SqlCondition:
    subquery = f"SELECT document FROM fields WHERE name = ? AND value {IN_JSON_ARRAY}"
    if is_incremental:  # A correlated subquery reads only the metadata of the new documents.
        subquery += " AND fields.document = documents.key"
    return _SqlCondition(f"documents.key IN ({subquery})", [condition.key, json.dumps(condition.values)])


def _translate_path_pattern(pattern: PathPattern, column: str) -> _SqlCondition:
    """Use SQL operators where they suffice, because `path_matches` calls Python for every row."""
    matches_glob = _SqlCondition(f"path_matches(?, {column})", [pattern.text])
    match pattern:
        case PrefixPattern(text=prefix):
            return _create_prefix_condition(column, prefix)
        case ExtensionPattern(prefix="", extension=extension):
            return _SqlCondition(f"{column} GLOB ?", [f"*.{extension}"])
        # Under a directory, GLOB would not do for an extension: its * also matches "..", and a glob's ** does not.
        case ExtensionPattern(prefix=prefix) | GlobPattern(prefixes=(prefix,)):
            return _join_conditions("AND", [_create_prefix_condition(column, prefix), matches_glob])
        case _:  # The prefixes of a Windows path are single characters, which would exclude few rows.
            return matches_glob


def _create_prefix_condition(column: str, prefix: str) -> _SqlCondition:
    return _SqlCondition(f"{column} BETWEEN ? AND ?", [prefix, prefix + _MAX_CODE_POINT])


def _join_conditions(operator: str, conditions: list[_SqlCondition]) -> _SqlCondition:
    sql = f" {operator} ".join(condition.sql for condition in conditions) or "true"
    return _SqlCondition(f"({sql})", [parameter for condition in conditions for parameter in condition.parameters])
