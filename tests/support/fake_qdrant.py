"""A fake Qdrant server: the REST API on a loopback port, over an in-process engine, with fault injection.

`python -m tests.support.fake_qdrant local|edge` starts one and prints its URL.
"""

import json
import sys
import tempfile
import threading
import time
from collections import deque
from contextlib import suppress
from enum import StrEnum, auto
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import urlsplit

from pydantic_core import to_json
from qdrant_client import models

from tests.support.qdrant_engines import EdgeEngine, LocalEngine

# A route is the HTTP method and the path after /collections/NAME/.
GET_COLLECTION_ROUTE = "GET "
CREATE_COLLECTION_ROUTE = "PUT "
CREATE_INDEX_ROUTE = "PUT index"
CREATE_VECTOR_ROUTE = "PUT vectors"
RETRIEVE_ROUTE = "POST points"
SCROLL_ROUTE = "POST points/scroll"
COUNT_ROUTE = "POST points/count"
FACET_ROUTE = "POST facet"
QUERY_ROUTE = "POST points/query/batch"
UPDATE_ROUTE = "POST points/batch"

_ENGINES = {"local": LocalEngine, "edge": EdgeEngine}
_MAX_BODY_BYTES = 32 * 2**20
_HANG_SECONDS = 30
_OPERATION_DELAY_SECONDS = 0.001


class Fault(StrEnum):
    """The failures that can be injected, in addition to HTTP status codes."""

    # Do not respond, until the client times out.
    HANG = auto()
    # Close the connection without executing the request.
    DISCONNECT = auto()
    # Execute the request, and close the connection without a response.
    DISCONNECT_AFTER_EXECUTION = auto()
    # Execute only the first operation of a batch, and close the connection.
    DISCONNECT_AFTER_FIRST_OPERATION = auto()
    # Respond with status 200 and a body that is not JSON, as a proxy's login page does.
    NON_JSON_RESPONSE = auto()
    # Respond with status 200 and JSON that has no result.
    MISSING_RESULT = auto()


class Request(NamedTuple):
    route: str
    body: dict


class Response(NamedTuple):
    """`content` is the result if `status_code` is 200, and otherwise the error message."""

    status_code: int
    content: object


class FakeQdrantServer(ThreadingHTTPServer):
    """Serves from a background thread until `close` is called.

    Attributes:
        engine: Holds the collections. Tests can call it directly.
        version: The version that the server reports.
        requests: Every `Request` received so far, except those for the version.
        select_fault: Called with the route and the body of each request. It returns a `Fault`, an HTTP status code to
            respond with, or None for normal handling.
        is_at_quota: If True, every update other than the deletion of points fails with status 507.
    """

    daemon_threads = True

    def __init__(self, engine_name, directory):
        super().__init__(("127.0.0.1", 0), _RequestHandler)
        self.engine = _ENGINES[engine_name](directory)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.version = "1.21.0"
        self.requests = []
        self.is_at_quota = False
        self.clear_fault()
        self.closed = threading.Event()
        self._engine_lock = threading.Lock()
        threading.Thread(target=self.serve_forever, kwargs={"poll_interval": 0.01}, daemon=True).start()

    def clear_fault(self):
        self.select_fault = lambda route, body: None

    def list_routes(self):
        """Return the route of each of `requests`."""
        return [request.route for request in self.requests]

    def close(self):
        self.closed.set()
        self.shutdown()
        self.server_close()
        with self._engine_lock:
            self.engine.close()

    def execute_request(self, route, collection_name, body):
        """Return the `Response`. As in Qdrant, other requests can run between the operations of a batch."""
        if route != UPDATE_ROUTE:
            return self._execute_atomically(route, collection_name, body)
        results = []
        for operation in body["operations"]:
            if self.is_at_quota and "delete" not in operation:
                return Response(507, "disk usage is over the quota")
            time.sleep(_OPERATION_DELAY_SECONDS)
            response = self._execute_atomically(route, collection_name, {"operations": [operation]})
            if response.status_code != 200:
                return response
            results += response.content
        return Response(200, results)

    def _execute_atomically(self, route, collection_name, body):
        with self._engine_lock:
            if self.closed.is_set():
                return Response(503, "the server is closed")
            if route not in _ROUTE_HANDLERS:
                return Response(404, "no such route")
            if collection_name:
                exists = self.engine.collection_exists(collection_name)
                if exists and route == CREATE_COLLECTION_ROUTE:
                    return Response(409, "already exists")
                if not exists and route != CREATE_COLLECTION_ROUTE:
                    return Response(404, f"Collection {collection_name} doesn't exist")
            if route == CREATE_VECTOR_ROUTE and body["name"] in _get_dense_vectors(self.engine, collection_name):
                return Response(409, "already exists")
            return Response(200, _ROUTE_HANDLERS[route](self.engine, collection_name, body))


