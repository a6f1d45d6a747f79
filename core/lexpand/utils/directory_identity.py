"""Recognizing a directory after it has been moved, renamed or restored."""

__lazy_modules__ = ["ctypes"]

import ctypes
import heapq
import os
import struct
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple, Self

from lexpand.utils.stat_signature import FileStat, parse_file_stat

# From statx(2): the flag that requests the birth time, the size of the result, and the offset of stx_btime in it.
_STATX_BTIME = 0x800
_STATX_RESULT_BYTES = 256
_STATX_BTIME_OFFSET = 80
_AT_FDCWD = -100
# The most recently modified files best distinguish a project from its template and from its older copies.
_SAMPLE_SIZE = 32
_MIN_MATCHING_FRACTION = 0.75
# NTFS stores times in units of 100 ns, and some copy tools in microseconds.
_MTIME_TOLERANCE_NS = 1000


class DirectoryIdentity(NamedTuple):
    """The attributes that survive a rename. `birth_time_ns` is 0 if the file system does not record one.

    File systems reuse inode numbers at once, and device numbers can change at a reboot. So only an inode with its
    birth time is unique.
    """

    device: int
    inode: int
    birth_time_ns: int = 0

    @classmethod
    def read(cls, directory: str | Path) -> Self | None:
        """Return the identity of `directory`, or None if there is no directory at that path."""
        try:
            file_stat = os.stat(os.path.join(directory, ""))  # noqa: PTH116, PTH118  The trailing separator rejects files.
        except OSError:
            return None
        return cls(file_stat.st_dev, file_stat.st_ino, _get_birth_time_ns(directory, file_stat))

    @classmethod
    def parse(cls, text: str) -> Self:
        """Parse the stored form, which `str` returns."""
        return cls(*map(int, text.split()))

    def __str__(self) -> str:
        return f"{self.device} {self.inode} {self.birth_time_ns}"

    def matches_strictly(self, other: Self | None) -> bool:
        """Return whether `other` has the same inode and a birth time that is known and equal."""
        if other is None or not self.birth_time_ns:
            return False
        return self.inode == other.inode and self.birth_time_ns == other.birth_time_ns

    def matches_loosely(self, other: Self | None) -> bool:
        """Like `matches_strictly`, but accept an equal device and inode if either birth time is unknown."""
        if other is None or (self.birth_time_ns and other.birth_time_ns):
            return self.matches_strictly(other)
        return self.device == other.device and self.inode == other.inode


def has_same_files(
    directory: str,
    recorded_directory: str,
    stat_signatures: Mapping[str, str],
    recorded_identity: DirectoryIdentity | None,
) -> bool:
    """Return whether `directory` has the files that `stat_signatures` describe, by path under `recorded_directory`.

    A move to another disk and a restore from a backup preserve sizes and modification times. A new clone does not.
    But two projects that were unpacked from one archive match too. So a directory with another name on the same disk
    also needs a file that was modified after the birth time in `recorded_identity`.
    """
    file_stats = ((parse_file_stat(signature), path) for path, signature in stat_signatures.items())
    sample = heapq.nlargest(_SAMPLE_SIZE, ((file_stat, path) for file_stat, path in file_stats if file_stat))
    matching_mtimes = [
        file_stat.mtime_ns
        for file_stat, path in sample
        if _matches_file_stat(Path(directory, Path(path).relative_to(recorded_directory)), file_stat)
    ]
    if not sample or len(matching_mtimes) < _MIN_MATCHING_FRACTION * len(sample):
        return False
    if recorded_identity is None or Path(directory).name == Path(recorded_directory).name:
        return True
    is_on_other_device = Path(directory).stat().st_dev != recorded_identity.device
    return is_on_other_device or max(matching_mtimes) >= recorded_identity.birth_time_ns


def _matches_file_stat(file: Path, expected: FileStat) -> bool:
    try:
        file_stat = file.lstat()
    except OSError:
        return False
    is_within_tolerance = abs(file_stat.st_mtime_ns - expected.mtime_ns) < _MTIME_TOLERANCE_NS
    # tar and some file systems store only whole seconds.
    is_truncated = file_stat.st_mtime_ns == expected.mtime_ns - expected.mtime_ns % 10**9
    return file_stat.st_size == expected.size and (is_within_tolerance or is_truncated)


def _get_birth_time_ns(directory: str | Path, file_stat: os.stat_result) -> int:
    if sys.platform != "linux":
        return int(getattr(file_stat, "st_birthtime", 0) * 10**9)
    # os.statx is missing from interpreters that were built for older C libraries, as portable builds are.
    statx = getattr(ctypes.CDLL(None), "statx", None)
    result = ctypes.create_string_buffer(_STATX_RESULT_BYTES)
    if not statx or statx(_AT_FDCWD, os.fsencode(directory), 0, _STATX_BTIME, result) != 0:
        return 0
    (returned_fields,) = struct.unpack_from("I", result)
    seconds, nanoseconds = struct.unpack_from("qI", result, _STATX_BTIME_OFFSET)
    return int(seconds * 10**9 + nanoseconds) if returned_fields & _STATX_BTIME else 0
