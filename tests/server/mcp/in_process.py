"""A real MCP client for a server that runs in the test process."""

from contextlib import asynccontextmanager

from mcp import Client

from lexpand.index import Index
from lexpand_indexer.discovery.roots import Roots
from lexpand_server.mcp.app import build_server
from lexpand_server.mcp.config import ServerConfig
from lexpand_server.mcp.state import ServerState


@asynccontextmanager
async def connect_in_process(index_location, *root_directories, model=None):
    config = ServerConfig(watches_files=False, model=model)
    with ServerState(Index(index_location), Roots(root_directories), config) as state:
        async with Client(build_server(state)) as client:
            yield client


def measure_json_bytes(message):
    """Return the size of an MCP result on the wire."""
    return len(message.model_dump_json(by_alias=True, exclude_none=True).encode())
