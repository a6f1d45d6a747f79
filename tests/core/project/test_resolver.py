"""Which default index a project gets after a move, a copy, a restore or a replacement."""

import json
import os
import shutil
from pathlib import Path

import pytest

from lexpand import Collection
from lexpand.utils.data_directory import get_data_subdirectory
from lexpand.utils.directory_identity import DirectoryIdentity
from lexpand_server.cli.main import main
from tests.support.files import POSIX_ONLY, write_files
from tests.support.mcp_client import call_tool, call_tool_expecting_error, create_stdio_client

FILES = {f"docs/{name}.md": f"river {name}" for name in ("a", "b", "c", "d", "private")}
INDEXED_IDS = {"inline", *FILES.keys() - {"docs/private.md"}}


@pytest.fixture
def run_cli_in(capsys, monkeypatch):
    """Run a command with --json in `directory`, and return its result or its error message."""

    def run_command(directory, *arguments):
        with monkeypatch.context() as patch:
            patch.chdir(directory)
            main([*map(str, arguments), "--json"])
        output = capsys.readouterr()
        return json.loads(output.out) if output.out else output.err

    return run_command


@pytest.fixture
def project(tmp_path, run_cli_in):
    """An indexed project with an inline document, and a file that was deleted from the index."""
    directory = tmp_path / "project"
    write_files(directory, FILES)
    run_cli_in(directory, "index", ".", "--no-wait")
    run_cli_in(directory, "delete", "docs/private.md")
    with Collection.open(run_cli_in(directory, "status")["index"], start_worker=False) as collection:
        collection.add([{"id": "inline", "text": "river"}])
    return directory


def search_ids(run_cli_in, directory, *options):
    return {hit["document"] for hit in run_cli_in(directory, "search", "river", "--limit", 20, *options)["hits"]}


def move_to_another_disk(source, target):
    """Simulate `mv` across file systems: the files get new inodes, and keep their modification times."""
    shutil.copytree(source, target)
    shutil.rmtree(source)


def remove_record(run_cli_in, project):
    """Convert the index to the form in which a release without project records stored it."""
    location = Path(run_cli_in(project, "status")["index"])
    assert location == get_data_subdirectory(project.name, bytes(project))
    (location / "project.json").unlink()
    with Collection.open(location, start_worker=False) as collection:
        collection.store.set_directory_identity(str(project), f"{project.stat().st_dev} {project.stat().st_ino}")


@pytest.mark.parametrize("has_record", [True, False])
@pytest.mark.parametrize("move", [os.rename, move_to_another_disk])
def test_index_follows_moved_project(project, run_cli_in, tmp_path, move, has_record):
    if not has_record:
        remove_record(run_cli_in, project)
    moved_project = tmp_path / "renamed"
    move(project, moved_project)
    assert search_ids(run_cli_in, moved_project) == INDEXED_IDS
    assert search_ids(run_cli_in, moved_project, "--path", moved_project / "docs/a.md") == {"docs/a.md"}
    (moved_project / "docs/d.md").unlink()
    result = run_cli_in(moved_project, "index", ".", "--no-wait")
    assert (result["added"], result["updated"], result["unchanged"], result["removed"]) == (0, 0, 3, 1)
    assert search_ids(run_cli_in, moved_project) == INDEXED_IDS - {"docs/d.md"}
    assert list(moved_project.iterdir()) == [moved_project / "docs"]


def test_index_follows_renamed_project_whose_files_all_changed(project, run_cli_in, tmp_path):
    if not DirectoryIdentity.read(project).birth_time_ns:
        pytest.skip("the file system records no birth times")
    shutil.rmtree(project / "docs")
    assert "inline" in search_ids(run_cli_in, project.rename(tmp_path / "renamed"))


@POSIX_ONLY
def test_index_follows_project_that_leaves_symbolic_link_behind(project, run_cli_in, tmp_path):
    if not DirectoryIdentity.read(project).birth_time_ns:
        pytest.skip("the file system records no birth times")
    moved_project = project.rename(tmp_path / "renamed")
    project.symlink_to(moved_project)
    write_files(tmp_path, {"unrelated/a.md": "river"})
    assert "there is no collection" in run_cli_in(tmp_path / "unrelated", "search", "river")
    assert search_ids(run_cli_in, moved_project) == INDEXED_IDS


