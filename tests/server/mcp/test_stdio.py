"""The server as a subprocess on stdio: sessions through the SDK's client, and the lifetime of its worker."""

import json
import shlex
import subprocess
import sys

import anyio
import pytest

from tests.support.corpus import NOTES, generate_documents
from tests.support.files import POSIX_ONLY, create_startup_hook, write_files
from tests.support.mcp_client import call_tool, create_stdio_client
from tests.support.processes import LEXPAND_COMMAND, has_exited, list_worker_processes, wait_until

pytestmark = pytest.mark.anyio

ON_EOF_AND_KILL = pytest.mark.parametrize(
    "stop_server", [lambda server: server.stdin.close(), subprocess.Popen.kill], ids=["eof", "kill"]
)


async def test_every_tool_works_over_stdio(index_location, model_name, root_directory):
    async with create_stdio_client("--index", index_location, "--root", root_directory) as client:
        progress_values = []

        async def record_progress(progress, total, message):
            progress_values.append(progress)

        arguments = {"documents": NOTES, "wait_seconds": 45}
        result = await client.call_tool("index_documents", arguments, progress_callback=record_progress)
        assert (result.structured_content["added"], result.structured_content["pending"]) == (6, 0)
        assert progress_values == sorted(set(progress_values)) != []

        top_hit = (await call_tool(client, "search", query="cardiac"))["hits"][0]
        assert top_hit["document"] == "health/heart"
        assert (await call_tool(client, "search", query="cardiac", mode="bm25"))["hits"] == []
        explanation = await call_tool(client, "explain_match", query="cardiac", id=top_hit["id"])
        (term,) = explanation["splade"]["terms"]
        assert (term["term"], term["kind"], term["source"]) == ("cardiac", "expansion", "heart")
        assert term["contribution"] == explanation["splade"]["score"]
        assert explanation["score"] == top_hit["score"]

        assert (await call_tool(client, "get_document", id=top_hit["id"]))["text"] == "heart attack"
        assert (await call_tool(client, "delete_documents", ids=[top_hit["document"]]))["removed"] == 1
        status = await call_tool(client, "index_status")
        assert (status["documents"], status["model"], status["worker"]["state"]) == (5, model_name, "idle")


@pytest.mark.parametrize("protocol_mode", ["auto", "legacy"])
async def test_search_of_encoded_index_needs_neither_torch_nor_hub(notes, tmp_path, protocol_mode):
    for package in ("torch", "transformers", "huggingface_hub"):
        write_files(tmp_path, {f"{package}.py": "raise ImportError('not installed')"})
    environment = {"PYTHONPATH": str(tmp_path), "HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path)}
    async with create_stdio_client("--index", notes.index.location, mode=protocol_mode, **environment) as client:
        result = await call_tool(client, "search", query="cardiac dough")
    assert {hit["document"] for hit in result["hits"][:2]} == {"health/heart", "kitchen/bread.md"}
    assert result["notice"] is None


async def test_two_servers_share_index_and_one_worker(index_location, model_name):
    options = ("--index", index_location, "--model", model_name)
    async with create_stdio_client(*options) as first, create_stdio_client(*options) as second:
        await call_tool(first, "index_documents", documents=NOTES[:3], wait_seconds=0)
        assert (await call_tool(second, "search", query="heart"))["hits"][0]["document"] == "health/heart"
        assert (await call_tool(second, "index_documents", documents=NOTES[3:], wait_seconds=40))["added"] == 3
        assert (await call_tool(first, "search", query="dough"))["hits"][0]["document"] == "kitchen/bread.md"
        wait_until(lambda: len(list_worker_processes(index_location)) == 1)


async def test_large_request_and_concurrent_large_responses_arrive_intact(index_location, tmp_path):
    documents = [{"id": str(number), "text": "река river 字 " * 150} for number in range(300)]
    async with (
        create_stdio_client("--index", index_location, "--model", tmp_path / "none") as client,
        anyio.create_task_group() as task_group,
    ):
        assert (await call_tool(client, "index_documents", documents=documents, wait_seconds=0))["added"] == 300

        async def check_search():
            assert len((await call_tool(client, "search", query="река", limit=100))["hits"]) == 100

        for _ in range(10):
            task_group.start_soon(check_search)


async def test_server_and_command_line_open_same_default_index(tmp_path):
    project = tmp_path / "project"
    (project / ".git").mkdir(parents=True)
    write_files(project, {"docs/a.md": "river"})
    subprocess.run([*LEXPAND_COMMAND, "index", ".", "--no-wait"], cwd=project / "docs", check=True, capture_output=True)
    async with create_stdio_client("--model", tmp_path / "none", cwd="/", CLAUDE_PROJECT_DIR=str(project)) as client:
        assert (await call_tool(client, "search", query="river"))["hits"][0]["document"] == "docs/a.md"
        assert (await call_tool(client, "index_documents", paths=["."], wait_seconds=0))["unchanged"] == 1


@ON_EOF_AND_KILL
def test_worker_exits_with_server(collection, index_location, stop_server):
    collection.add(generate_documents(3000))
    command = [*LEXPAND_COMMAND, "serve", "--index", index_location]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        server.stdin.write(json.dumps({"jsonrpc": "2.0", "id": 1, "method": "ping"}).encode() + b"\n")
        server.stdin.flush()
        assert json.loads(server.stdout.readline())["id"] == 1
        (worker,) = wait_until(lambda: list_worker_processes(index_location))
        stop_server(server)
        assert server.stdout.read() == b""

    wait_until(lambda: has_exited(worker), 30)
    assert collection.status().pending > 0


# On Windows, importing torch or SciPy waits for any pending read of stdin. In this test the import never returns
# either, and a marker file records whether the worker's read blocks.
RECORD_STDIN_READS = """
if "lexpand_indexer" in sys.orig_argv:
    def read(descriptor, size, read=os.read):
        if descriptor == 0:
            open("blocking" if os.get_blocking(0) else "non-blocking", "w").close()
        return read(descriptor, size)
    os.read = read
else:
    sys.executable = os.path.abspath("launcher")
"""


@POSIX_ONLY
@ON_EOF_AND_KILL
def test_worker_started_by_launcher_exits_without_blocking_on_stdin(
    collection, index_location, tmp_path, monkeypatch, stop_server
):
    collection.add(NOTES)
    write_files(tmp_path, {"launcher": f'#!/bin/sh\n{shlex.quote(sys.executable)} "$@"\nexit $?\n'})
    write_files(tmp_path, {"site/torch.py": "import threading\nthreading.Event().wait()"})
    (tmp_path / "launcher").chmod(0o700)
    monkeypatch.setenv("PYTHONPATH", create_startup_hook(tmp_path, RECORD_STDIN_READS))
    command = [*LEXPAND_COMMAND, "serve", "--index", index_location, "--no-sync"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, cwd=tmp_path) as server:
        markers = wait_until(lambda: [file.name for file in tmp_path.glob("*blocking")])
        launcher, worker = list_worker_processes(index_location)
        stop_server(server)
    assert markers == ["non-blocking"]
    assert wait_until(lambda: has_exited(launcher) and has_exited(worker), 30)
