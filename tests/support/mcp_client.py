"""A real MCP client for a server subprocess."""

import os

from mcp import Client, StdioServerParameters

from tests.support.processes import LEXPAND_COMMAND


def create_stdio_client(*options, cwd=None, mode="auto", **environment):
    command, *arguments = [*LEXPAND_COMMAND, "serve", *map(str, options)]
    server = StdioServerParameters(command=command, args=arguments, env={**os.environ, **environment}, cwd=cwd)
    return Client(server, mode=mode)


async def call_tool(client, tool, **arguments):
    """Return the structured content of a call that must succeed."""
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content[0].text
    return result.structured_content


async def call_tool_expecting_error(client, tool, **arguments):
    """Return the message of a call that must fail."""
    result = await client.call_tool(tool, arguments)
    assert result.is_error, result.structured_content
    return result.content[0].text