@pytest.mark.anyio
async def test_server_keeps_vectors_and_deletions_after_move(project, run_cli_in, tmp_path):
    async with create_stdio_client(cwd=project) as client:
        while (await call_tool(client, "index_documents", paths=["."]))["pending"]:
            pass
    async with create_stdio_client("--no-worker", cwd=project.rename(tmp_path / "renamed")) as client:
        result = await call_tool(client, "index_documents", paths=["."], wait_seconds=0)
        assert (result["added"], result["unchanged"], result["pending"]) == (0, 4, 0)
        hits = (await call_tool(client, "search", query="river", mode="splade", limit=20))["hits"]
    assert {hit["document"] for hit in hits} == INDEXED_IDS


@pytest.mark.parametrize("has_record", [True, False])
def test_copy_of_project_gets_separate_index(project, run_cli_in, tmp_path, has_record):
    if not has_record:
        remove_record(run_cli_in, project)
    copied_project = shutil.copytree(project, tmp_path / "duplicate")
    run_cli_in(copied_project, "index", ".", "--no-wait")
    assert search_ids(run_cli_in, copied_project) == FILES.keys()
    assert search_ids(run_cli_in, project) == INDEXED_IDS


@pytest.mark.parametrize("has_record", [True, False])
def test_new_project_at_same_path_inherits_nothing(project, run_cli_in, has_record):
    if not DirectoryIdentity.read(project).birth_time_ns:
        pytest.skip("the file system records no birth times")
    old_index = run_cli_in(project, "status")["index"]
    if not has_record:
        remove_record(run_cli_in, project)
        os.utime(Path(old_index, "default/collection.db"), (0, 0))  # File times are too coarse to order these steps.
    shutil.rmtree(project)
    write_files(project, {"docs/a.md": "river a"})
    assert "there is no collection" in run_cli_in(project, "search", "river")
    run_cli_in(project, "index", ".", "--no-wait")
    assert search_ids(run_cli_in, project) == {"docs/a.md"}
    assert old_index in run_cli_in(project, "status")["notice"]
    assert search_ids(run_cli_in, project, "--index", old_index) == INDEXED_IDS


def test_moved_project_and_its_successor_keep_separate_indexes(project, run_cli_in, tmp_path):
    moved_project = project.rename(tmp_path / "archive")
    write_files(project, {"new.md": "river"})
    run_cli_in(project, "index", ".", "--no-wait")
    assert search_ids(run_cli_in, moved_project) == INDEXED_IDS
    assert search_ids(run_cli_in, project) == {"new.md"}
    assert "earlier directory" not in run_cli_in(project, "status")["notice"]


@pytest.mark.parametrize("has_record", [True, False])
def test_project_restored_from_backup_keeps_its_index(project, run_cli_in, tmp_path, has_record):
    if not has_record:
        remove_record(run_cli_in, project)
    move_to_another_disk(project, tmp_path / "backup")
    shutil.copytree(tmp_path / "backup", project)
    assert "there is no collection" in run_cli_in(tmp_path / "backup", "status")
    assert search_ids(run_cli_in, project) == INDEXED_IDS


def test_index_without_record_or_files_is_found_by_path(root_directory, monkeypatch):
    location = get_data_subdirectory(root_directory.name, bytes(root_directory))
    with Collection.open(location, start_worker=False) as collection:
        collection.add([{"id": "inline", "text": "river"}])
    monkeypatch.chdir(root_directory)
    with Collection.open(create=False, start_worker=False) as collection:
        assert collection.get("inline").text == "river"


def test_copy_does_not_take_index_of_renamed_project(project, run_cli_in, tmp_path):
    copied_project = shutil.copytree(project, tmp_path / "duplicate")
    renamed_project = project.rename(tmp_path / "renamed")
    assert "there is no collection" in run_cli_in(copied_project, "search", "river")
    assert search_ids(run_cli_in, renamed_project) == INDEXED_IDS


