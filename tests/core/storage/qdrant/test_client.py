import re
import socket
import time
import traceback
from importlib import metadata
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import pytest

from lexpand import Collection
from lexpand.errors import StoreUnavailableError
from lexpand.storage.qdrant import client
from lexpand.storage.qdrant.client import RequestRejectedError
from lexpand.storage.qdrant.schema import META_POINT_ID
from tests.support.corpus import NOTES, generate_documents
from tests.support.fake_qdrant import Fault

REPOSITORY_ROOT = Path(__file__).parents[4]


@pytest.fixture
def shorten_request_timeout(monkeypatch):
    monkeypatch.setenv("LEXPAND_QDRANT_TIMEOUT", "1")


@pytest.mark.usefixtures("shorten_request_timeout")
@pytest.mark.parametrize(
    ("fault", "cause", "max_attempts"),
    [
        (401, "returned 401 .* Set QDRANT_API_KEY", 1),
        (429, "returned 429", 2),
        (503, "returned 503", 5),
        (Fault.DISCONNECT, "RemoteProtocolError", 5),
        (Fault.HANG, "Timeout", 2),
        (Fault.NON_JSON_RESPONSE, "non-Qdrant response", 1),
        (Fault.MISSING_RESULT, "non-Qdrant response", 1),
    ],
)
def test_call_reports_persistent_fault_after_bounded_attempts(
    collection, qdrant_server, monkeypatch, api_key, fault, cause, max_attempts
):
    monkeypatch.setattr(client, "_RETRY_TIMEOUT_SECONDS", 1.9)
    qdrant_server.requests.clear()
    qdrant_server.select_fault = lambda *_: fault
    with pytest.raises(StoreUnavailableError, match=f"Qdrant at {qdrant_server.url} .*{cause}") as raised:
        collection.add(NOTES)
    assert 1 <= len(qdrant_server.requests) <= max_attempts
    assert api_key not in "".join(traceback.format_exception(raised.value))


def test_call_does_not_retry_rejected_request(points, qdrant_server):
    with pytest.raises(RequestRejectedError, match=r"returned 404 .* collection was dropped") as raised:
        points.get_payload(META_POINT_ID)
    assert (raised.value.status_code, len(qdrant_server.requests)) == (404, 1)


def test_call_waits_for_retry_after_header(points, qdrant_server, monkeypatch):
    delays = []
    monkeypatch.setattr(client, "time", SimpleNamespace(monotonic=time.monotonic, sleep=delays.append))
    qdrant_server.select_fault = lambda *_: 429
    with pytest.raises(StoreUnavailableError, match="on attempt 5"):
        points.get_payload(META_POINT_ID)
    assert delays == [1] * 4


def test_call_reports_refused_connection():
    with socket.socket() as unlistened_socket:
        unlistened_socket.bind(("127.0.0.1", 0))
        _, port = unlistened_socket.getsockname()
        with pytest.raises(StoreUnavailableError, match=r"ConnectError.*Check the URL"):
            Collection.open(f"http://127.0.0.1:{port}")


@pytest.mark.usefixtures("shorten_request_timeout")
def test_acknowledged_writes_survive_transient_faults(qdrant_server, model_name):
    slow_faults = {20: Fault.HANG, 41: 429}
    recurring_faults = [Fault.DISCONNECT, None, Fault.DISCONNECT_AFTER_EXECUTION, None, 503]
    request_numbers = count()

    def select_fault(route, body):
        number = next(request_numbers)
        return slow_faults.get(number, recurring_faults[number % len(recurring_faults)])

    qdrant_server.select_fault = select_fault
    with Collection.open(qdrant_server.url, model=model_name, start_worker=False) as collection:
        for seed in range(3):
            documents = generate_documents(20, seed)
            collection.add(documents)
        collection.delete([documents.pop()["id"]])
        qdrant_server.clear_fault()
        stored_texts = [collection.get(document["id"]).text for document in documents]
        assert stored_texts == [document["text"] for document in documents]
        status = collection.status()
        assert (status.documents, status.passages) == (19, 19)


def test_client_does_not_inspect_requests_for_text_to_embed(qdrant_server, monkeypatch):
    inspected = []
    monkeypatch.setattr("qdrant_client.embed.type_inspector.Inspector.inspect", lambda _, data: inspected.append(data))
    with Collection.open(qdrant_server.url, start_worker=False) as collection:
        collection.add(NOTES)
        assert collection.search("heart").hits
    assert not inspected


def test_compose_file_pins_server_that_client_supports():
    compose = (REPOSITORY_ROOT / "examples/compose.yaml").read_text("utf-8")
    server_minor_version = int(re.search(r"qdrant/qdrant:v1\.(\d+)\.", compose)[1])
    client_minor_version = int(metadata.version("qdrant-client").split(".")[1])
    assert abs(server_minor_version - client_minor_version) <= 1
