"""A server that watches its root. The model is missing, so only BM25 finds passages."""

import json
import os
import shutil
import subprocess
from functools import partial

import anyio
import psutil
import pytest

from tests.support.files import write_files
from tests.support.mcp_client import call_tool, create_stdio_client
from tests.support.polling import wait_for_hits
from tests.support.processes import LEXPAND_COMMAND, has_exited, wait_until

pytestmark = pytest.mark.anyio


@pytest.fixture
def create_client(index_location, root_directory, tmp_path):
    options = ("--index", index_location, "--model", tmp_path / "none", "--root", root_directory)
    return partial(create_stdio_client, *options)


async def test_server_syncs_file_and_directory_events(create_client, root_directory):
    write_files(root_directory, {"a.md": "river", "b.md": "river", "docs/c.md": "river"})
    async with create_client() as client:
        await wait_for_hits(client, "river", {"a.md", "b.md", "docs/c.md"})
        await anyio.sleep(1)  # Before the watches are active, a full sync would find these changes instead.
        write_files(root_directory, {"a.md.tmp": "stone"})
        (root_directory / "a.md.tmp").replace(root_directory / "a.md")
        (root_directory / "b.md").unlink()
        (root_directory / "docs/c.md").rename(root_directory / "docs/d.md")
        await wait_for_hits(client, "river", {"docs/d.md"})
        await wait_for_hits(client, "stone", {"a.md"})

        (root_directory / "docs").rename(root_directory / "moved")
        write_files(root_directory, {"new/deep/e.py": "river", "node_modules/f.js": "river"})
        await wait_for_hits(client, "river", {"moved/d.md", "new/deep/e.py"})
        await anyio.sleep(1)
        shutil.rmtree(root_directory / "new")
        write_files(root_directory, {"new/deep/e.py": "cloud", os.fsdecode(b"\xff.md"): "river"})
        await wait_for_hits(client, "cloud", {"new/deep/e.py"})
        await anyio.sleep(1)
        write_files(root_directory, {"new/deep/e.py": "river", "moved/.gitignore": "d.md"})
        await wait_for_hits(client, "river", {"new/deep/e.py"})
        (root_directory / "moved/.gitignore").unlink()
        await wait_for_hits(client, "river", {"moved/d.md", "new/deep/e.py"})


async def test_server_syncs_offline_changes_at_start(create_client, root_directory):
    write_files(
        root_directory,
        {"a.md": "river", "b.md": "river", "c.md": "river", ".gitignore": "local/", "local/d.md": "river"},
    )
    async with create_client() as client:
        await call_tool(client, "index_documents", paths=["local"], collection="other", wait_seconds=0)
        await call_tool(client, "index_documents", documents=[{"id": "inline", "text": "river"}], wait_seconds=0)
        write_files(root_directory, {"local/e.md": "river"})
        await wait_for_hits(client, "river", {"local/d.md", "local/e.md"}, collection="other")
        await wait_for_hits(client, "river", {"a.md", "b.md", "c.md", "inline"})
    write_files(root_directory, {"a.md": "stone", "local/d.md": "stone"})
    (root_directory / "b.md").unlink()
    (root_directory / "c.md").rename(root_directory / "f.md")
    async with create_client() as client:
        await wait_for_hits(client, "river", {"f.md", "inline"})
        await wait_for_hits(client, "river", {"local/e.md"}, collection="other")


async def test_server_syncs_root_that_is_mounted_again(create_client, root_directory):
    write_files(root_directory, {"a.md": "river"})
    async with create_client() as client:
        await wait_for_hits(client, "river", {"a.md"})
    disk = root_directory.rename(root_directory.with_name("disk"))
    async with create_client() as client:
        with anyio.fail_after(30):
            while "not mounted" not in (await wait_for_hits(client, "river", {"a.md"}))["notice"]:
                await anyio.sleep(0.02)
        write_files(disk, {"b.md": "river"})
        disk.rename(root_directory)
        assert "not mounted" not in (await wait_for_hits(client, "river", {"a.md", "b.md"}))["notice"]


async def test_server_syncs_recreated_root_once_it_is_not_empty(create_client, root_directory):
    write_files(root_directory, {"a.md": "river"})
    async with create_client() as client:
        await wait_for_hits(client, "river", {"a.md"})
        root_directory.rename(root_directory.with_name("old"))
        root_directory.mkdir()
        await anyio.sleep(2)
        await wait_for_hits(client, "river", {"a.md"})
        write_files(root_directory, {"b.md": "river"})
        await wait_for_hits(client, "river", {"b.md"})


