"""The stat signature: the stored string that tells a sync whether a path has changed.

It has three forms:

- "SIZE MTIME_NS CTIME_NS LOADER_VERSION" for a file that was passed to the loader.
- The skip reason for a path that the scan excluded. A reason must not start with a digit.
- An empty string for a file that the next sync must read.
"""

import os
import re
from typing import NamedTuple

_SIZE_AND_MTIME = re.compile(r"(\d+) (\d+) ")


class FileStat(NamedTuple):
    """The part of a stat signature that survives a copy of the file. Instances sort by modification time."""

    mtime_ns: int
    size: int


def format_stat_signature(file_stat: os.stat_result, loader_version: int) -> str:
    return f"{file_stat.st_size} {file_stat.st_mtime_ns} {file_stat.st_ctime_ns} {loader_version}"


def parse_file_size(signature: str) -> int:
    """Return the size in bytes from a result of `format_stat_signature`."""
    return int(signature.partition(" ")[0])


def parse_file_stat(signature: str) -> FileStat | None:
    """Return None if `signature` is empty or a skip reason, or if its modification time is before 1970."""
    match = _SIZE_AND_MTIME.match(signature)
    return FileStat(int(match[2]), int(match[1])) if match else None


def is_outdated_signature(signature: str, loader_version: int) -> bool:
    """Return whether a file with `signature` may have been indexed by a loader other than `loader_version`."""
    if not signature:
        return True
    is_skip_reason = not signature[0].isdigit()
    return not is_skip_reason and not signature.endswith(f" {loader_version}")
