"""The MCP server: its tools, the state behind them, and the stdio and HTTP transports."""
