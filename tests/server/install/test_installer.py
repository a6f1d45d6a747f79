"""`lexpand install`."""

import json
import tomllib
from pathlib import Path
from types import SimpleNamespace

import pytest
from mcp import Client, StdioServerParameters

from lexpand_server.cli.main import main
from lexpand_server.install import clients
from tests.support.files import write_files
from tests.support.mcp_client import call_tool

pytestmark = pytest.mark.dense  # No model runs, and without the marker every entry would have --dense-model.

CLAUDE_CONFIG = "Claude/claude_desktop_config.json"
MSIX_PACKAGE = "data/Packages/Claude_pzs8sxrjxfjjc"
MSIX_CONFIG = f"{MSIX_PACKAGE}/LocalCache/Roaming/{CLAUDE_CONFIG}"


@pytest.fixture(autouse=True)
def enter_project_subdirectory(monkeypatch, root_directory, tmp_path):
    write_files(tmp_path, {"root/.git/HEAD": "", "root/docs/a.md": "river", "home/notes.md": "stone"})
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.chdir(root_directory / "docs")


@pytest.mark.anyio
@pytest.mark.parametrize(
    ("client_name", "config_path", "servers_key"),
    [
        ("claude-code", "root/.mcp.json", "mcpServers"),
        ("claude-desktop", f"config/{CLAUDE_CONFIG}", "mcpServers"),
        ("cursor", "root/.cursor/mcp.json", "mcpServers"),
        ("vscode", "root/.vscode/mcp.json", "servers"),
        ("codex", "root/.codex/config.toml", "mcp_servers"),
        ("gemini", "root/.gemini/settings.json", "mcpServers"),
    ],
)
async def test_installed_entry_starts_server_on_same_index_as_cli(
    client_name, config_path, servers_key, tmp_path, capsys
):
    assert main(["install", client_name, "--model", str(tmp_path / "missing-model")]) == 0
    parse_config = tomllib.loads if config_path.endswith(".toml") else json.loads
    entry = parse_config((tmp_path / config_path).read_text("utf-8"))[servers_key]["lexpand"]
    assert Path(entry["command"]).is_absolute()

    write_files(tmp_path, {"editor/LICENSE.md": "river"})
    environment = entry["env"] | {"PATH": "", "HOME": ""}
    server = StdioServerParameters(
        command=entry["command"], args=entry["args"], env=environment, cwd=tmp_path / "editor"
    )
    async with Client(server) as client:
        await call_tool(client, "index_documents", paths=["."], wait_seconds=0)
        assert (await call_tool(client, "index_status"))["documents"] == 1
    assert main(["search", "river"]) == 0
    assert "docs/a.md##1" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("platform", "existing_files", "expected_file"),
    [
        ("darwin", [f"config/{CLAUDE_CONFIG}"], f"home/Library/Application Support/{CLAUDE_CONFIG}"),
        ("win32", [], f"config/{CLAUDE_CONFIG}"),
        ("win32", [f"{MSIX_PACKAGE}/Settings/settings.dat"], MSIX_CONFIG),
        ("win32", [MSIX_CONFIG, f"config/{CLAUDE_CONFIG}"], MSIX_CONFIG),
        ("win32", [f"{MSIX_PACKAGE}/Settings/settings.dat", f"config/{CLAUDE_CONFIG}"], f"config/{CLAUDE_CONFIG}"),
    ],
)
def test_install_writes_file_that_claude_desktop_reads(tmp_path, monkeypatch, platform, existing_files, expected_file):
    """The directories `data` and `config` represent AppData/Local and AppData/Roaming."""
    monkeypatch.setattr(clients, "sys", SimpleNamespace(platform=platform))
    write_files(tmp_path, dict.fromkeys(existing_files, "{}"))
    assert main(["install", "claude-desktop"]) == 0
    modified_files = [file for file in tmp_path.rglob("claude_desktop_config.json") if b"lexpand" in file.read_bytes()]
    assert modified_files == [tmp_path / expected_file]


