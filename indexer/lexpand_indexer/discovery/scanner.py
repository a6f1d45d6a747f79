"""List and stat the files to index, without reading them."""

import os
from collections.abc import Container, Mapping, Set
from dataclasses import dataclass, field
from pathlib import Path

from lexpand.project.records import find_project
from lexpand.utils.stat_signature import format_stat_signature
from lexpand_indexer.discovery.exclusions import SILENTLY_EXCLUDED_NAMES
from lexpand_indexer.discovery.ignore_files import IgnoreFileError
from lexpand_indexer.discovery.ignore_rules import IgnoreRules
from lexpand_indexer.discovery.path_filter import PathExcludedError, PathFilter
from lexpand_indexer.utils.paths import (
    describe_read_error,
    escape_path,
    find_nearest_ancestor,
    is_within,
    iter_ancestors,
    list_parent_directories,
)

_DELETED_BY_USER = "was deleted from the index; index it by name to bring it back"


@dataclass
class ScanResult:
    """The state of the file system at and under the scanned paths.

    Attributes:
        stat_signatures: Has each file to index, and each skipped path.
        skip_reasons: The paths that are excluded without being read. A skipped directory is not entered.
        unreadable_paths: What is at and under these paths is unknown, so their documents must be kept.
        watch_directories: The directories in which an event can change this result.
    """

    stat_signatures: dict[str, str] = field(default_factory=dict)
    skip_reasons: dict[str, str] = field(default_factory=dict)
    unreadable_paths: set[str] = field(default_factory=set)
    watch_directories: set[str] = field(default_factory=set)

    def add_skip(self, path: str, reason: str) -> None:
        path = escape_path(path)
        self.stat_signatures[path] = self.skip_reasons[path] = reason

    def add_unreadable(self, path: str, reason: str) -> None:
        self.add_skip(path, reason)
        self.unreadable_paths.add(escape_path(path))


def scan_paths(
    paths: Set[str],
    *,
    roots: Set[str],
    path_rules: Mapping[str, bool],
    index_directory: str,
    indexed_files: Container[str],
    loader_version: int,
) -> ScanResult:
    """Find the files to index at and under `paths`.

    Args:
        paths: Absolute paths, none under another. Only the parts that `path_rules` include are scanned.
        roots: Nothing outside these directories is scanned.
        path_rules: True for a path that a user has named, and False for one that a user has deleted.
        index_directory: Excluded, in case it is inside a root.
        indexed_files: Those of `paths` that passed the ignore rules before. They are not matched again, because a
            change of rules causes a scan of its whole directory.
        loader_version: Becomes part of each file's stat signature.
    """
    start_paths = _select_start_paths(paths, roots, path_rules)
    named_paths = set(start_paths.values())
    excluded_paths = {path: _DELETED_BY_USER for path, is_included in path_rules.items() if not is_included}
    excluded_paths[index_directory] = "is the index"
    walker = _Walker(PathFilter(roots, named_paths, excluded_paths), named_paths, indexed_files, loader_version)
    projects = {root: str(find_project(Path(root))) for root in roots}
    for path, named_path in start_paths.items():
        root = find_nearest_ancestor(path, roots)
        if root is None:
            continue
        walker.scan_path(path, named_path, projects[root])
        if path == named_path and path != root:  # Its replacement or creation is an event in its parent directory.
            existing_parents = filter(os.path.isdir, iter_ancestors(os.path.dirname(path)))
            walker.result.watch_directories.add(next(existing_parents))
    return walker.result


def _select_start_paths(paths: Set[str], roots: Set[str], path_rules: Mapping[str, bool]) -> dict[str, str]:
    """Map the start path of each walk to the named path that includes it, or to its root if that is nearer."""
    start_paths = {path: path for path, is_included in path_rules.items() if is_included and is_within(path, paths)}
    for path in paths:
        rule_path = find_nearest_ancestor(path, path_rules)
        # A path that is itself excluded is scanned too, which records its skip reason.
        if rule_path and (path_rules[rule_path] or rule_path == path):
            root = find_nearest_ancestor(path, roots)
            start_paths[path] = root if root and len(root) > len(rule_path) else rule_path
    return start_paths


class _Walker:
    """Walks directory trees, and collects what it finds in `result`."""

    def __init__(
        self, path_filter: PathFilter, named_paths: Container[str], indexed_files: Container[str], loader_version: int
    ) -> None:
        self.result = ScanResult()
        self._path_filter = path_filter
        self._named_paths = named_paths
        self._indexed_files = indexed_files
        self._loader_version = loader_version

    def scan_path(self, path: str, named_path: str, project: str) -> None:
        """Scan `path`, if a walk from `named_path` would reach it. Ignore files apply from `project` down."""
        is_named = path == named_path
        if not is_named and os.path.basename(path) in SILENTLY_EXCLUDED_NAMES:
            return
        parents = list_parent_directories(path, project)
        if parents and os.path.realpath(parents[-1]) != parents[-1]:  # A walk does not follow symbolic links.
            return
        is_directory = os.path.isdir(path) and not os.path.islink(path)
        try:
            if not is_directory and path in self._indexed_files:
                rules = IgnoreRules(in_working_tree=True)  # These rules exclude no file, not even a hidden one.
            else:
                rules = self._path_filter.check_parents(parents, named_path)
        except PathExcludedError as exclusion:
            if is_named and os.path.lexists(path):
                self.result.add_skip(path, str(exclusion))
        except IgnoreFileError as error:
            if is_named:
                self.result.add_skip(path, f"is in a directory that {error}")
            self.result.unreadable_paths.add(path)
        else:
            self._walk_tree(path, is_directory, rules)

    def _walk_tree(self, path: str, is_directory: bool, rules: IgnoreRules) -> None:
        # Locals and plain tuples, because this loop runs once per file.
        check_path = self._path_filter.check_path
        stat_signatures = self.result.stat_signatures
        loader_version = self._loader_version
        stack = [(path, is_directory, rules)]
        while stack:
            path, is_directory, rules = stack.pop()
            try:
                rules = check_path(path, is_directory, rules)
                if is_directory:
                    stack += self._list_directory(path, rules)
                else:
                    stat_signatures[path] = format_stat_signature(os.lstat(path), loader_version)
            except PathExcludedError as exclusion:
                if os.path.lexists(path):
                    self.result.add_skip(path, str(exclusion))
            except IgnoreFileError as error:
                self.result.add_unreadable(path, str(error))
            except FileNotFoundError, NotADirectoryError:
                pass
            except OSError as error:
                self.result.add_unreadable(path, describe_read_error(error))

    def _list_directory(self, directory: str, rules: IgnoreRules) -> list[tuple[str, bool, IgnoreRules]]:
        entries = {entry.name: entry for entry in os.scandir(directory)}
        rules = self._path_filter.check_entries(directory, entries, rules)
        self.result.watch_directories.add(directory)
        rules = rules.enter_directory(directory, entries)
        return [
            # `is_dir` is true for a Windows junction, but like a symbolic link, it can form a cycle.
            (entry.path, entry.is_dir(follow_symlinks=False) and not entry.is_junction(), rules)
            for name, entry in entries.items()
            # A named path is the start of a separate walk.
            if name not in SILENTLY_EXCLUDED_NAMES and entry.path not in self._named_paths
        ]
