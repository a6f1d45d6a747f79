"""Registration of the server with MCP clients."""
