"""Creating git repositories, and listing their files with git and with a scan."""

import os
import subprocess
from pathlib import Path

from lexpand_indexer.discovery.scanner import scan_paths

_COMMIT_OPTIONS = ("-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgSign=false")


def run_git(directory, *arguments):
    process = subprocess.run(["git", *_COMMIT_OPTIONS, *arguments], cwd=directory, check=True, capture_output=True)
    return os.fsdecode(process.stdout)


def commit_files(directory, *paths):
    """Commit `paths` even if they are ignored, creating the repository if necessary."""
    run_git(directory, "init")
    run_git(directory, "--literal-pathspecs", "add", "--force", "--", *paths)
    run_git(directory, "commit", "--allow-empty", "--message", "Add files")


def list_git_candidates(directory):
    """Return the files that git tracks or would add."""
    return set(run_git(directory, "ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0")[:-1])


def scan_root(root, *paths):
    """Scan `paths`, by default `root`. Return the candidate files and the skip reasons, with relative paths."""
    scan = scan_paths(
        set(map(str, paths or [root])),
        roots={str(root)},
        path_rules={str(root): True},
        index_directory="",
        indexed_files=(),
        loader_version=0,
    )
    relative_paths = {path: Path(path).relative_to(root).as_posix() for path in scan.stat_signatures}
    candidates = {relative_paths[path] for path in scan.stat_signatures.keys() - scan.skip_reasons.keys()}
    return candidates, {relative_paths[path]: reason for path, reason in scan.skip_reasons.items()}


def list_scan_candidates(root, *paths):
    candidates, _ = scan_root(root, *paths)
    return candidates
