"""Document filters, parsed from the `path` and `where` arguments."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple, cast

from pydantic import JsonValue

from lexpand import limits
from lexpand.errors import InvalidArgumentError
from lexpand.query.path_patterns import PathPattern, parse_path_pattern
from lexpand.utils.json_values import validate_json_value
from lexpand.utils.validation import validate_count

# A dotted key with an operator of another query language: date.gte, date.>=, date__gte, or.team, "date >=".
_OPERATOR_NAME = (
    r"[gl]te?|[gl]e|n?eq|ne|n?in|not(?:_?in|_?equals?)?|equals?|(?:greater|less)_?than\w*|and|or|any|all|between|range"
    r"|before|after|i?contains|i?like|regexp?|match|exists|(?:starts|ends)_?with|must(?:_not)?|should|[<>=!~]+"
)
_OPERATOR_KEY = rf"(?i)(?:\.|__)(?:{_OPERATOR_NAME})(?:\.|$)|^(?:{_OPERATOR_NAME})\.|[<>=]$"  # Compiled on first use.


class MetadataCondition(NamedTuple):
    """Matches the documents that have any of `values` under the dotted `key`. Without values, it matches none."""

    key: str
    values: tuple[str, ...]


@dataclass(frozen=True)
class DocumentFilter:
    """A conjunction of conditions. It is hashable, so backends can cache its matches."""

    path: PathPattern | None = None
    conditions: tuple[MetadataCondition, ...] = ()
    document_id: str | None = None


def parse_filter(path: str | None, where: Mapping[str, JsonValue] | None) -> DocumentFilter | None:
    """Parse the `path` and `where` arguments. Return None if they match every document."""
    pattern = parse_path_pattern(path)
    conditions = _parse_where(where) if where else ()
    return DocumentFilter(pattern, conditions) if pattern or conditions else None


def reject_operator_keys(document_filter: DocumentFilter, is_stored: Callable[[MetadataCondition], bool]) -> None:
    """Reject a `where` key such as `date.gte`, unless `is_stored` finds that key in a document's metadata.

    Syntax alone cannot decide: {"title": {"lt": ...}} is a comparison or a Lithuanian title.
    """
    for condition in document_filter.conditions:
        if re.search(_OPERATOR_KEY, condition.key) and not is_stored(condition):
            raise _create_operator_error(condition.key)


def flatten_metadata(metadata: Mapping[str, JsonValue], prefix: str = "") -> Iterator[tuple[str, str]]:
    """Yield the pairs of a dotted key and a value that `where` compares, with one pair per list item.

    Values are strings, so 2031 from JSON, from a CSV cell and from the command line are equal. The pairs are stored.
    """
    for key, values in metadata.items():
        for value in values if isinstance(values, list) else [values]:
            if isinstance(value, dict):
                yield from flatten_metadata(value, f"{prefix}{key}.")
            elif isinstance(value, str):
                yield prefix + key, value
            else:
                yield prefix + key, json.dumps(int(value) if isinstance(value, float) and value.is_integer() else value)


def _parse_where(where: Mapping[str, JsonValue]) -> tuple[MetadataCondition, ...]:
    try:
        where = cast(dict[str, JsonValue], validate_json_value(dict(where), limits.MAX_WHERE_BYTES))
    except ValueError as error:
        raise InvalidArgumentError(f"where {error}") from error
    values_by_key: dict[str, list[str]] = {key: [] for key in _iter_empty_list_keys(where)}
    for key, value in flatten_metadata(where):
        if "\0" in value:  # SQLite would compare only the part before the NUL.
            raise InvalidArgumentError(f"where has a NUL character in a value of {key!r}. Filter by another value.")
        values_by_key.setdefault(key, []).append(value)
    for key in values_by_key:
        if key.startswith("$") or ".$" in key:
            raise _create_operator_error(key)
    validate_count("where", len(values_by_key), "keys", limits.MAX_WHERE_KEYS)
    return tuple(MetadataCondition(key, tuple(values)) for key, values in values_by_key.items())


def _iter_empty_list_keys(where: Mapping[str, JsonValue], prefix: str = "") -> Iterator[str]:
    for key, value in where.items():
        if isinstance(value, dict):
            yield from _iter_empty_list_keys(value, f"{prefix}{key}.")
        elif value == []:
            yield prefix + key


def _create_operator_error(key: str) -> InvalidArgumentError:
    return InvalidArgumentError(
        f"where has no operators, but its key {key!r} contains one. "
        'Give a metadata key with an exact value, or with a list of values: {"team": ["ops", "dev"]}'
    )
