"""A watcher in this process: changes of git's index and of ignore rules, and the fallback without watches."""

import sys

import pytest

from lexpand_indexer.discovery.roots import Roots
from lexpand_indexer.ingest.sync import FileSync
from lexpand_indexer.ingest.watcher import Watcher
from tests.support.files import write_files
from tests.support.git import commit_files, run_git
from tests.support.processes import wait_until
from tests.support.results import list_indexed_files


class RecordingSync(FileSync):
    """Records the scope of each finished sync. The second one starts after the watches are active."""

    def __init__(self, *arguments):
        super().__init__(*arguments, include_roots=True)
        self.scopes = []

    def sync_paths(self, paths):
        scope = set(paths)
        result = super().sync_paths(scope)
        self.scopes.append(scope)
        return result


@pytest.fixture
def start_watcher(collection, parser_pool):
    watchers = []

    def start(root):
        file_sync = RecordingSync(collection, Roots([root]), parser_pool)
        watchers.append(Watcher(file_sync, Roots([root])))
        wait_until(lambda: len(file_sync.scopes) >= 2, 30)
        return file_sync

    yield start
    for watcher in watchers:
        watcher.stop()
        watcher.join()


def wait_for_documents(collection, expected_ids):
    assert wait_until(lambda: list_indexed_files(collection) == expected_ids, 30)


@pytest.mark.parametrize(("repository_path", "root_path"), [("", ""), ("", "docs"), ("docs", "")])
def test_watcher_syncs_forced_add_and_cached_removal(
    collection, start_watcher, root_directory, repository_path, root_path
):
    write_files(root_directory / "docs", {".gitignore": "local/", "local/a.md": "river", "local/b.md": "stone"})
    run_git(root_directory / repository_path, "init")
    start_watcher(root_directory / root_path)
    run_git(root_directory / "docs", "add", "--force", "local/a.md")
    wait_for_documents(collection, {"local/a.md" if root_path else "docs/local/a.md"})
    run_git(root_directory / "docs", "rm", "--cached", "local/a.md")
    wait_for_documents(collection, set())


def test_watcher_syncs_branch_switch(collection, start_watcher, root_directory):
    write_files(root_directory, {".gitignore": "build/", "a.md": "river"})
    commit_files(root_directory, ".")
    run_git(root_directory, "checkout", "-b", "release")
    write_files(root_directory, {".gitignore": "build/\nlocal.md", "build/release.sh": "river", "local.md": "stone"})
    commit_files(root_directory, ".gitignore", "build")
    start_watcher(root_directory)
    assert list_indexed_files(collection) == {"a.md", "build/release.sh"}
    run_git(root_directory, "checkout", "-")
    wait_for_documents(collection, {"a.md", "local.md"})
    run_git(root_directory, "checkout", "release")
    wait_for_documents(collection, {"a.md", "build/release.sh"})


def test_watcher_syncs_new_repository_and_global_rules(collection, start_watcher, root_directory, tmp_path):
    write_files(root_directory, {"a.md": "river", "build/b.md": "stone"})
    start_watcher(root_directory)
    run_git(root_directory, "init")
    wait_for_documents(collection, {"a.md", "build/b.md"})
    write_files(tmp_path, {"config/git/ignore": "a.md", "other-rules": "b.md"})
    wait_for_documents(collection, {"build/b.md"})
    run_git(root_directory, "config", "core.excludesFile", tmp_path / "other-rules")
    wait_for_documents(collection, {"a.md"})


def test_watcher_runs_no_full_sync_for_edits_and_commits(collection, start_watcher, root_directory):
    write_files(root_directory, {"a.md": "river"})
    commit_files(root_directory, ".")
    (root_directory / "empty").mkdir()
    file_sync = start_watcher(root_directory)
    write_files(root_directory, {"a.md": "stone"})
    run_git(root_directory, "commit", "--all", "--message", "Edit a file")
    wait_until(lambda: collection.get("a.md").text == "stone", 30)
    write_files(root_directory, {"empty/b.md": "cloud"})
    wait_for_documents(collection, {"a.md", "empty/b.md"})
    assert {str(root_directory)} not in file_sync.scopes[2:]


@pytest.mark.skipif(sys.platform != "linux", reason="only inotify has a limit on watches")
def test_watcher_polls_when_out_of_watches(collection, parser_pool, root_directory, monkeypatch):
    def raise_watch_limit_error(*_):
        raise OSError("OS file watch limit reached")

    monkeypatch.setattr("watchfiles.main.RustNotify", raise_watch_limit_error)
    roots = Roots([root_directory])
    watcher = Watcher(FileSync(collection, roots, parser_pool, include_roots=True), roots)
    try:
        assert "watch limit reached" in wait_until(lambda: watcher.last_error, 30)
        write_files(root_directory, {"a.md": "river"})
        assert wait_until(lambda: list_indexed_files(collection), 30) == {"a.md"}
    finally:
        watcher.stop()
        watcher.join()
