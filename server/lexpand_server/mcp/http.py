"""The streamable HTTP transport, and its access control."""

import hmac
import socket
import sys
from collections.abc import Iterable
from ipaddress import ip_address
from urllib.parse import urlsplit

import uvicorn
from mcp.server.transport_security import TransportSecuritySettings
from starlette.datastructures import Headers
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from lexpand import limits
from lexpand.errors import ConfigurationError, InvalidArgumentError
from lexpand_server.mcp.app import build_server
from lexpand_server.mcp.state import ServerState
from lexpand_server.utils.runtime import reduce_switch_interval

_LOOPBACK_HOSTS = ("localhost", "127.0.0.1", "::1")
_DEFAULT_HOST = "127.0.0.1"
_MAX_PORT = 65535
_SHUTDOWN_TIMEOUT_SECONDS = 5


def create_listener(address: str, token: str) -> socket.socket:
    """Listen on `address`, which is PORT or HOST:PORT.

    Raises:
        InvalidArgumentError: `address` is malformed, or cannot be bound.
        ConfigurationError: `token` is empty, and `address` is not a loopback address.
    """
    host, _, port = address.rpartition(":")
    if not (port.isascii() and port.isdecimal() and int(port) <= _MAX_PORT):
        raise InvalidArgumentError(f"the HTTP address is {address!r}; it must be HOST:PORT or PORT.")
    try:
        address_infos = socket.getaddrinfo(host.strip("[]") or _DEFAULT_HOST, port, type=socket.SOCK_STREAM)
        family, *_, socket_address = address_infos[0]
        if not token and not ip_address(socket_address[0]).is_loopback:
            raise ConfigurationError(
                f"other machines can reach {address}. Set LEXPAND_TOKEN to a secret that clients must send."
            )
        listener = socket.create_server(socket_address, family=family)
    except OSError as error:
        raise InvalidArgumentError(f"cannot listen on {address}: {error.strerror}. Choose another address.") from error
    # Accepted connections inherit this option. asyncio sets it only for sockets that it has created itself.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def serve_http(state: ServerState, listener: socket.socket, token: str, allowed_hosts: Iterable[str]) -> None:
    """Start `state`, serve until interrupted, and close `state`.

    The server keeps no sessions, so any number of instances can run behind a load balancer.

    Args:
        state: The index and the configuration to serve.
        listener: The result of `create_listener`.
        token: The bearer token that clients must send. If it is empty, none is required.
        allowed_hosts: The host names that are accepted in `Host` and `Origin` headers, besides loopback.
    """
    app = build_server(state).streamable_http_app(
        stateless_http=True,
        max_request_body_size=limits.MAX_REQUEST_BYTES,
        # AccessControlMiddleware provides this protection.
        transport_security=TransportSecuritySettings(enable_dns_rebinding_protection=False),
    )
    uvicorn_config = uvicorn.Config(
        AccessControlMiddleware(app, token, allowed_hosts),
        log_level="warning",
        ws="none",
        timeout_graceful_shutdown=_SHUTDOWN_TIMEOUT_SECONDS,
    )
    host, port = listener.getsockname()[:2]
    url_host = f"[{host}]" if ":" in host else host
    reduce_switch_interval()
    with state:
        print(f"Lexpand listens on http://{url_host}:{port}/mcp", file=sys.stderr, flush=True)
        uvicorn.Server(uvicorn_config).run([listener])


class AccessControlMiddleware:
    """Serves /health, and forwards any other request if its `Host`, its `Origin` and its bearer token are valid.

    With DNS rebinding, a web page points its own host name at this machine, so only known names are accepted. That
    attack needs a name, so any IP address is accepted as `Host`. The SDK's check cannot express this rule.
    """

    def __init__(self, app: ASGIApp, token: str, allowed_hosts: Iterable[str]) -> None:
        self._app = app
        self._token = token.encode()
        self._allowed_hostnames = {*_LOOPBACK_HOSTS, *(_parse_hostname(f"//{host}") for host in allowed_hosts)} - {""}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and (response := self._intercept_request(scope["path"], Headers(scope=scope))):
            await response(scope, receive, send)
        else:
            await self._app(scope, receive, send)

    def _intercept_request(self, path: str, headers: Headers) -> Response | None:
        """Return the response to a health check or a rejected request, or None to forward the request."""
        if path == "/health":
            return JSONResponse({"status": "ok"})
        hostname = _parse_hostname(f"//{headers.get('host', '')}")
        if hostname not in self._allowed_hostnames and not _is_ip_address(hostname):
            return PlainTextResponse("This Host is not allowed; start the server with --allow-host.", 421)
        if "origin" in headers and _parse_hostname(headers["origin"]) not in self._allowed_hostnames:
            return PlainTextResponse("This Origin is not allowed; start the server with --allow-host.", 403)
        if self._token and not self._has_valid_token(headers):
            message = "Send the server's LEXPAND_TOKEN as `Authorization: Bearer TOKEN`."
            return PlainTextResponse(message, 401, {"WWW-Authenticate": "Bearer"})
        return None

    def _has_valid_token(self, headers: Headers) -> bool:
        scheme, _, client_token = headers.get("authorization", "").partition(" ")
        return scheme.lower() == "bearer" and hmac.compare_digest(client_token.encode("latin-1"), self._token)


def _parse_hostname(url: str) -> str:
    """Return the lower-case host name of `url`, or an empty string if it has none or is malformed."""
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        return ""


def _is_ip_address(hostname: str) -> bool:
    try:
        ip_address(hostname)
    except ValueError:
        return False
    return True