class _RequestHandler(BaseHTTPRequestHandler):
    """Raising `ConnectionError` closes the connection without a response."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def do_POST(self):
        body_size = int(self.headers.get("content-length", 0))
        raw_body = self.rfile.read(body_size)
        if len(raw_body) < body_size:  # The client was killed.
            raise ConnectionError
        path = urlsplit(self.path).path
        if path == "/":
            self._send_json(200, {"title": "qdrant", "version": self.server.version})
            return
        collection_name, _, subpath = path.removeprefix("/collections").removeprefix("/").partition("/")
        request = Request(f"{self.command} {subpath}", json.loads(raw_body or "{}", parse_float=_parse_float))
        if subpath.startswith("vectors/"):
            request = Request(f"{self.command} vectors", request.body | {"name": subpath.removeprefix("vectors/")})
        self.server.requests.append(request)
        fault = 400 if body_size > _MAX_BODY_BYTES else self.server.select_fault(*request)
        if fault is not None:
            self._inject_fault(fault, collection_name, request)
            return
        status_code, content = self.server.execute_request(request.route, collection_name, request.body)
        if status_code == 200:
            self._send_json(200, {"result": content, "status": "ok"})
        else:
            self._send_json(status_code, {"status": {"error": content}})

    do_GET = do_PUT = do_POST

    def log_message(self, *_):
        """Disable the access log."""

    def _inject_fault(self, fault, collection_name, request):
        match fault:
            case int(status_code):  # The message echoes the API key, as some proxies do.
                self._send_json(status_code, {"status": {"error": f"injected, {self.headers.get('api-key')}"}})
            case Fault.NON_JSON_RESPONSE:
                self._send_bytes(200, b"Please log in")
            case Fault.MISSING_RESULT:
                self._send_json(200, {})
            case Fault.HANG:
                self.server.closed.wait(_HANG_SECONDS)
                raise ConnectionError
            case Fault.DISCONNECT:
                raise ConnectionError
            case Fault.DISCONNECT_AFTER_EXECUTION:
                self.server.execute_request(request.route, collection_name, request.body)
                raise ConnectionError
            case Fault.DISCONNECT_AFTER_FIRST_OPERATION:
                first_operation = {"operations": request.body["operations"][:1]}
                self.server.execute_request(request.route, collection_name, first_operation)
                raise ConnectionError
            case _:
                raise ValueError(f"select_fault returned {fault!r}; it must return a Fault, a status code or None")

    def _send_json(self, status_code, content):
        self._send_bytes(status_code, to_json(content))

    def _send_bytes(self, status_code, data):
        self.send_response(status_code)
        self.send_header("Content-Length", str(len(data)))
        if status_code == 429:
            self.send_header("Retry-After", "1")
        self.end_headers()
        self.wfile.write(data)


def _parse_float(text):
    """Round as Qdrant's JSON parser does: it converts all digits to one float, and then divides."""
    return float(text.replace(".", "")) / 10 if text.endswith(".0") else float(text)


def _get_collection(engine, name, body):
    return engine.get_collection(name) if name else engine.get_collections()


def _get_dense_vectors(engine, name):
    return engine.get_collection(name).config.params.vectors


def _create_collection(engine, name, body):
    request = models.CreateCollection(**body)
    return engine.create_collection(name, vectors_config=request.vectors, sparse_vectors_config=request.sparse_vectors)


def _create_index(engine, name, body):
    request = models.CreateFieldIndex(**body)
    return engine.create_payload_index(name, request.field_name, request.field_schema)


def _create_vector(engine, name, body):
    return engine.create_vector_name(name, body["name"], models.DenseVectorNameConfig(dense=body["dense"]))


def _retrieve_points(engine, name, body):
    return engine.retrieve(name, body["ids"], with_payload=body["with_payload"])


def _scroll_points(engine, name, body):
    request = models.ScrollRequest(**body)
    points, next_offset = engine.scroll(
        name, request.filter, request.limit, offset=request.offset, with_payload=request.with_payload
    )
    return {"points": points, "next_page_offset": next_offset}


def _count_points(engine, name, body):
    return engine.count(name, models.CountRequest(**body).filter, exact=body["exact"])


def _count_facets(engine, name, body):
    request = models.FacetRequest(**body)
    return engine.facet(name, request.key, request.filter, request.limit, exact=request.exact)


def _query_points(engine, name, body):
    return engine.query_batch_points(name, models.QueryRequestBatch(**body).searches)


def _update_points(engine, name, body):
    return engine.batch_update_points(name, models.UpdateOperations(**body).operations)


_ROUTE_HANDLERS = {
    GET_COLLECTION_ROUTE: _get_collection,
    CREATE_COLLECTION_ROUTE: _create_collection,
    CREATE_INDEX_ROUTE: _create_index,
    CREATE_VECTOR_ROUTE: _create_vector,
    RETRIEVE_ROUTE: _retrieve_points,
    SCROLL_ROUTE: _scroll_points,
    COUNT_ROUTE: _count_points,
    FACET_ROUTE: _count_facets,
    QUERY_ROUTE: _query_points,
    UPDATE_ROUTE: _update_points,
}


def main():
    with tempfile.TemporaryDirectory() as directory, suppress(KeyboardInterrupt):
        server = FakeQdrantServer(sys.argv[1], directory)
        server.requests = deque(maxlen=0)  # The log would grow without bound.
        print(server.url, flush=True)
        server.closed.wait()


if __name__ == "__main__":
    main()
