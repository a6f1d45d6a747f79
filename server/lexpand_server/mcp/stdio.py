"""The stdio transport."""

from collections import Counter
from typing import Any, override

import anyio
from anyio.abc import ObjectReceiveStream, ObjectSendStream
from mcp import types
from mcp.server.stdio import stdio_server
from mcp.shared.dispatcher import as_request_id, coerce_request_id
from mcp.shared.message import SessionMessage

from lexpand_server.mcp.app import build_server
from lexpand_server.mcp.polling import wait_until
from lexpand_server.mcp.standard_streams import StandardStreams
from lexpand_server.mcp.state import ServerState
from lexpand_server.utils.runtime import reduce_switch_interval

# After it closes stdin, a client waits about this long before it terminates the server.
_DRAIN_TIMEOUT_SECONDS = 2


def serve_stdio(state: ServerState) -> None:
    """Start `state`, serve until the client closes stdin, and close `state`."""
    streams: Any = StandardStreams()  # The SDK declares the concrete class `anyio.AsyncFile`.

    async def run_server() -> None:
        server, pending_requests = build_server(state), _PendingRequests()
        async with stdio_server(streams, streams) as (receive_stream, send_stream):
            await server.run(
                _DrainingReceiveStream(receive_stream, pending_requests),
                _TrackingSendStream(send_stream, pending_requests),
                server.create_initialization_options(),
            )

    reduce_switch_interval()
    with state:
        anyio.run(run_server)


class _PendingRequests:
    """The ids of the requests that await a response. A client can reuse an id, so they are counted."""

    def __init__(self) -> None:
        self._counts: Counter[int | str] = Counter()

    def add(self, request_id: int | str) -> None:
        self._counts[coerce_request_id(request_id)] += 1

    def discard(self, request_id: object) -> None:
        if (valid_id := as_request_id(request_id)) is not None:
            key = coerce_request_id(valid_id)
            self._counts[key] -= 1
            if self._counts[key] <= 0:
                del self._counts[key]

    def is_empty(self) -> bool:
        return not self._counts


class _DrainingReceiveStream(ObjectReceiveStream[SessionMessage | Exception]):
    """Delays the end of the input until all requests have a response. At that point the SDK cancels its handlers."""

    def __init__(self, stream: Any, pending_requests: _PendingRequests) -> None:
        self._stream = stream
        self._pending_requests = pending_requests

    @override
    async def receive(self) -> SessionMessage | Exception:
        try:
            item: SessionMessage | Exception = await self._stream.receive()
        except anyio.EndOfStream:
            await wait_until(self._pending_requests.is_empty, _DRAIN_TIMEOUT_SECONDS)
            raise
        match item:
            case SessionMessage(message=types.JSONRPCRequest(id=request_id)):
                self._pending_requests.add(request_id)
            case SessionMessage(
                message=types.JSONRPCNotification(method="notifications/cancelled", params={"requestId": cancelled_id})
            ):
                self._pending_requests.discard(cancelled_id)  # The SDK never responds to a canceled request.
        return item

    @override
    async def aclose(self) -> None:
        await self._stream.aclose()


class _TrackingSendStream(ObjectSendStream[SessionMessage]):
    """Removes a request from `pending_requests` when the SDK's writer has taken its response."""

    def __init__(self, stream: Any, pending_requests: _PendingRequests) -> None:
        self._stream = stream
        self._pending_requests = pending_requests

    @override
    async def send(self, item: SessionMessage) -> None:
        await self._stream.send(item)
        if isinstance(item.message, types.JSONRPCResponse | types.JSONRPCError):
            self._pending_requests.discard(item.message.id)

    @override
    async def aclose(self) -> None:
        await self._stream.aclose()
