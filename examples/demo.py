"""An MCP client that starts Lexpand, indexes notes, finds one that shares no word with the query, and explains why."""

import os
import sys
import tempfile
from pathlib import Path

import anyio
from mcp import Client, StdioServerParameters

NOTES_DIRECTORY = Path(__file__).with_name("notes")
QUERY = "cardiac"


async def call_tool(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    if result.is_error:
        raise RuntimeError(result.content[0].text)
    return result


async def print_call(client, tool, **arguments):
    """Call a tool, print the call and its text result, and return its structured result."""
    result = await call_tool(client, tool, **arguments)
    argument_list = ", ".join(f"{name}={value!r}" for name, value in arguments.items())
    print(f"\n> {tool}({argument_list})\n{result.content[0].text}")
    return result.structured_content


async def wait_for_worker(client):
    """Print each new notice until every passage is encoded. Return the worker's error, if it fails."""
    last_notice = None
    while True:
        status = (await call_tool(client, "index_status")).structured_content
        if not status["pending"]:
            return None
        if status["worker"]["state"] == "failed":
            return status["worker"]["error"]
        if status["notice"] != last_notice:
            last_notice = status["notice"]
            print(last_notice, flush=True)
        await anyio.sleep(1)


async def run_demo():
    with tempfile.TemporaryDirectory() as index_directory:
        arguments = ["-m", "lexpand_server", "serve", "--root", str(NOTES_DIRECTORY), "--index", index_directory]
        server = StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))
        async with Client(server) as client:
            await print_call(client, "index_documents", paths=["."], wait_seconds=0)
            if error := await wait_for_worker(client):
                return error
            await print_call(client, "index_status")
            await print_call(client, "search", query=QUERY, mode="bm25")
            result = await print_call(client, "search", query=QUERY, limit=1)
            await print_call(client, "explain_match", query=QUERY, id=result["hits"][0]["id"])
    return None


if __name__ == "__main__":
    sys.stdout.reconfigure(encoding="utf-8")
    sys.exit(anyio.run(run_demo))
