"""Argument checks that raise `InvalidArgumentError`, and one-line descriptions of pydantic's errors."""

from collections.abc import Sequence

from pydantic_core import ValidationError

from lexpand.errors import InvalidArgumentError, sanitize_message

_MAX_DESCRIBED_ERRORS = 3
_MESSAGE_OVERRIDES = {"string_unicode": "is not valid Unicode; remove the lone surrogate"}


def validate_unicode(name: str, value: str) -> None:
    """Reject lone surrogates. JSON and command lines can deliver them, and no store can hold them."""
    try:
        value.encode()
    except UnicodeEncodeError as error:
        raise InvalidArgumentError(
            f"{name} is not valid Unicode at character {error.start + 1}. Remove that character."
        ) from error


def validate_choice(name: str, value: str, choices: Sequence[str]) -> None:
    if value not in choices:
        raise InvalidArgumentError(f"{name} is {value!r}; it must be one of: {', '.join(choices)}.")


def validate_range(name: str, value: int, minimum: int, maximum: int) -> None:
    if not minimum <= value <= maximum:
        raise InvalidArgumentError(f"{name} is {value:,}; it must be from {minimum:,} to {maximum:,}.")


def validate_count(name: str, count: int, unit: str, maximum: int) -> None:
    """Reject the argument `name` if it has more than `maximum` of `unit`, such as "characters"."""
    if count > maximum:
        raise InvalidArgumentError(f"{name} has {count:,} {unit}; the maximum is {maximum:,}. Shorten {name}.")


def describe_validation_error(error: ValidationError) -> str:
    """Describe the first few errors in one line. The input is omitted, because it can be very large."""
    descriptions = []
    for details in error.errors()[:_MAX_DESCRIBED_ERRORS]:
        message = _MESSAGE_OVERRIDES.get(details["type"], details["msg"].removeprefix("Value error, "))
        field_path = ".".join(map(str, details["loc"]))
        descriptions.append(f"{field_path}: {message}" if field_path else message)
    return sanitize_message("; ".join(descriptions))
