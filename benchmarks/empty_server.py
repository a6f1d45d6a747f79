"""The lower bound for a tool call: the SDK's standard server, with an async tool that returns a prepared reply."""

from mcp import types
from mcp.server import MCPServer

server = MCPServer("empty")
prepared_reply = types.CallToolResult(content=[])


@server.tool()
async def get_reply(query: str) -> types.CallToolResult:
    return prepared_reply


@server.tool()
async def set_reply(result: dict) -> None:
    global prepared_reply
    prepared_reply = types.CallToolResult.model_validate(result)


if __name__ == "__main__":
    server.run()
