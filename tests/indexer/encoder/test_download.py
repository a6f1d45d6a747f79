"""Model downloads from a fake hub that hangs, rejects requests or requires a token."""

import hashlib
import json
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from lexpand import Collection
from tests.support.corpus import NOTES
from tests.support.files import create_startup_hook, write_files
from tests.support.mcp_client import call_tool, create_stdio_client
from tests.support.processes import wait_until
from tests.support.results import get_document_ids

pytestmark = pytest.mark.tiny_model

REVISION = "a" * 40
# A `status_code` with which the hub never responds.
HANG = 0


class FakeHubHandler(BaseHTTPRequestHandler):
    """Serves the server's `files` under every model name if the server's `status_code` is 200."""

    def do_GET(self):
        self.server.user_agents.append(self.headers["User-Agent"])
        if self.server.status_code == HANG:
            self.server.closed.wait()
        elif self.server.status_code != 200:
            self.send_error(self.server.status_code)
        else:
            body = self.build_body()
            self.send_response(200)
            self.send_header("Content-Length", len(body))
            self.send_header("ETag", hashlib.sha256(body).hexdigest())
            self.send_header("X-Repo-Commit", REVISION)
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(body)

    do_HEAD = do_GET

    def build_body(self):
        files = self.server.files
        if "/resolve/" in self.path:
            return files[self.path.rpartition("/")[2]]
        if "/tree/" in self.path:
            entries = [{"type": "file", "path": name, "size": len(data), "oid": "0"} for name, data in files.items()]
            return json.dumps(entries).encode()
        return json.dumps({"id": "a/b", "sha": REVISION}).encode()

    def log_message(self, *args):
        pass


@pytest.fixture
def hub(monkeypatch, tmp_path, model_name):
    """A fake hub on a loopback port, which subprocesses use with an empty cache."""
    with ThreadingHTTPServer(("127.0.0.1", 0), FakeHubHandler) as server:
        server.status_code = 200
        server.user_agents = []
        server.closed = threading.Event()
        server.files = {file.name: file.read_bytes() for file in Path(model_name).iterdir()}
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("HF_HOME", str(tmp_path / "hub"))
        for name in ("HF_HUB_OFFLINE", "HF_HUB_DISABLE_TELEMETRY"):
            monkeypatch.delenv(name, raising=False)
        yield server
        server.closed.set()
        server.shutdown()


def download_in_subprocess(setup_code=""):
    """Download in a new process, because the hub's client reads its environment variables on import."""
    code = f"""
from lexpand_indexer.encoder.download import download_model
{setup_code}
download_model("some/model", None, include_code=False, progress=print)
"""
    return subprocess.run([sys.executable, "-c", code], capture_output=True, encoding="utf-8", check=False)


@pytest.mark.parametrize(
    ("status_code", "expected_message"),
    [
        (401, "returned HTTP 401. Check the name, and set HF_TOKEN"),
        (403, "returned HTTP 403. Accept the model's terms"),
        (404, "returned HTTP 404. Check the name"),
        (HANG, "request to the hub timed out"),
    ],
    ids=["401", "403", "404", "hang"],
)
def test_failed_download_is_reported_once_and_bm25_still_returns_hits(
    index_location, hub, monkeypatch, status_code, expected_message
):
    monkeypatch.setenv("HF_HUB_ETAG_TIMEOUT", "1" if status_code == HANG else "60")
    hub.status_code = status_code
    with Collection.open(index_location, model="some/model") as collection:
        collection.add(NOTES)
        assert not collection.wait(120)
        request_count = len(hub.user_agents)
        for number in range(5):
            collection.add([{"id": str(number), "text": "more"}])
            result = collection.search("heart")
            assert not collection.wait(120)
        assert get_document_ids(result) == ["health/heart"]
        worker_status = collection.status().worker
        assert worker_status.state == "failed"
        assert expected_message in worker_status.error
        assert worker_status.error in result.notice
        assert len(hub.user_agents) == request_count > 0


@pytest.mark.anyio
async def test_download_is_retried_and_contacts_only_hub_without_telemetry(index_location, hub, tmp_path):
    address_log = tmp_path / "addresses"
    hook_code = f"""
import lexpand.encoding.retry_policy
lexpand.encoding.retry_policy.FAILURE_RETRY_SECONDS = 1

def log_address(event, args):
    if event in ("socket.connect", "socket.sendto", "socket.getaddrinfo"):
        with open({str(address_log)!r}, "a") as file:
            print(args[:2] if event == "socket.getaddrinfo" else args[1], file=file)

sys.addaudithook(log_address)
"""
    hub.status_code = 403
    python_path = create_startup_hook(tmp_path, hook_code)
    async with create_stdio_client(
        "--index", index_location, "--model", "some/model", PYTHONPATH=python_path
    ) as client:
        await call_tool(client, "index_documents", documents=NOTES, wait_seconds=0)
        with Collection.open(index_location, start_worker=False) as collection:
            wait_until(lambda: collection.status().worker.error)
            hub.status_code = 200
            wait_until(lambda: not collection.status().pending)
        assert (await call_tool(client, "search", query="cardiac"))["hits"][0]["document"] == "health/heart"
    assert set(address_log.read_text("utf-8").splitlines()) == {str(("127.0.0.1", hub.server_port))}
    assert not any("torch" in user_agent for user_agent in hub.user_agents)


@pytest.mark.parametrize("seconds", ["1500000000", "-1"])
def test_download_clamps_timeouts_from_environment(hub, monkeypatch, seconds):
    monkeypatch.setenv("HF_HUB_ETAG_TIMEOUT", seconds)
    monkeypatch.setenv("HF_HUB_DOWNLOAD_TIMEOUT", seconds)
    hub.files = {"tokenizer.json": b"{}"}
    # After a connection error the hub's client closes its session, as this does, and creates another.
    close_session_code = """
download_model("other/model", None, include_code=False, progress=print)
import huggingface_hub
huggingface_hub.close_session()
"""
    process = download_in_subprocess(close_session_code)
    assert (process.returncode, process.stderr) == (0, "")


def test_download_error_names_invalid_variable_and_not_network(hub, monkeypatch):
    monkeypatch.setenv("HF_HUB_ETAG_TIMEOUT", "1.5")
    assert "'1.5'. Check the HF_* environment variables" in download_in_subprocess().stderr


def test_download_progress_appears_in_status_and_notice(index_location, hub, tmp_path, monkeypatch):
    write_files(tmp_path, {"blocked/torch.py": "import threading\nthreading.Event().wait()"})  # Loading never ends.
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "blocked"))
    with Collection.open(index_location, model="some/model") as collection:
        collection.add(NOTES)
        megabytes = wait_until(lambda: collection.status().worker.downloaded_megabytes)
        assert 10 <= megabytes <= sum(map(len, hub.files.values())) / 1e6
        assert f"{megabytes} MB downloaded" in collection.search("heart").notice
