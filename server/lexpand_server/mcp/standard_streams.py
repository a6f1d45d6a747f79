"""Line-delimited JSON on stdin and stdout, read and written on the event loop.

The SDK's own streams switch to a thread and back three times per call, which takes as long as ranking does. They also
have no size limit, and do not say why a line cannot be parsed. Here, threads serve only streams that cannot be polled.
"""

import json
import os
import re
import stat
import sys
from collections.abc import AsyncIterator
from contextlib import suppress

import anyio
from anyio.to_thread import run_sync
from mcp import types
from mcp.os.win32.utilities import rebind_std_handle_to_fd

from lexpand import limits
from lexpand.utils.json_values import parse_json

_STDIN, _STDOUT, _STDERR = 0, 1, 2
_READ_CHUNK_BYTES = 1 << 16

# Only `params` is nested in a request, so the id of an unparsable line is in this many bytes at its start or its end.
_ID_SEARCH_BYTES = 1024
_ID_MEMBER = r'"id"\s*:\s*(-?(?:0|[1-9][0-9]*)|"(?:[^"\\\x00-\x1f]|\\["\\/]|\\u[0-9a-fA-F]{4})*")\s*'
_STRING_MEMBER = r'\s*"(?:jsonrpc|method)"\s*:\s*"[^"]*"\s*'
_ID_AT_START = re.compile(rf"\s*\{{(?:{_STRING_MEMBER},)*\s*{_ID_MEMBER},")
_ID_AT_END = re.compile(rf"{_ID_MEMBER}(?:,{_STRING_MEMBER})*\}}\s*\Z")


class _InvalidRequestError(ValueError):
    """A line is valid JSON, but not a JSON-RPC message."""


class StandardStreams:
    """Stdin and stdout, with the part of the `anyio.AsyncFile` interface that the SDK's `stdio_server` uses.

    The constructor takes over both descriptors. Anything that the process prints afterwards goes to stderr.
    """

    def __init__(self) -> None:
        self._is_pollable = _is_pollable(_STDIN) and _is_pollable(_STDOUT)
        self._input_descriptor, self._output_descriptor = os.dup(_STDIN), os.dup(_STDOUT)
        self._write_lock = anyio.Lock(fast_acquire=True)
        # On Windows, a pending read of the standard input handle would block the loading of DLLs.
        with open(os.devnull, "rb") as null_device:  # noqa: PTH123
            _redirect_descriptor(_STDIN, null_device.fileno())
        _redirect_descriptor(_STDOUT, _STDERR)
        if self._is_pollable:
            os.set_blocking(self._output_descriptor, False)

    async def __aiter__(self) -> AsyncIterator[str]:
        """Yield the lines that have the shape of a JSON-RPC message, and send an error response to the others."""
        async for line in self._iter_lines():
            if not line or line.isspace():
                continue
            try:
                text = _decode_message(line)
            except ValueError as error:
                await self.write(_format_error_response(line, error))
            else:
                yield text

    async def write(self, text: str) -> None:
        remaining = memoryview(text.encode())
        async with self._write_lock:
            while remaining:
                written_count = await self._write_chunk(remaining)
                remaining = remaining[written_count:]

    async def flush(self) -> None:
        """Do nothing, since `write` does not buffer."""

    async def _iter_lines(self) -> AsyncIterator[bytearray]:
        """Yield each line. The middle of an oversized line is dropped, but it remains over the limit."""
        line = bytearray()
        while chunk := await self._read_chunk():
            *line_ends, incomplete_line = chunk.split(b"\n")
            for line_end in line_ends:
                line += line_end
                yield line
                line = bytearray()
            line += incomplete_line
            del line[limits.MAX_REQUEST_BYTES : -_ID_SEARCH_BYTES]
        yield line

    async def _read_chunk(self) -> bytes:
        if not self._is_pollable:
            return await run_sync(os.read, self._input_descriptor, _READ_CHUNK_BYTES, abandon_on_cancel=True)
        await anyio.wait_readable(self._input_descriptor)
        return os.read(self._input_descriptor, _READ_CHUNK_BYTES)

    async def _write_chunk(self, data: memoryview) -> int:
        """Write as much of `data` as the stream accepts, and return the number of bytes written."""
        if not self._is_pollable:
            return await run_sync(os.write, self._output_descriptor, data)
        try:
            return os.write(self._output_descriptor, data)
        except BlockingIOError:
            await anyio.wait_writable(self._output_descriptor)
            return 0


def _is_pollable(descriptor: int) -> bool:
    """Return whether the event loop can wait on `descriptor`. It can for pipes and sockets, except on Windows."""
    return sys.platform != "win32" and stat.S_IFMT(os.fstat(descriptor).st_mode) in (stat.S_IFIFO, stat.S_IFSOCK)


def _redirect_descriptor(standard_descriptor: int, target_descriptor: int) -> None:
    os.dup2(target_descriptor, standard_descriptor)
    if sys.platform == "win32":
        with suppress(OSError):
            rebind_std_handle_to_fd(standard_descriptor)


def _decode_message(line: bytearray) -> str:
    """Return `line` as text. Raise `ValueError`, with a message that follows "the request", if it is malformed."""
    if len(line) > limits.MAX_REQUEST_BYTES:
        raise ValueError(f"is over {limits.MAX_REQUEST_BYTES:,} bytes; split it into several calls")
    text = line.decode(errors="replace")
    message = parse_json(text)
    if not isinstance(message, dict):
        raise _InvalidRequestError("is not a JSON object; send one object per line")
    is_response = "result" in message or "error" in message
    if not is_response and not isinstance(message.get("method"), str):
        raise _InvalidRequestError("has no method; pass its name as a string")
    return text


def _format_error_response(line: bytearray, error: ValueError) -> str:
    code = types.INVALID_REQUEST if isinstance(error, _InvalidRequestError) else types.PARSE_ERROR
    details = {"code": code, "message": f"the request {error}"}
    return json.dumps({"jsonrpc": "2.0", "id": _find_request_id(line), "error": details}) + "\n"


def _find_request_id(line: bytearray) -> object:
    """Return the id of a request without parsing it, or None if there is none at either end of `line`."""
    prefix = line[:_ID_SEARCH_BYTES].decode(errors="replace")
    suffix = line[-_ID_SEARCH_BYTES:].decode(errors="replace")
    match = _ID_AT_START.match(prefix) or _ID_AT_END.search(suffix)
    return json.loads(match[1]) if match else None
