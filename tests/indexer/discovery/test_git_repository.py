"""Tracked files, nested repositories, and the fallback when git fails."""

import os

import pytest

from tests.support.files import write_files
from tests.support.git import commit_files, list_git_candidates, list_scan_candidates, run_git, scan_root
from tests.support.results import get_skip_reasons, list_indexed_files


def test_tracked_files_are_indexed_unless_a_file_rule_excludes_them(collection, index_paths, root_directory):
    expected = {"build/release.sh", "vendor/lib/a.go", "notes.log", "logs/keep.md", "node_modules/patched/index.js"}
    write_files(
        root_directory,
        dict.fromkeys([*expected, "yarn.lock", "vendor/a.min.js", "private.md"], "river") | {"a.bin": b"\0"},
    )
    commit_files(root_directory, ".")
    write_files(root_directory, {".gitignore": "*.log\nlogs/\n", ".lexpandignore": "private.md"})
    write_files(
        root_directory,
        dict.fromkeys(["new.log", "logs/new.md", "logs/old/a.md", "node_modules/other/index.js"], "river"),
    )
    skip_reasons = get_skip_reasons(index_paths())
    assert list_indexed_files(collection) == expected
    assert skip_reasons["logs/new.md"] == skip_reasons["logs/old"] == "is ignored by git"


def test_untracked_dependencies_are_excluded_but_output_directories_follow_git(root_directory):
    run_git(root_directory, "init")
    write_files(
        root_directory, dict.fromkeys(["node_modules/a.js", "env/pyvenv.cfg", "env/a.py", "build/new.sh"], "river")
    )
    candidates, skip_reasons = scan_root(root_directory)
    assert (candidates, skip_reasons.keys()) == ({"build/new.sh"}, {"node_modules", "env"})


def test_tracked_file_in_virtual_environment_is_a_candidate(root_directory):
    write_files(root_directory, dict.fromkeys(["env/pyvenv.cfg", "env/a.py", "env/b.py"], "river"))
    commit_files(root_directory, "env/a.py")
    assert list_scan_candidates(root_directory) == {"env/a.py"}
    single_files = [root_directory / "env/a.py", root_directory / "env/b.py"]
    assert list_scan_candidates(root_directory, *single_files) == {"env/a.py"}


def test_directory_that_replaces_a_tracked_file_is_ignored(root_directory):
    write_files(root_directory, {"local": "river", ".gitignore": "local"})
    commit_files(root_directory, ".gitignore", "local")
    (root_directory / "local").unlink()
    write_files(root_directory, {"local/a.md": "river"})
    assert list_scan_candidates(root_directory) == {".gitignore"}


def test_ignore_case_applies_to_patterns_and_tracked_paths(root_directory):
    write_files(root_directory, {"kept.log": "", "other.log": "", "local.md": "", ".gitignore": "*.LOG\nLocal.md"})
    commit_files(root_directory, "kept.log")
    run_git(root_directory, "config", "core.ignoreCase", "true")
    (root_directory / "kept.log").rename(root_directory / "Kept.log")
    assert list_scan_candidates(root_directory) == {".gitignore", "Kept.log"}


def test_submodules_and_nested_repositories_use_their_own_rules(root_directory, tmp_path):
    write_files(tmp_path / "library", {".gitignore": "*.txt", "tracked.txt": ""})
    commit_files(tmp_path / "library", ".gitignore", "tracked.txt")
    run_git(root_directory, "init")
    run_git(
        root_directory, "-c", "protocol.file.allow=always", "submodule", "add", tmp_path / "library", "vendor/module"
    )
    write_files(root_directory, {".gitignore": "*.log\nvendor/\nignored/", ".lexpandignore": "private.md"})
    write_files(root_directory, {".git/modules/vendor/module/info/exclude": "local.md"})
    for clone in ("nested", "ignored"):
        run_git(root_directory, "clone", tmp_path / "library", clone)
    write_files(root_directory, {"nested/.git/info/exclude": "local.md"})
    expected = {".gitignore", ".gitmodules", ".lexpandignore"}
    for directory in ("nested", "vendor/module"):
        write_files(root_directory / directory, dict.fromkeys(["a.log", "new.txt", "private.md", "local.md"], ""))
        expected |= {f"{directory}/{name}" for name in (".gitignore", "tracked.txt", "a.log")}
    assert list_scan_candidates(root_directory) == expected


@pytest.mark.parametrize("has_outer_tracked_file", [False, True])
def test_outer_rules_apply_where_git_sees_no_nested_repository(root_directory, has_outer_tracked_file):
    write_files(root_directory, {".gitignore": "*.log", "nested/a.md": "", "nested/a.log": ""})
    if has_outer_tracked_file:
        commit_files(root_directory, "nested/a.md")
        run_git(root_directory / "nested", "init")
    else:
        run_git(root_directory, "init")
        (root_directory / "nested/.git").mkdir()
    assert list_scan_candidates(root_directory) == list_git_candidates(root_directory) == {".gitignore", "nested/a.md"}


def test_linked_working_tree_is_scanned_only_as_a_root(root_directory):
    write_files(root_directory, {"a.log": ""})
    commit_files(root_directory, "a.log")
    run_git(root_directory, "worktree", "add", "linked")
    write_files(root_directory, {".git/info/exclude": "*.log", "linked/b.log": ""})
    assert scan_root(root_directory) == ({"a.log"}, {"linked": "is another working tree of a git repository"})
    assert scan_root(root_directory / "linked") == ({"a.log"}, {"b.log": "is ignored by git"})


@pytest.mark.parametrize("failure", [None, "missing", "corrupt index", "unknown extension", "foreign owner"])
def test_every_rule_source_applies_even_if_git_fails(root_directory, tmp_path, monkeypatch, failure):
    write_files(root_directory, dict.fromkeys(["a.md", "build/a.sh", "tracked.log", "local.md", "global.md"], ""))
    commit_files(root_directory, "a.md", "tracked.log")
    write_files(root_directory, {".gitignore": "*.log", ".git/info/exclude": "local.md"})
    write_files(tmp_path, {".gitconfig": "[include]\n\tpath = included\n", "global rules": "global.md"})
    write_files(tmp_path, {"included": '[core]\n\texcludesFile = "~/global rules" # comment\n'})
    monkeypatch.setenv("HOME", str(tmp_path))
    if failure == "missing":
        monkeypatch.setenv("PATH", str(tmp_path))
    elif failure == "corrupt index":
        write_files(root_directory, {".git/index": "corrupt"})
    elif failure == "unknown extension":
        write_files(
            root_directory, {".git/config": "[core]\nrepositoryFormatVersion = 1\n[extensions]\nunknown = true\n"}
        )
    elif failure == "foreign owner":
        if not hasattr(os, "geteuid") or os.geteuid() != 0:
            pytest.skip("changing the owner needs the superuser")
        monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")  # It may set safe.directory.
        os.chown(root_directory, 12345, 12345)
    candidates, skip_reasons = scan_root(root_directory)
    assert candidates - {"tracked.log"} == {".gitignore", "a.md", "build/a.sh"}
    if failure:
        assert skip_reasons["tracked.log"].startswith("is ignored by git (tracked files are unknown because ")
    else:
        assert "tracked.log" in candidates


def test_null_device_as_excludes_file_is_empty(root_directory):
    run_git(root_directory, "init")
    run_git(root_directory, "config", "core.excludesFile", os.devnull)
    write_files(root_directory, {"a.md": ""})
    assert scan_root(root_directory) == ({"a.md"}, {})
