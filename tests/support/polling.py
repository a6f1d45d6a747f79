"""Waiting for a server's search results to change."""

import anyio

from tests.support.mcp_client import call_tool


async def wait_for_hits(client, query, expected_ids, **arguments):
    """Search until the hits are from exactly `expected_ids`. The timeout only keeps a failing test from hanging."""
    with anyio.move_on_after(30):
        while True:
            result = await call_tool(client, "search", query=query, limit=100, **arguments)
            document_ids = {hit["document"] for hit in result["hits"]}
            if document_ids == expected_ids:
                break
            await anyio.sleep(0.02)
    assert document_ids == expected_ids
    return result
