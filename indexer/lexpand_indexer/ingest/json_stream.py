"""Streaming the objects of a JSON or JSON Lines file, with their line numbers."""

import json
import re
from collections.abc import Iterator
from typing import Any, TextIO

from lexpand import limits
from lexpand_indexer.extractors.errors import RejectedFileError

_CHUNK_CHARS = 1 << 20
_ARRAY_START = re.compile(r"\s*+\[(?=\s*+\{)")
_NON_SEPARATOR = re.compile(r"[^\s,]")
# Python and pandas write NaN for a missing value.
_DECODER = json.JSONDecoder(parse_constant=lambda name: None if name == "NaN" else float(name))


def iter_json_objects(stream: TextIO) -> Iterator[tuple[int, dict[str, Any]]]:
    """Yield the first line number and the value of each object in `stream`, from its start.

    The objects may be concatenated, as in JSON Lines, or be the elements of one array. Each may span several lines.
    """
    reader = _JsonReader(stream)
    is_in_array = reader.consume_array_start()
    while next_character := reader.skip_separators():
        if is_in_array and next_character == "]":
            reader.consume_character()
            is_in_array = False
        else:
            line_number = reader.line_number
            yield line_number, reader.read_object()
    if is_in_array:
        raise RejectedFileError(
            f"line {reader.line_number} is not JSON (the array is not closed); the file may be truncated"
        )


class _JsonReader:
    """A cursor over a stream. It buffers one chunk, or more if an object is longer."""

    def __init__(self, stream: TextIO) -> None:
        stream.seek(0)
        self.line_number = 1
        self._stream = stream
        self._buffer = stream.read(_CHUNK_CHARS)
        self._position = 0

    def consume_array_start(self) -> bool:
        """Advance past the opening bracket of an array of objects, and return whether there is one."""
        match = _ARRAY_START.match(self._buffer, self._position)
        if match:
            self._advance_to(match.end())
        return match is not None

    def consume_character(self) -> None:
        self._advance_to(self._position + 1)

    def skip_separators(self) -> str:
        """Advance past whitespace and commas. Return the next character, or an empty string at the end."""
        while not (match := _NON_SEPARATOR.search(self._buffer, self._position)):
            self._advance_to(len(self._buffer))
            self._buffer, self._position = self._stream.read(_CHUNK_CHARS), 0
            if not self._buffer:
                return ""
        self._advance_to(match.start())
        return match[0]

    def read_object(self) -> dict[str, Any]:
        value, end = self._decode_value()
        if not isinstance(value, dict):
            raise RejectedFileError(
                f"line {self.line_number} is not a JSON object; put one object with id and text on each line"
            )
        self._advance_to(end)
        return value

    def _decode_value(self) -> tuple[Any, int]:
        """Return the value at the cursor and its end in the buffer, extending the buffer as needed."""
        while True:
            try:
                return _DECODER.raw_decode(self._buffer, self._position)
            except json.JSONDecodeError as error:
                # No token spans lines, so only an error in the buffer's last line can be due to truncation.
                may_be_truncated = self._buffer.find("\n", error.pos) < 0
                if not (may_be_truncated and self._extend_buffer()):
                    raise RejectedFileError(self._describe_syntax_error(error)) from error
            except (ValueError, RecursionError) as error:
                raise RejectedFileError(
                    f"line {self.line_number} is nested too deeply, or has a number of over 4,300 digits"
                ) from error

    def _extend_buffer(self) -> bool:
        """Double the unread part of the buffer, up to `limits.MAX_RECORD_CHARS`. Return whether it grew."""
        unread_length = len(self._buffer) - self._position
        chunk = self._stream.read(min(max(unread_length, _CHUNK_CHARS), limits.MAX_RECORD_CHARS - unread_length))
        if chunk:
            self._buffer, self._position = self._buffer[self._position :] + chunk, 0
        return bool(chunk)

    def _describe_syntax_error(self, error: json.JSONDecodeError) -> str:
        problem = f"is not JSON ({error.msg})"
        if len(self._buffer) - self._position >= limits.MAX_RECORD_CHARS:
            problem += f", or is over {limits.MAX_RECORD_CHARS:,} characters"
        return f"line {self.line_number} {problem}; put one complete object on each line"

    def _advance_to(self, position: int) -> None:
        self.line_number += self._buffer.count("\n", self._position, position)
        self._position = position
