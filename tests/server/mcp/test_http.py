"""The streamable HTTP transport, on a loopback port."""

import os
import subprocess
from contextlib import contextmanager
from pathlib import Path

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from tests.support.backends import ON_EVERY_BACKEND
from tests.support.corpus import NOTES
from tests.support.files import write_files
from tests.support.mcp_client import call_tool, call_tool_expecting_error
from tests.support.processes import LEXPAND_COMMAND, list_worker_processes

pytestmark = pytest.mark.anyio

PING_REQUEST = {"jsonrpc": "2.0", "id": 1, "method": "ping"}


@contextmanager
def start_http_server(*options, **environment):
    """Start a server on a free port, and yield its URL."""
    command = [*LEXPAND_COMMAND, "serve", "--http", "0", *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, env=os.environ | environment, encoding="utf-8") as server:
        try:
            yield server.stderr.readline().split()[-1]
        finally:
            server.terminate()


@ON_EVERY_BACKEND
async def test_every_tool_works_over_http(index_location, model_name, root_directory):
    write_files(root_directory, {"a.md": "# Rivers\n\nThe stream."})
    options = ["--index", index_location, "--model", model_name, "--root", root_directory]
    with start_http_server(*options, LEXPAND_TOKEN="secret") as url:
        assert url.startswith("http://127.0.0.1:")
        async with (
            httpx2.AsyncClient(headers={"Authorization": "Bearer secret"}, timeout=60) as http_client,
            Client(streamable_http_client(url, http_client=http_client)) as client,
        ):
            result = await call_tool(client, "index_documents", documents=NOTES, paths=["."], wait_seconds=40)
            assert result["pending"] == 0
            top_hit = (await call_tool(client, "search", query="cardiac", where={"team": "medical"}))["hits"][0]
            explanation = await call_tool(client, "explain_match", query="cardiac", id=top_hit["id"])
            assert explanation["splade"]["terms"][0]["source"] == "heart"
            assert (await call_tool(client, "get_document", id="a.md"))["title"] == "Rivers"
            result = await call_tool(client, "delete_documents", ids=[top_hit["document"]], paths=["a.md"])
            assert result["removed"] == 2
            assert (await call_tool(client, "index_status"))["documents"] == 5


def test_access_control_checks_token_host_and_origin_except_for_health(index_location):
    valid_headers = {"Authorization": "bearer secret", "Accept": "application/json, text/event-stream"}
    expected_statuses = [
        ({}, 200),
        ({"Authorization": ""}, 401),
        ({"Authorization": "Bearer secre"}, 401),
        ({"Authorization": "Basic secret"}, 401),
        ({"Authorization": "Bearer é".encode()}, 401),
        ({"Host": "search.example:8000"}, 200),
        ({"Host": "192.0.2.1:8000"}, 200),
        ({"Host": "other.example"}, 421),
        ({"Host": "["}, 421),
        ({"Origin": "http://localhost:5173"}, 200),
        ({"Origin": "http://192.0.2.1"}, 403),
        ({"Origin": "null"}, 403),
    ]
    with start_http_server("--index", index_location, "--allow-host", "Search.example", LEXPAND_TOKEN="secret") as url:
        actual_statuses = [
            (headers, httpx2.post(url, json=PING_REQUEST, headers=valid_headers | headers).status_code)
            for headers, _ in expected_statuses
        ]
        assert actual_statuses == expected_statuses
        assert httpx2.get(url.replace("/mcp", "/health")).json() == {"status": "ok"}


async def test_http_server_has_no_default_root_and_accepts_large_request(index_location):
    write_files(Path.cwd(), {"a.md": "river"})
    with start_http_server("--index", index_location, "--no-worker", CLAUDE_PROJECT_DIR=str(Path.cwd())) as url:
        async with Client(url) as client:
            assert "--root" in await call_tool_expecting_error(client, "index_documents", paths=[str(Path.cwd())])
            assert (await call_tool(client, "index_status"))["documents"] == 0
            assert (await client.list_resources()).resources == (await client.list_prompts()).prompts == []
            large_documents = [{"id": "a", "text": "The river. " * 500_000}]
            result = await call_tool(client, "index_documents", documents=large_documents, wait_seconds=0)
            assert result["added"] == 1
            assert list_worker_processes(index_location) == []
