"""Parsing and validation of JSON input. Each `ValueError` message is a predicate that follows the field name."""

import json
from collections.abc import Mapping

from pydantic_core import from_json

from lexpand import limits

_STRICT_ENCODER = json.JSONEncoder(ensure_ascii=False, allow_nan=False)


def parse_json(text: str) -> object:
    """Parse with the MCP SDK's parser. `json.loads` accepts lone surrogates, which no reply can contain."""
    try:
        return from_json(text.encode(errors="surrogatepass"))
    except ValueError as error:
        fix = "send JSON with no lone surrogate, nested less than 200 deep"
        raise ValueError(f"cannot be parsed ({error}); {fix}") from error


def parse_embedded_json(value: object, opening_bracket: str = "{") -> object:
    """Parse `value` if it is a string that starts with `opening_bracket`. CSV and some MCP clients nest JSON so."""
    is_json_text = isinstance(value, str) and value.lstrip().startswith(opening_bracket)
    return parse_json(str(value)) if is_json_text else value


def _normalize_containers(value: object, depth: int = 0, key_length: int = 0) -> object:
    """Convert every mapping to a `dict`, and check the nesting depth and the length of dotted keys."""
    if key_length > limits.MAX_KEY_CHARS:
        raise ValueError(f"has a key of over {limits.MAX_KEY_CHARS:,} characters, including parent keys; shorten it")
    if isinstance(value, str) or not isinstance(value, Mapping | list):
        return value
    if depth == limits.MAX_METADATA_DEPTH:
        raise ValueError(f"is nested over {limits.MAX_METADATA_DEPTH} deep; flatten it")
    if isinstance(value, list):
        return [_normalize_containers(item, depth + 1, key_length) for item in value]
    return {key: _normalize_containers(item, depth + 1, key_length + len(str(key))) for key, item in value.items()}


def validate_json_value(value: object, max_bytes: int) -> object:
    """Return `value` with plain dictionaries. Raise `ValueError` unless every store, client and export can hold it."""
    value = _normalize_containers(value)
    try:
        byte_count = len(_STRICT_ENCODER.encode(value).encode())
    except UnicodeEncodeError as error:
        raise ValueError("is not valid Unicode; remove the lone surrogate") from error
    except ValueError as error:
        raise ValueError("contains NaN, an infinity or a number of over 4,300 digits; pass it as a string") from error
    except TypeError as error:
        raise ValueError(f"is not JSON ({error}); pass that value as a string") from error
    if byte_count > max_bytes:
        raise ValueError(f"has {byte_count:,} bytes; the maximum is {max_bytes:,}")
    return value
