"""Setting one value in a TOML document, without changing its comments or formatting."""

import tomllib
from collections.abc import Callable, MutableMapping, Sequence
from contextlib import suppress
from typing import Any

import tomlkit


def set_toml_value(text: str, key_path: Sequence[str], value: object) -> str:
    """Return `text` with `value` at `key_path`. Raise `ValueError` if `text` is malformed, or cannot hold the value."""
    expected = tomllib.loads(text)
    _set_nested_value(expected, key_path, value, dict)
    # Among dotted keys, the header of a new table would capture the keys after it. So each result is verified.
    for create_table in (tomlkit.table, tomlkit.inline_table):
        document = tomlkit.parse(text)
        with suppress(ValueError):
            _set_nested_value(document, key_path, value, create_table)
            new_text = tomlkit.dumps(document)
            if tomllib.loads(new_text) == expected:
                return new_text
    raise ValueError(f"adding {'.'.join(key_path)} would change the meaning of the file's dotted keys")


def _set_nested_value(table: Any, key_path: Sequence[str], value: object, create_table: Callable[[], object]) -> None:
    for key in key_path[:-1]:
        table = table.setdefault(key, create_table())
        if not isinstance(table, MutableMapping):
            raise ValueError(f"{key} is not a table")
    table[key_path[-1]] = value
