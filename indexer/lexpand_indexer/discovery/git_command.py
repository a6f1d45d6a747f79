"""Run a read-only git command without executing anything that the repository supplies or configures."""

import os
import shutil
import subprocess
import sys

from lexpand.errors import LexpandError
from lexpand_indexer.utils.paths import is_within

_TIMEOUT_SECONDS = 20
# Reading the index starts core.fsmonitor, and converting it to a sparse index writes tree objects.
# An empty core.fsmonitor disables it in every version; before 2.36, "false" is the name of a command.
_CONFIG_OVERRIDES = ("core.fsmonitor=", f"core.hooksPath={os.devnull}", "index.sparse=false")
_ENVIRONMENT_OVERRIDES = frozendict(
    GIT_OPTIONAL_LOCKS="0",
    # Expanding a sparse index reads trees, which a partial clone fetches on demand through a configurable command.
    GIT_NO_LAZY_FETCH="1",
    GIT_ALLOW_PROTOCOL="",  # For versions without GIT_NO_LAZY_FETCH. It overrides protocol.*.allow.
    LC_ALL="C",
)
_MAX_STDERR_CHARS = 200


class GitError(LexpandError):
    """git is not installed, has rejected the repository or has timed out."""


def find_git_executable(working_tree: str) -> str | None:
    """Search PATH for git, except in `working_tree` and in the current directory, which Windows would try first."""
    name = "git.exe" if sys.platform == "win32" else "git"
    for directory in filter(os.path.isabs, os.get_exec_path()):
        executable = shutil.which(os.path.join(directory, name))
        if executable and not is_within(os.path.realpath(directory), {working_tree}):
            return executable
    return None


def run_git(working_tree: str, *arguments: str) -> bytes:
    """Run git in `working_tree` and return its stdout.

    The repository is discovered, not passed as --git-dir, so that git applies its safe.directory check.

    Raises:
        GitError: The command did not succeed.
    """
    executable = find_git_executable(working_tree)
    if executable is None:
        raise GitError("PATH has no git outside the working tree")
    options = [argument for override in _CONFIG_OVERRIDES for argument in ("-c", override)]
    try:
        process = subprocess.run(
            [executable, "--no-pager", "-C", working_tree, *options, *arguments],
            env=_build_environment(working_tree),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_TIMEOUT_SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired as error:
        raise GitError(f"git timed out after {_TIMEOUT_SECONDS} s") from error
    except OSError as error:
        raise GitError(f"git did not start: {error.strerror}") from error
    if process.returncode != 0:
        message = process.stderr.decode(errors="replace").strip().partition("\n")[0]
        raise GitError(f"git exited with status {process.returncode}: {message[:_MAX_STDERR_CHARS]}")
    return process.stdout


def _build_environment(working_tree: str) -> dict[str, str]:
    """Drop GIT_DIR, GIT_INDEX_FILE and the like, which a hook inherits. GIT_CONFIG_* is the user's configuration."""
    inherited_variables = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("GIT_") or name.startswith("GIT_CONFIG_")
    }
    return {**inherited_variables, **_ENVIRONMENT_OVERRIDES, "GIT_CEILING_DIRECTORIES": os.path.dirname(working_tree)}
