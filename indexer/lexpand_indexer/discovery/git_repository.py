"""Load and cache the git state of a working tree: its tracked paths and its exclude files."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from lexpand_indexer.discovery.git_command import GitError, find_git_executable, run_git
from lexpand_indexer.discovery.git_config import approximate_config, list_user_config_files, query_config
from lexpand_indexer.discovery.ignore_patterns import encode_path
from lexpand_indexer.utils.paths import FileVersion, get_file_version, read_small_file


@dataclass(frozen=True)
class Repository:
    """The state of a repository, as far as it decides which files are indexed.

    `exclude_files` are in ascending precedence. `tracked_paths` are files and submodules, and `tracked_directories`
    their ancestors. Both are empty if git failed with `error`.
    """

    working_tree: str
    exclude_files: tuple[str, ...]
    ignore_case: bool
    tracked_paths: frozenset[bytes]
    tracked_directories: frozenset[bytes]
    error: str | None

    def is_tracked(self, path: str) -> bool:
        return self._encode_path(path) in self.tracked_paths

    def has_tracked_descendants(self, directory: str) -> bool:
        return self._encode_path(directory) in self.tracked_directories

    def _encode_path(self, path: str) -> bytes:
        return encode_path(path[len(self.working_tree) :].lstrip(os.sep), self.ignore_case)


class _CacheEntry(NamedTuple):
    repository: Repository
    file_versions: dict[str, FileVersion]
    git_executable: str | None


_cache: dict[str, _CacheEntry] = {}


def load_repository(working_tree: str) -> Repository:
    """Return the current state of `working_tree`. git runs only if its index, HEAD or configuration has changed."""
    cache_entry = _cache.get(working_tree)
    if cache_entry is None or _is_stale(cache_entry):
        cache_entry = _cache[working_tree] = _query_repository(working_tree)
    return cache_entry.repository


def is_linked_working_tree(directory: str) -> bool:
    """Return whether `git worktree add` created `directory`. The git directory of a submodule is under modules/."""
    parent_name = os.path.basename(os.path.dirname(_find_git_directory(directory)))
    return parent_name == "worktrees" and os.path.isfile(os.path.join(directory, ".git"))


def _is_stale(entry: _CacheEntry) -> bool:
    if entry.repository.error and entry.git_executable != find_git_executable(entry.repository.working_tree):
        return True
    return any(get_file_version(file) != version for file, version in entry.file_versions.items())


def _query_repository(working_tree: str) -> _CacheEntry:
    git_directory = _find_git_directory(working_tree)
    relative_common_directory = read_small_file(os.path.join(git_directory, "commondir")).strip()
    common_directory = os.path.join(git_directory, relative_common_directory)
    config_files = [
        *list_user_config_files(),
        os.path.join(common_directory, "config"),
        os.path.join(git_directory, "config.worktree"),
    ]
    state_files = [os.path.join(git_directory, name) for name in ("index", "HEAD")]
    git_file = os.path.join(working_tree, ".git")
    if os.path.isfile(git_file):
        state_files.append(git_file)
    # The versions are read first, so that a change during the commands invalidates the entry.
    file_versions = {file: get_file_version(file) for file in [*config_files, *state_files]}
    try:
        listing = run_git(working_tree, "ls-files", "--cached", "-z")
        config, error = query_config(working_tree), None
    except GitError as git_error:
        listing = b""
        config, error = approximate_config(working_tree, config_files), str(git_error)
    if config.ignore_case:
        listing = listing.lower()
    tracked_paths = frozenset(listing.split(b"\0")[:-1])
    repository = Repository(
        working_tree=working_tree,
        exclude_files=(*config.exclude_files, os.path.join(common_directory, "info", "exclude")),
        ignore_case=config.ignore_case,
        tracked_paths=tracked_paths,
        tracked_directories=_collect_ancestors(tracked_paths),
        error=error,
    )
    file_versions = {file: get_file_version(file) for file in config.source_files} | file_versions
    return _CacheEntry(repository, file_versions, find_git_executable(working_tree))


def _find_git_directory(working_tree: str) -> str:
    """Resolve `.git`, which in a submodule or a linked working tree is a file that contains "gitdir: PATH"."""
    target = read_small_file(os.path.join(working_tree, ".git")).removeprefix("gitdir: ").rstrip("\r\n")
    return os.path.join(working_tree, target or ".git")


def _collect_ancestors(paths: Iterable[bytes]) -> frozenset[bytes]:
    ancestors: set[bytes] = set()
    for path in paths:
        parent = path.rpartition(b"/")[0]
        while parent and parent not in ancestors:
            ancestors.add(parent)
            parent = parent.rpartition(b"/")[0]
    return frozenset(ancestors)
