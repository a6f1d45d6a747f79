"""Combine git's ignore rules, its tracked paths and `.lexpandignore` for the entries of one directory.

In a working tree the result equals `git ls-files --cached --others --exclude-standard`. git supplies only the
tracked paths: the patterns are matched here, because they also apply where git is missing or has no repository.
"""

import os
from collections.abc import Container, Iterable
from dataclasses import dataclass, replace
from typing import Self

from lexpand_indexer.discovery.exclusions import GIT_IGNORE, LEXPAND_IGNORE
from lexpand_indexer.discovery.git_repository import Repository, load_repository
from lexpand_indexer.discovery.ignore_files import IGNORED_BY_LEXPAND, IgnoreFile, load_ignore_file

RULE_SOURCES = frozenset({".git", GIT_IGNORE, LEXPAND_IGNORE})


@dataclass(frozen=True)
class IgnoreRules:
    """The rules for the entries of a directory. `git_files` and `lexpand_files` are in descending precedence.

    `inherited_reason` is set below an excluded directory, and excludes every entry that is not tracked. `git_error`
    is the reason why the tracked paths are unknown.
    """

    git_files: tuple[IgnoreFile, ...] = ()
    lexpand_files: tuple[IgnoreFile, ...] = ()
    repository: Repository | None = None
    in_working_tree: bool = False
    inherited_reason: str | None = None
    git_error: str | None = None

    def get_ignore_reason(self, path: str, is_directory: bool) -> str | None:
        """Return why the entry `path` is ignored, whether or not it is tracked."""
        for ignore_file in self.lexpand_files:
            is_ignored = ignore_file.patterns.match_path(path[ignore_file.prefix_length :], is_directory)
            if is_ignored is not None:
                return IGNORED_BY_LEXPAND if is_ignored else self.inherited_reason
        if self.inherited_reason:
            return self.inherited_reason
        for ignore_file in self.git_files:
            is_ignored = ignore_file.patterns.match_path(path[ignore_file.prefix_length :], is_directory)
            if is_ignored is not None:
                return ignore_file.reason if is_ignored else None
        return None

    def has_tracked_content(self, path: str, is_directory: bool) -> bool:
        """Return whether `path` is a tracked file, a submodule or an ancestor of either."""
        if self.repository is None:
            return False
        return self.repository.is_tracked(path) or (is_directory and self.repository.has_tracked_descendants(path))

    def exclude_untracked(self, reason: str | None) -> Self:
        """Return the rules for a subdirectory that is excluded for `reason`."""
        return replace(self, inherited_reason=reason)

    def drop_git_rules(self) -> Self:
        """Return the rules for an ignored path that the user named: only git's rules inside it apply."""
        return replace(self, git_files=(), in_working_tree=False, inherited_reason=None)

    def enter_directory(self, directory: str, entry_names: Container[str]) -> Self:
        """Add the rules that `directory` defines. Raise `IgnoreFileError` if they are unreadable."""
        rules = self._enter_repository(directory) if ".git" in entry_names else self
        if GIT_IGNORE in entry_names:
            git_files = rules._load_files([os.path.join(directory, GIT_IGNORE)], directory)
            rules = replace(rules, git_files=git_files + rules.git_files)
        if LEXPAND_IGNORE in entry_names:
            lexpand_files = rules._load_files([os.path.join(directory, LEXPAND_IGNORE)], directory)
            rules = replace(rules, lexpand_files=lexpand_files + rules.lexpand_files)
        return rules

    def _enter_repository(self, directory: str) -> Self:
        repository = load_repository(directory)
        rules = replace(self, in_working_tree=True, git_error=repository.error)
        # For the outer repository, a directory is an ordinary one if its .git is invalid or if it has tracked files.
        is_in_outer_index = self.repository is not None and self.repository.has_tracked_descendants(directory)
        if not repository.error and not is_in_outer_index:
            rules = replace(rules, repository=repository, git_files=(), inherited_reason=None)
        elif self.repository is None:
            rules = replace(rules, repository=repository)
        exclude_files = rules._load_files(reversed(repository.exclude_files), directory)
        return replace(rules, git_files=rules.git_files + exclude_files)

    def _load_files(self, files: Iterable[str], base_directory: str) -> tuple[IgnoreFile, ...]:
        ignore_case = self.repository is not None and self.repository.ignore_case
        return tuple(filter(None, (load_ignore_file(file, base_directory, ignore_case) for file in files)))
