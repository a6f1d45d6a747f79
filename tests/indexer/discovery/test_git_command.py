"""Running git without side effects."""

import os
import shutil
import subprocess

from tests.support.files import POSIX_ONLY, write_files
from tests.support.git import commit_files, list_scan_candidates, run_git, scan_root


def write_marker_script(script):
    """Create an executable that records a call, and return the path of its marker file."""
    marker = script.with_name(f"{script.name}.called")
    write_files(script.parent, {script.name: f"#!/bin/sh\n: > '{marker}'\nexit 1\n"})
    script.chmod(0o755)
    return marker


@POSIX_ONLY
def test_git_that_blocks_is_terminated(root_directory, monkeypatch):
    monkeypatch.setattr("lexpand_indexer.discovery.git_command._TIMEOUT_SECONDS", 0.2)
    run_git(root_directory, "init")
    write_files(root_directory, {".gitignore": "*.log", "a.log": "", "a.md": ""})
    os.mkfifo(root_directory / ".git/index")
    candidates, skip_reasons = scan_root(root_directory)
    assert candidates == {".gitignore", "a.md"}
    assert "git timed out" in skip_reasons["a.log"]


def test_inherited_git_variables_do_not_select_another_repository(root_directory, tmp_path, monkeypatch):
    for directory, tracked_file in ((root_directory, "a.log"), (tmp_path / "other", "b.log")):
        write_files(directory, {".gitignore": "*.log", "a.log": "", "b.log": ""})
        commit_files(directory, tracked_file)
    monkeypatch.setenv("GIT_DIR", str(tmp_path / "other/.git"))
    monkeypatch.setenv("GIT_INDEX_FILE", str(tmp_path / "other/.git/index"))
    assert list_scan_candidates(root_directory) == {".gitignore", "a.log"}


@POSIX_ONLY
def test_scan_runs_no_configured_command_and_writes_nothing(root_directory, tmp_path, monkeypatch):
    write_files(root_directory, {".gitignore": "*.log\ngit", ".gitattributes": "* filter=test", "a.log": "river"})
    commit_files(root_directory, "a.log")
    script = tmp_path / "hooks/post-index-change"
    markers = [write_marker_script(script), write_marker_script(root_directory / "git")]
    for key in ("core.fsmonitor", "core.pager", "pager.ls-files", "pager.config", "filter.test.clean"):
        run_git(root_directory, "config", key, script)
    run_git(root_directory, "config", "core.hooksPath", script.parent)
    write_files(root_directory, {"a.log": "stone"})
    modification_times = {path: path.stat().st_mtime_ns for path in root_directory.rglob("*")}
    with monkeypatch.context() as patch:
        patch.chdir(root_directory)
        patch.setenv("PATH", os.pathsep.join([".", "", str(root_directory), os.environ["PATH"]]))
        assert "a.log" in list_scan_candidates(root_directory)
    assert not any(marker.exists() for marker in markers)
    assert {path: path.stat().st_mtime_ns for path in root_directory.rglob("*")} == modification_times
    run_git(root_directory, "ls-files")
    assert markers[0].exists(), "an unguarded command must run the script"


@POSIX_ONLY
def test_partial_clone_does_not_fetch_missing_trees(root_directory, tmp_path, monkeypatch):
    monkeypatch.delenv("GIT_NO_LAZY_FETCH", raising=False)
    write_files(root_directory, {"included/a.md": "river", "omitted/b.md": "stone"})
    commit_files(root_directory, ".")
    tree_id = run_git(root_directory, "rev-parse", "HEAD:omitted").strip()
    run_git(root_directory, "sparse-checkout", "set", "--cone", "--sparse-index", "included")
    shutil.rmtree(root_directory / ".git/objects" / tree_id[:2])
    marker = write_marker_script(tmp_path / "upload-pack")
    settings = {"url": tmp_path, "promisor": "true", "uploadpack": tmp_path / "upload-pack"}
    for key, value in settings.items():
        run_git(root_directory, "config", f"remote.origin.{key}", value)
    run_git(root_directory, "config", "protocol.file.allow", "always")
    assert list_scan_candidates(root_directory) == {"included/a.md"}
    assert not marker.exists()
    subprocess.run(["git", "ls-files"], cwd=root_directory, capture_output=True, check=False)
    assert marker.exists(), "an unguarded command must fetch"