def test_install_creates_data_directory_before_msix_client_can(tmp_path):
    assert main(["install", "claude-desktop"]) == 0
    assert (tmp_path / "data/lexpand").is_dir()


def test_install_preserves_rest_of_jsonc_file_and_is_idempotent(root_directory, tmp_path):
    header = '// Café\r\n{\r\n\t"inputs": [1.50,],'
    other_server = '"other": {"url": "http://a//b"}, /* why */'
    old_entry = '"lexpand": {"command": "old", "env": {"TOKEN": "a" // why\r\n}}'
    write_files(tmp_path, {"dotfiles/mcp.json": f'\ufeff{header}\r\n\t"servers": {{ {other_server} {old_entry}}}}}'})
    target_file = tmp_path / "dotfiles/mcp.json"
    target_file.chmod(0o600)
    (root_directory / ".vscode").mkdir()
    (root_directory / ".vscode/mcp.json").symlink_to(target_file)

    assert main(["install", "vscode"]) == 0
    new_text = target_file.read_bytes().decode()
    for expected_part in (header, other_server, '"TOKEN": "a", // why', '"serve"'):
        assert expected_part in new_text
    assert '"old"' not in new_text
    assert target_file.stat().st_mode & 0o777 == 0o600

    assert main(["install", "vscode"]) == 0
    assert target_file.read_bytes().decode() == new_text


@pytest.mark.parametrize("servers", ['[mcp_servers.other]\ncommand = "a"', 'mcp_servers = {other = {command = "a"}}'])
def test_install_preserves_rest_of_toml_file(root_directory, servers):
    old_text = f'model = "m" # why\n{servers}\n\n[profiles.fast]\nmodel = "n"\n'
    write_files(root_directory, {".codex/config.toml": old_text})
    assert main(["install", "codex"]) == 0
    new_text = (root_directory / ".codex/config.toml").read_text("utf-8")
    config = tomllib.loads(new_text)
    assert config["mcp_servers"].pop("lexpand")["args"][-3:] == ["serve", "--root", str(root_directory)]
    assert config == {"model": "m", "mcp_servers": {"other": {"command": "a"}}, "profiles": {"fast": {"model": "n"}}}
    assert "# why" in new_text


@pytest.mark.parametrize("prefix", ["mcp_servers.", "[mcp_servers]\nlexpand.command = 'old'\n"])
def test_install_preserves_dotted_toml_keys_or_fails(root_directory, prefix):
    old_text = f'{prefix}other.command = "a"\nmodel = "m"\n'
    write_files(root_directory, {".codex/config.toml": old_text})
    exit_code = main(["install", "codex"])
    config = tomllib.loads((root_directory / ".codex/config.toml").read_text("utf-8"))
    assert ("args" in config["mcp_servers"].pop("lexpand", {})) == (exit_code == 0)
    expected = tomllib.loads(old_text)
    expected["mcp_servers"].pop("lexpand", None)
    assert config == expected


@pytest.mark.parametrize("content", [b'{"mcpServers": ', b"[]", b'{"mcpServers": 1}', "{}".encode("utf-16")])
def test_install_does_not_modify_malformed_file(root_directory, capsys, content):
    write_files(root_directory, {".mcp.json": content})
    assert main(["install", "claude-code"]) == 1
    assert "was not modified" in capsys.readouterr().err
    assert (root_directory / ".mcp.json").read_bytes() == content


def test_print_option_shows_absolute_paths_and_writes_nothing(root_directory, capsys):
    assert main(["install", "cursor", "--print", "--root", ".", "--index", "index"]) == 0
    arguments = json.loads(capsys.readouterr().out)["mcpServers"]["lexpand"]["args"]
    assert arguments[-4:] == ["--root", str(root_directory / "docs"), "--index", str(root_directory / "docs/index")]
    assert not (root_directory / ".cursor").exists()


def test_install_rejects_home_directory_as_default_root(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path / "home")
    assert main(["install", "claude-desktop"]) == 1
    assert "--root" in capsys.readouterr().err
