"""Read the git settings that affect ignore rules: core.excludesFile and core.ignoreCase."""

import os
import re
from collections.abc import Sequence
from itertools import batched
from typing import NamedTuple

from lexpand_indexer.discovery.git_command import run_git
from lexpand_indexer.utils.paths import read_small_file

_SETTING = re.compile(
    r'^[ \t]*(?:\[.*\][ \t]*)?(excludesfile|ignorecase|path)[ \t]*=[ \t]*(?:"(.*)"|([^#;\n]*))',
    re.IGNORECASE | re.MULTILINE,
)
_FALSE_VALUES = ("false", "no", "off", "0", "")


class GitConfig(NamedTuple):
    """`exclude_files` have the global ignore rules. `source_files` are the configuration files that were read."""

    exclude_files: list[str]
    ignore_case: bool
    source_files: list[str]


def list_user_config_files() -> list[str]:
    """List the default locations of the system and global configuration, in ascending precedence."""
    system_file = os.environ.get("GIT_CONFIG_SYSTEM", "/etc/gitconfig")
    if global_file := os.environ.get("GIT_CONFIG_GLOBAL"):
        return [system_file, global_file]
    return [system_file, _get_xdg_path("config"), _resolve_path("~/.gitconfig", "")]


def query_config(working_tree: str) -> GitConfig:
    """Query git for the effective settings of `working_tree`. Raise `GitError` if that fails."""
    fields = os.fsdecode(run_git(working_tree, "config", "--list", "--show-origin", "-z")).split("\0")[:-1]
    settings, source_files = {}, set()
    for origin, entry in batched(fields, 2, strict=False):
        key, separator, value = entry.partition("\n")
        settings[key] = value if separator else "true"
        if origin.startswith("file:"):
            source_files.add(os.path.join(working_tree, origin.removeprefix("file:")))
    exclude_file = _resolve_path(settings.get("core.excludesfile", _get_xdg_path("ignore")), working_tree)
    ignore_case = settings.get("core.ignorecase", "").lower() not in _FALSE_VALUES
    return GitConfig([exclude_file], ignore_case, sorted(source_files))


def approximate_config(working_tree: str, config_files: Sequence[str]) -> GitConfig:
    """Parse `config_files` without git, erring toward exclusion: every include and every core.excludesFile applies."""
    exclude_files, ignore_case = [_get_xdg_path("ignore")], False
    source_files = list(map(os.path.realpath, config_files))
    for source_file in source_files:  # Includes are appended during the loop.
        for key, quoted_value, bare_value in _SETTING.findall(read_small_file(source_file)):
            value = quoted_value or bare_value.strip()
            value = value.replace("\\\\", "\\")
            if key.lower() == "excludesfile":
                exclude_files.append(_resolve_path(value, working_tree))
            elif key.lower() == "ignorecase":
                ignore_case = value.lower() not in _FALSE_VALUES
            else:
                included_file = os.path.realpath(_resolve_path(value, os.path.dirname(source_file)))
                if included_file not in source_files:
                    source_files.append(included_file)
    return GitConfig(exclude_files, ignore_case, source_files)


def _get_xdg_path(name: str) -> str:
    return os.path.join(os.environ.get("XDG_CONFIG_HOME") or _resolve_path("~/.config", ""), "git", name)


def _resolve_path(value: str, base_directory: str) -> str:
    path = value.removeprefix(":(optional)")
    if path.startswith("~/") and "HOME" in os.environ:  # On Windows git reads HOME, and expanduser does not.
        return os.path.join(os.environ["HOME"], path.removeprefix("~/"))
    return os.path.join(base_directory, os.path.expanduser(path))