def test_projects_from_one_template_share_no_index(run_cli_in, tmp_path):
    template = tmp_path / "template"
    write_files(template, FILES)
    for file in template.rglob("*.md"):
        os.utime(file, (10**9, 10**9))
    first_project = shutil.copytree(template, tmp_path / "first")
    run_cli_in(first_project, "index", ".", "--no-wait")
    shutil.rmtree(first_project)
    second_project = shutil.copytree(template, tmp_path / "second")
    assert "there is no collection" in run_cli_in(second_project, "search", "river")


def test_index_without_record_follows_recorded_inode(tmp_path, run_cli_in, request):
    older_directory = tmp_path / "older"
    write_files(older_directory, {"other.md": "river"})
    project = request.getfixturevalue("project")
    remove_record(run_cli_in, project)
    write_files(project, dict.fromkeys(FILES, "edited"))
    renamed_project = project.rename(tmp_path / "renamed")
    assert "there is no collection" in run_cli_in(older_directory.rename(project), "search", "river")
    assert "inline" in search_ids(run_cli_in, renamed_project)


@pytest.mark.anyio
async def test_running_server_does_not_index_directory_that_replaces_its_project(project, run_cli_in, tmp_path):
    async with create_stdio_client("--no-worker", cwd=project) as client:
        await call_tool(client, "index_documents", paths=["."], wait_seconds=0)
        moved_project = project.rename(tmp_path / "moved")
        write_files(project, {"new.md": "river"})
        message = await call_tool_expecting_error(client, "index_documents", paths=["."], wait_seconds=0)
        assert "has replaced the project" in message
        assert search_ids(run_cli_in, moved_project) == INDEXED_IDS
        message = await call_tool_expecting_error(client, "index_documents", paths=["."], wait_seconds=0)
        assert "has moved to" in message
    assert search_ids(run_cli_in, moved_project) == INDEXED_IDS
    assert "there is no collection" in run_cli_in(project, "search", "river")


@pytest.mark.anyio
async def test_recreated_root_in_working_tree_keeps_its_index(root_directory, run_cli_in):
    write_files(root_directory, {".git/HEAD": "", "docs/a.md": "river"})
    async with create_stdio_client("--no-worker", cwd=root_directory / "docs") as client:
        await call_tool(client, "index_documents", documents=[{"id": "inline", "text": "river"}], wait_seconds=0)
    shutil.rmtree(root_directory / "docs")
    write_files(root_directory, {"docs/b.md": "stone"})
    assert "inline" in search_ids(run_cli_in, root_directory / "docs")
    assert "there is no collection" in run_cli_in(root_directory, "search", "river")


@pytest.mark.parametrize("first_directory", [".", "a"])
def test_named_directory_that_moves_under_fixed_index_leaves_no_stale_documents(
    root_directory, index_location, run_cli_in, first_directory
):
    write_files(root_directory / "a", {"kept.md": "river", "removed.md": "river", "private.md": "river"})
    run_cli_in(root_directory / first_directory, "index", root_directory / "a", "--no-wait", "--index", index_location)
    run_cli_in(root_directory, "delete", "--path", "a/private.md", "--index", index_location)
    (root_directory / "a").rename(root_directory / "b")
    (root_directory / "b/removed.md").unlink()
    run_cli_in(root_directory, "index", "b", "--no-wait", "--index", index_location)
    assert search_ids(run_cli_in, root_directory, "--index", index_location) == {"b/kept.md"}


def test_root_that_moves_under_another_root_keeps_its_ids(root_directory, tmp_path, index_location, run_cli_in):
    first_root = tmp_path / "outside"
    write_files(first_root, {"kept.md": "river", "removed.md": "river"})
    run_cli_in(first_root, "index", ".", "--no-wait", "--index", index_location)
    (first_root.rename(root_directory / "b") / "removed.md").unlink()
    run_cli_in(root_directory, "index", "b", "--no-wait", "--index", index_location)
    assert search_ids(run_cli_in, root_directory, "--index", index_location) == {"kept.md"}
