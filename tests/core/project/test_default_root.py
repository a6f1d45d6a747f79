"""The root and the index that a server or a command selects from its working directory."""

import os
import subprocess
from pathlib import Path

import anyio
import pytest

from tests.support.files import write_files
from tests.support.mcp_client import call_tool, call_tool_expecting_error, create_stdio_client
from tests.support.polling import wait_for_hits
from tests.support.processes import LEXPAND_COMMAND

pytestmark = pytest.mark.anyio


async def test_subdirectory_and_its_repository_get_separate_indexes(root_directory, tmp_path):
    write_files(root_directory, {".git/HEAD": "", "README.md": "river", "pkg/README.md": "river"})
    ids_by_directory = {root_directory / "pkg": {"README.md"}, root_directory: {"README.md", "pkg/README.md"}}
    for directory, expected_ids in ids_by_directory.items():
        async with create_stdio_client("--model", tmp_path / "none", cwd=directory) as client:
            await wait_for_hits(client, "river", expected_ids)
            server_index = (await call_tool(client, "index_status"))["index"]
        assert server_index in (await anyio.run_process([*LEXPAND_COMMAND, "status"], cwd=directory)).stdout.decode()


async def test_root_is_client_project_or_working_directory(tmp_path):
    write_files(tmp_path, {"project/a.md": "river", "other/b.md": "river"})
    options = ("--model", tmp_path / "none")
    working_directory = tmp_path / "other"
    client_project = str(tmp_path / "project")
    async with create_stdio_client(*options, cwd=working_directory, CLAUDE_PROJECT_DIR=client_project) as client:
        await wait_for_hits(client, "river", {"a.md"})
        message = await call_tool_expecting_error(client, "index_documents", paths=[str(working_directory)])
        assert "outside the roots" in message
    async with create_stdio_client(*options, cwd=working_directory) as client:
        await wait_for_hits(client, "river", {"b.md"})


@pytest.mark.parametrize("is_in_home", [True, False])
async def test_home_directory_and_file_system_root_are_not_default_roots(root_directory, is_in_home):
    write_files(root_directory, {"a.md": "river"})
    async with create_stdio_client(cwd=root_directory if is_in_home else "/", HOME=str(root_directory)) as client:
        assert "--root" in await call_tool_expecting_error(client, "index_documents", paths=["."])
        assert (await call_tool(client, "index_status"))["documents"] == 0


def test_default_index_is_same_with_empty_environment():
    pwd = pytest.importorskip("pwd")
    shell_environment = {"HOME": pwd.getpwuid(os.getuid()).pw_dir, "PATH": os.environ["PATH"]}
    command = [*LEXPAND_COMMAND, "status"]
    message = subprocess.run(command, env={}, capture_output=True).stderr
    assert message == subprocess.run(command, env=shell_environment, capture_output=True).stderr
    assert Path.cwd().name.encode() in message
