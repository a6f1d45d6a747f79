"""Parsing of the option --where KEY=VALUE."""

import re
from collections.abc import Sequence

from pydantic import JsonValue

from lexpand.errors import InvalidArgumentError

# The key and the operator of a comparison. A backslash before the operator makes it part of the key.
_COMPARISON = re.compile(r"([^=]*?)\s*(?<!\\)([<>!~]=+|==+|[<>]+(?=[^=]*\Z))")
_KEY_ESCAPE = re.compile(r"\\(?=[<>!~]\Z)")
_VALUE_ESCAPE = re.compile(r"^\\(?==)")


def parse_conditions(conditions: Sequence[str]) -> dict[str, JsonValue]:
    """Convert KEY=VALUE strings to a `where` argument. A repeated key matches any of its values.

    A backslash escapes a character next to the separator that would otherwise form a comparison operator.
    """
    values_by_key: dict[str, list[JsonValue]] = {}
    for condition in conditions:
        if comparison := _COMPARISON.match(condition):
            key, operator = comparison.groups()
            raise InvalidArgumentError(
                f"--where {condition!r} applies the operator {operator} to the key {key!r}, but --where has no "
                f"operators. Write {key}=VALUE, and repeat the option for each value that may match. "
                "If the character belongs to the key or the value, put a backslash before it."
            )
        key, separator, value = condition.partition("=")
        if not separator:
            raise InvalidArgumentError(f"--where is {condition!r}; it must have the form KEY=VALUE.")
        values_by_key.setdefault(_KEY_ESCAPE.sub("", key), []).append(_VALUE_ESCAPE.sub("", value))
    return dict(values_by_key)
