"""A server on a Qdrant index: read-only mode, outages and blocking reads."""

from pathlib import Path

import anyio
import pytest
from mcp import MCPError

from tests.support.backends import ON_QDRANT
from tests.support.corpus import NOTES
from tests.support.fake_qdrant import QUERY_ROUTE, UPDATE_ROUTE, Fault
from tests.support.files import write_files
from tests.support.mcp_client import call_tool, call_tool_expecting_error, create_stdio_client

pytestmark = [pytest.mark.anyio, ON_QDRANT]


@pytest.fixture(autouse=True)
def add_file_to_working_directory():
    """The tests' document counts show that a server does not send this file to Qdrant."""
    write_files(Path.cwd(), {"a.md": "river"})


async def test_read_only_server_sends_no_writes(notes, qdrant_server, index_location):
    notes.add([{"id": "pending", "text": "stone"}])
    qdrant_server.requests.clear()
    async with create_stdio_client("--index", index_location, "--read-only", "--model", "another") as client:
        assert all(tool.annotations.read_only_hint for tool in (await client.list_tools()).tools)
        with pytest.raises(MCPError, match="no tool 'delete_documents'"):
            await client.call_tool("delete_documents", {"ids": ["pending"]})
        assert (await call_tool(client, "search", query="cardiac"))["hits"][0]["document"] == "health/heart"
        assert (await call_tool(client, "index_status"))["documents"] == 7
    assert not [route for route in qdrant_server.list_routes() if route.startswith(("PUT", UPDATE_ROUTE))]


async def test_server_starts_during_outage_and_hung_search_blocks_no_other_call(qdrant_server, index_location):
    qdrant_server.select_fault = lambda route, body: 401
    async with create_stdio_client("--index", index_location, "--no-worker", QDRANT_API_KEY="secret") as client:
        message = await call_tool_expecting_error(client, "search", query="river")
        assert "401" in message
        assert "secret" not in message
        qdrant_server.select_fault = lambda route, body: Fault.HANG if route == QUERY_ROUTE else None
        await call_tool(client, "index_documents", documents=NOTES, wait_seconds=0)
        async with anyio.create_task_group() as task_group:
            task_group.start_soon(client.call_tool, "search", {"query": "river"})
            await anyio.sleep(0.5)
            with anyio.fail_after(10):  # The search hangs for longer than this.
                assert (await call_tool(client, "index_status"))["documents"] == 6
            task_group.cancel_scope.cancel()
