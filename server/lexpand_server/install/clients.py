"""The supported MCP clients, and the location of each one's configuration. To add a client, add it to `CLIENTS`."""

import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

lazy from platformdirs import user_config_path, user_data_path


class Client(NamedTuple):
    """An MCP client's configuration format.

    Attributes:
        find_config_file: Returns the configuration file for a project directory. The file need not exist.
        servers_key: The top-level key of the table of servers.
        extra_fields: The fields that a server's entry needs besides `command` and `args`.
    """

    find_config_file: Callable[[Path], Path]
    servers_key: str = "mcpServers"
    extra_fields: Mapping[str, str] = frozendict()


def _find_claude_desktop_config(_project: Path) -> Path:
    relative_path = Path("Claude", "claude_desktop_config.json")
    if sys.platform == "darwin":  # The app ignores XDG_CONFIG_HOME, which platformdirs follows.
        return Path.home() / "Library/Application Support" / relative_path
    # The MSIX build on Windows reads its package's private copy of AppData first, then the real one. Creating a
    # private file would hide the servers in a real one.
    packages = sorted(user_data_path().glob("Packages/Claude_*")) if sys.platform == "win32" else []
    candidates = [package / "LocalCache/Roaming" / relative_path for package in packages]
    candidates.append(user_config_path(roaming=True) / relative_path)
    return next(filter(Path.exists, candidates), candidates[0])


_STDIO_TYPE = frozendict(type="stdio")
CLIENTS = frozendict(
    {
        "claude-code": Client(lambda project: project / ".mcp.json", extra_fields=_STDIO_TYPE),
        "claude-desktop": Client(_find_claude_desktop_config),
        "cursor": Client(lambda project: project / ".cursor/mcp.json", extra_fields=_STDIO_TYPE),
        "vscode": Client(lambda project: project / ".vscode/mcp.json", "servers", _STDIO_TYPE),
        "codex": Client(lambda project: project / ".codex/config.toml", "mcp_servers"),
        "gemini": Client(lambda project: project / ".gemini/settings.json"),
    }
)
