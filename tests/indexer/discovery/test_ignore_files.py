"""Ignore files with unusual encodings, sizes and file types."""

import os

import pytest

from tests.support.files import POSIX_ONLY, write_files
from tests.support.git import run_git, scan_root
from tests.support.results import get_skip_reasons, list_indexed_files


@pytest.mark.parametrize(
    "content",
    [
        pytest.param("*.log\r\n上.md\r\n".encode("utf-16"), id="little-endian"),
        pytest.param("\ufeff*.log\n上.md".encode("utf-16-be"), id="big-endian"),
        pytest.param("上.md\n".encode() + "b.md\r\n*.log\r\n".encode("utf-16-le"), id="appended-utf16"),
        pytest.param("上.md\r\n".encode("utf-16") + b"*.log\n", id="appended-utf8"),
    ],
)
def test_utf16_gitignore_is_applied_and_reported(root_directory, content):
    run_git(root_directory, "init")
    write_files(root_directory, {".gitignore": content, "a.log": "river", "上.md": "river", "a.md": "river"})
    candidates, skip_reasons = scan_root(root_directory)
    assert candidates == {".gitignore", "a.md"}
    assert "UTF-16, which git cannot read" in skip_reasons["a.log"]


def test_lexpandignore_with_latin1_pattern_excludes_its_directory(collection, index_paths, root_directory):
    write_files(
        root_directory, {"docs/.lexpandignore": "privé.md".encode("latin-1"), "docs/privé.md": "river", "a.md": "stone"}
    )
    assert "not UTF-8" in get_skip_reasons(index_paths())["docs"]
    assert "not UTF-8" in get_skip_reasons(index_paths(root_directory / "docs/privé.md"))["docs/privé.md"]
    assert list_indexed_files(collection) == {"a.md"}


@POSIX_ONLY
@pytest.mark.parametrize("ignore_file", [".gitignore", ".lexpandignore"])
def test_fifo_ignore_file_excludes_only_its_directory(collection, index_paths, root_directory, ignore_file):
    run_git(root_directory, "init")
    write_files(root_directory, {"docs/a.md": "river", "b.md": "stone"})
    os.mkfifo(root_directory / "docs" / ignore_file)
    assert get_skip_reasons(index_paths()) == {"docs": f"has a {ignore_file} that is a pipe or a device; remove it"}
    assert list_indexed_files(collection) == {"b.md"}


def test_oversized_ignore_file_excludes_its_directory(root_directory, monkeypatch):
    monkeypatch.setattr("lexpand.limits.MAX_DOCUMENT_CHARS", 10)
    write_files(root_directory, {"docs/.gitignore": "x" * 11, "docs/a.md": "", "b.md": ""})
    assert scan_root(root_directory) == ({"b.md"}, {"docs": "has a .gitignore of over 10 bytes; shorten it"})


@POSIX_ONLY
def test_symlinked_gitignore_is_applied(root_directory, tmp_path):
    run_git(root_directory, "init")
    write_files(tmp_path, {"rules": "a.md", "root/a.md": "", "root/b.md": ""})
    (root_directory / ".gitignore").symlink_to(tmp_path / "rules")
    _, skip_reasons = scan_root(root_directory)
    assert skip_reasons == {"a.md": "is ignored by git"}
