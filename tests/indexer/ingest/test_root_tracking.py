"""Roots that are moved, unmounted or emptied while their index stays at a fixed location."""

import shutil
import subprocess

import pytest

from lexpand_indexer.ingest.deletion import delete_documents
from lexpand_indexer.ingest.root_tracking import ROOT_UNAVAILABLE
from tests.support.backends import ON_EVERY_BACKEND
from tests.support.files import write_files
from tests.support.models import encode_pending
from tests.support.results import get_document_ids, get_skip_reasons, list_indexed_files


@ON_EVERY_BACKEND
def test_renamed_root_keeps_documents_vectors_and_deletions(collection, index_paths, root_directory, tmp_path):
    write_files(root_directory, {"a.md": "river", "b.md": "stone", "docs/c.md": "cloud", "private.md": "music"})
    index_paths()
    delete_documents(collection, ["private.md"], [])
    encode_pending(collection)
    moved = root_directory.rename(tmp_path / "moved")
    assert collection.search("river", path=str(moved)).hits == []
    (moved / "b.md").unlink()
    result = index_paths(roots=[moved])
    assert (result.added, result.updated, result.unchanged, result.removed, result.pending) == (0, 0, 2, 1, 0)
    assert list_indexed_files(collection) == {"a.md", "docs/c.md"}
    assert get_document_ids(collection.search("river", mode="bm25", path=str(moved))) == ["a.md"]


def test_root_moved_to_another_disk_is_recognized_by_its_files(collection, index_paths, root_directory, tmp_path):
    write_files(root_directory, {f"{number}.md": "river" for number in range(8)})
    index_paths()
    moved = shutil.copytree(root_directory, tmp_path / "moved")
    shutil.rmtree(root_directory)
    (moved / "0.md").unlink()
    result = index_paths(roots=[moved])
    assert (result.added, result.unchanged, result.removed) == (0, 7, 1)


@ON_EVERY_BACKEND
@pytest.mark.parametrize("is_unmounted", [False, True])
def test_different_root_takes_no_documents(collection, index_paths, root_directory, tmp_path, is_unmounted):
    write_files(root_directory, {"a.md": "river"})
    index_paths()
    if is_unmounted:
        root_directory.rename(tmp_path / "elsewhere")
        write_files(tmp_path / "other", {"b.md": "stone"})
    else:
        shutil.copytree(root_directory, tmp_path / "other")
    index_paths(roots=[tmp_path / "other"])
    assert len(list_indexed_files(collection)) == 2


def test_documents_left_at_old_path_by_earlier_release_are_removed(collection, index_paths, root_directory, tmp_path):
    write_files(root_directory, {"a.md": "river", "b.md": "stone"})
    index_paths()
    collection.store.set_directory_identity(str(root_directory), "0 0")  # Prevents detection of this move.
    moved = root_directory.rename(tmp_path / "moved")
    write_files(moved, {"a.md": "edited"})
    (moved / "b.md").unlink()
    index_paths(roots=[moved])
    assert list_indexed_files(collection) == {"a.md", "b.md"}
    for path in (root_directory, moved):
        collection.store.set_directory_identity(str(path), f"{moved.stat().st_dev} {moved.stat().st_ino}")
    index_paths(roots=[moved])
    assert list_indexed_files(collection) == {"a.md"}


@ON_EVERY_BACKEND
def test_roots_that_swap_paths_keep_their_deletions(collection, index_paths, tmp_path):
    roots = first, second = tmp_path / "first", tmp_path / "second"
    write_files(tmp_path, {"first/a.md": "private", "first/b.md": "stone", "second/a.md": "river"})
    index_paths(roots=roots)
    delete_documents(collection, ["first/a.md"], [])
    first.rename(tmp_path / "temporary")
    second.rename(first)
    (tmp_path / "temporary").rename(second)
    index_paths(roots=roots)
    assert get_document_ids(collection.search("private river", mode="bm25")) == ["second/a.md"]


@ON_EVERY_BACKEND
@pytest.mark.parametrize("leaves_mount_point", [False, True])
def test_unavailable_root_keeps_its_documents(collection, index_paths, root_directory, leaves_mount_point):
    write_files(root_directory, {"a.md": "river", "b.md": "stone"})
    index_paths()
    disk = root_directory.rename(root_directory.with_name("disk"))
    if leaves_mount_point:
        root_directory.mkdir()
    assert "not mounted" in get_skip_reasons(index_paths())[str(root_directory)]
    assert index_paths(root_directory / "a.md").removed == 0
    assert list_indexed_files(collection) == {"a.md", "b.md"}
    (disk / "b.md").unlink()
    disk.rename(root_directory)
    result = index_paths()
    assert (result.added, result.updated, result.unchanged, result.removed, result.skipped) == (0, 0, 1, 1, [])


@ON_EVERY_BACKEND
def test_emptied_root_loses_its_documents(index_paths, root_directory):
    write_files(root_directory, {"a.md": "river"})
    index_paths()
    (root_directory / "a.md").unlink()
    result = index_paths()
    assert (result.removed, get_skip_reasons(result)) == (1, {str(root_directory): "contains no files"})


@pytest.fixture
def mount_point(root_directory):
    directory = root_directory / "disk"
    directory.mkdir()
    command = ["mount", "-t", "tmpfs", "none", directory]
    if not shutil.which("mount") or subprocess.run(command, capture_output=True, check=False).returncode:
        pytest.skip("needs permission to mount a tmpfs")
    yield directory
    subprocess.run(["umount", directory], capture_output=True, check=False)


def test_disk_under_root_keeps_its_documents_while_unmounted(collection, index_paths, root_directory, mount_point):
    write_files(root_directory, {"a.md": "river", "disk/notes/b.md": "stone", "disk/c.md": "cloud"})
    index_paths()
    (mount_point / "c.md").unlink()
    assert index_paths().removed == 1
    subprocess.run(["umount", mount_point], check=True)
    for _ in range(2):
        result = index_paths()
        assert (result.removed, get_skip_reasons(result)) == (0, {"disk": ROOT_UNAVAILABLE})
    assert list_indexed_files(collection) == {"a.md", "disk/notes/b.md"}
    mount_point.rmdir()
    assert index_paths().removed == 1