async def test_server_polls_for_changes_without_events(create_client, root_directory, index_location):
    write_files(root_directory, {".git/info/exclude": "local", "a.md": "river", "b.md": "river", "local/c.md": "river"})
    async with create_client() as client:
        await wait_for_hits(client, "river", {"a.md", "b.md"})
        await anyio.sleep(1)
        write_files(root_directory, {".git/info/exclude": "local\nb.md"})
        await wait_for_hits(client, "river", {"a.md"})
        await anyio.run_process(
            [*LEXPAND_COMMAND, "index", "local", "--index", index_location, "--no-wait"], cwd=root_directory
        )
        await anyio.sleep(2)
        write_files(root_directory, {"local/d.md": "river"})
        await call_tool(client, "index_documents", documents=[{"id": "a.md", "text": "stone"}], wait_seconds=0)
        await wait_for_hits(client, "river", {"root/a.md", "local/c.md", "local/d.md"})


async def test_two_servers_watch_one_root(create_client, root_directory):
    write_files(root_directory, {f"{number}.md": "river" for number in range(50)})
    async with create_client() as first, create_client() as second:
        write_files(root_directory, {"new.md": "stone"})
        for client in (first, second):
            await wait_for_hits(client, "stone", {"new.md"})
            assert (await call_tool(client, "index_status"))["documents"] == 51


async def test_server_syncs_thousands_of_files_in_one_call_and_in_one_burst(create_client, root_directory):
    write_files(root_directory, {f"{number % 50}/{number}.txt": f"river word{number}" for number in range(5000)})
    async with create_client("--no-sync") as client:
        assert (await call_tool(client, "index_status"))["documents"] == 0
        assert (await call_tool(client, "index_documents", paths=["."], wait_seconds=0))["added"] == 5000
    async with create_client() as client:
        await anyio.sleep(1)
        for number in range(1, 5000):
            (root_directory / f"{number % 50}/{number}.txt").unlink()
        await wait_for_hits(client, "river", {"0/0.txt"})


async def test_server_reports_skips_and_shortens_snippet_of_long_line(create_client, root_directory):
    write_files(
        root_directory, {".gitignore": "a.md", "a.md": "river", "b.png": b"\0", "c.txt": "word " * 200_000 + "river"}
    )
    async with create_client() as client:
        (hit,) = (await wait_for_hits(client, "river", {"c.txt"}))["hits"]
        assert hit["location"] == "line 1"
        assert hit["snippet"].endswith("river")
        assert len(hit["snippet"]) < 310
        status_text = (await client.call_tool("index_status", {})).content[0].text
    assert "Skipped a.md: is ignored by git" in status_text
    assert "Skipped b.png: is binary" in status_text


def has_parser_and_worker(server_pid, index_location):
    command_lines = filter(None, (child.cmdline() for child in psutil.Process(server_pid).children()))
    last_arguments = {command_line[-1] for command_line in command_lines}
    return {"lexpand_indexer.ingest.parser_process", str(index_location)} <= last_arguments


def test_closing_stdin_during_sync_stops_every_process_and_leaves_stdout_clean(
    index_location, root_directory, model_name, tmp_path
):
    write_files(root_directory, {f"{number}.py": f"def f{number}():\n    pass\n" * 3000 for number in range(200)})
    # Simulates libraries that print when they are imported.
    audit_hook = "lambda event, args: event == 'import' and args[0] in names and print('Welcome', flush=True)"
    startup_code = f"import sys; names = 'numpy', 'mcp', 'filelock', 'tree_sitter'; sys.addaudithook({audit_hook})"
    write_files(tmp_path, {"lib/sitecustomize.py": startup_code})
    command = [*LEXPAND_COMMAND, "serve", "--index", index_location, "--root", root_directory, "--model", model_name]
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "lib")}
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment) as server:
        server.stdin.write(json.dumps({"jsonrpc": "2.0", "id": 1, "method": "ping"}).encode() + b"\n")
        server.stdin.flush()
        assert json.loads(server.stdout.readline())["id"] == 1
        wait_until(lambda: has_parser_and_worker(server.pid, index_location))
        child_processes = psutil.Process(server.pid).children()
        server.stdin.close()
        assert server.stdout.read() == b""
    assert server.returncode == 0
    assert all(map(has_exited, child_processes))
