"""Decide whether a scan includes a path, from the user's exclusions, the ignore rules and the built-in exclusions.

A named path is one that a user has included explicitly. Git's rules and the built-in exclusions do not apply to it.
"""

import os
from collections.abc import Container, Mapping

from lexpand_indexer.discovery import exclusions
from lexpand_indexer.discovery.git_repository import is_linked_working_tree
from lexpand_indexer.discovery.ignore_files import IGNORED_BY_LEXPAND
from lexpand_indexer.discovery.ignore_rules import RULE_SOURCES, IgnoreRules
from lexpand_indexer.utils.paths import escape_path

# The only entries of a directory that affect its rules or its exclusion.
_MARKER_NAMES = RULE_SOURCES | exclusions.ENVIRONMENT_MARKERS


class PathExcludedError(Exception):
    """A path is excluded. The message is its skip reason."""


class PathFilter:
    """The checks of one scan. `excluded_paths` maps each explicitly excluded path to its skip reason.

    Each method raises `PathExcludedError`, or returns the rules to continue with.
    """

    def __init__(self, roots: Container[str], named_paths: Container[str], excluded_paths: Mapping[str, str]) -> None:
        self._roots = roots
        self._named_paths = named_paths
        self._excluded_paths = excluded_paths
        self._rules_cache: dict[tuple[str, str], IgnoreRules] = {}

    def check_path(self, path: str, is_directory: bool, rules: IgnoreRules) -> IgnoreRules:
        """Check the exclusions that depend on the name of `path`. `rules` are those of its parent directory."""
        if path in self._excluded_paths:
            raise PathExcludedError(self._excluded_paths[path])
        if not path.isascii() and escape_path(path) != path:
            raise PathExcludedError("has a name that is not UTF-8; rename it")
        reason = rules.get_ignore_reason(path, is_directory)
        if reason == IGNORED_BY_LEXPAND:
            raise PathExcludedError(reason)
        if path in self._named_paths:
            return rules.drop_git_rules() if reason else rules
        parent, _, name = path.rpartition(os.sep)
        if is_directory and exclusions.is_dependency_directory(name):
            reason = exclusions.GENERATED_DIRECTORY
        elif not reason and not rules.in_working_tree:
            # In a working tree, the ignore rules are the user's decision on hidden files and build output.
            if is_directory and exclusions.is_output_directory(parent, name, is_parent_root=parent in self._roots):
                reason = exclusions.GENERATED_DIRECTORY
            elif name.startswith(".") and name != ".github":
                reason = "is hidden"
        return _exclude_unless_tracked(path, is_directory, rules, reason) if reason else rules

    def check_entries(self, directory: str, entry_names: Container[str], rules: IgnoreRules) -> IgnoreRules:
        """Check the exclusions that depend on the entries of `directory`."""
        if directory in self._named_paths:
            return rules
        if ".git" in entry_names and is_linked_working_tree(directory):
            raise PathExcludedError("is another working tree of a git repository")
        if any(marker in entry_names for marker in exclusions.ENVIRONMENT_MARKERS):
            return _exclude_unless_tracked(directory, True, rules, exclusions.GENERATED_DIRECTORY)
        return rules

    def check_parents(self, parents: list[str], named_path: str) -> IgnoreRules:
        """Check `parents`, outermost first, as a walk from `named_path` would. Return the rules inside the last.

        Raises:
            IgnoreFileError: An ignore file in one of `parents` is unreadable.
        """
        rules = IgnoreRules()
        for directory in parents:
            cache_key = (directory, named_path)
            if cache_key not in self._rules_cache:
                self._rules_cache[cache_key] = self._enter_parent(directory, named_path, rules)
            rules = self._rules_cache[cache_key]
        return rules

    def _enter_parent(self, directory: str, named_path: str, rules: IgnoreRules) -> IgnoreRules:
        entry_names = {name for name in _MARKER_NAMES if os.path.lexists(os.path.join(directory, name))}
        is_above_named_path = len(directory) < len(named_path)
        if is_above_named_path:  # There, only .lexpandignore excludes.
            reason = rules.get_ignore_reason(directory, True)
            if reason == IGNORED_BY_LEXPAND:
                raise PathExcludedError(reason)
            rules = rules.exclude_untracked(reason)
        else:
            rules = self.check_path(directory, True, rules)
            rules = self.check_entries(directory, entry_names, rules)
        return rules.enter_directory(directory, entry_names)


def _exclude_unless_tracked(path: str, is_directory: bool, rules: IgnoreRules, reason: str) -> IgnoreRules:
    """Raise `PathExcludedError` with `reason`, or return rules that include only tracked files at and under `path`."""
    if rules.has_tracked_content(path, is_directory):
        return rules.exclude_untracked(reason) if is_directory else rules
    if rules.git_error:
        reason += f" (tracked files are unknown because {rules.git_error})"
    raise PathExcludedError(reason)
