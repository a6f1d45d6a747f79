"""Segment files: written once, memory-mapped, and verified if anything else has modified them.

A file ends in a CRC-32 of its name and content. Verifying that at every start would take time in proportion to the
index size. So the name, FIELD-SIZE-MTIME-UUID.postings, records the file's size and modification time, and only a file
whose stat signature differs from those is verified.
"""

import mmap
import os
import sys
import time
import uuid
import zlib
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path

SEGMENT_FILE_SUFFIX = ".postings"
_CHECKSUM_BYTES = 4
_FAT_MTIME_RESOLUTION_SECONDS = 2

# A file's size in bytes, and its modification time in nanoseconds.
type _StatSignature = tuple[int, int]


class CorruptSegmentError(Exception):
    """A segment file is missing, or fails its checksum. The store rebuilds it, so users never see this error."""


class SegmentFile:
    """The memory-mapped `content` of an intact file. The constructor raises `CorruptSegmentError` for any other."""

    def __init__(self, path: Path) -> None:
        self._path = str(path)
        try:
            with path.open("rb") as file:
                mapping = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
        except (FileNotFoundError, ValueError) as error:  # `mmap` raises ValueError for an empty file.
            raise CorruptSegmentError(path) from error
        self.content = mapping[:-_CHECKSUM_BYTES]
        if self._get_stat_signature() != _parse_stat_signature(path):
            if _compute_checksum(path, [self.content]) != mapping[-_CHECKSUM_BYTES:]:
                raise CorruptSegmentError(path)
            _set_recorded_mtime(path)
        self._initial_stat_signature = self._get_stat_signature()

    def is_unmodified(self) -> bool:
        """Check the file. Call this before each use, because reading past the end of a truncated mapping crashes."""
        return self._get_stat_signature() == self._initial_stat_signature

    def _get_stat_signature(self) -> _StatSignature | None:
        try:
            stat = os.stat(self._path)  # noqa: PTH116  # `Path.stat` is slower, and every search calls this.
        except FileNotFoundError:
            return None
        return stat.st_size, stat.st_mtime_ns


def write_segment_file(directory: Path, name_prefix: str, buffers: list[memoryview]) -> str:
    """Durably write a file that only the user can access, and return its name."""
    size = sum(buffer.nbytes for buffer in buffers) + _CHECKSUM_BYTES
    # In the past, so that any later write changes it, and rounded, so that every file system can store it.
    mtime_seconds = (int(time.time()) // _FAT_MTIME_RESOLUTION_SECONDS - 1) * _FAT_MTIME_RESOLUTION_SECONDS
    path = directory / f"{name_prefix}-{size}-{mtime_seconds}-{uuid.uuid4().hex}{SEGMENT_FILE_SUFFIX}"
    try:
        with open(path, "xb", opener=partial(os.open, mode=0o600)) as file:
            file.writelines([*buffers, _compute_checksum(path, buffers)])
            file.flush()
            _flush_to_drive(file.fileno())
    except OSError:
        remove_segment_files([path])
        raise
    _set_recorded_mtime(path)
    return path.name


def remove_segment_files(paths: Iterable[Path]) -> None:
    for path in paths:
        with suppress(OSError):  # Windows cannot delete a file that a reader has mapped. A later write retries.
            path.unlink()


def _flush_to_drive(descriptor: int) -> None:
    if sys.platform == "darwin":  # On macOS, fsync leaves the data in the drive's cache.
        import fcntl

        with suppress(OSError):  # Some file systems, such as network mounts, support only fsync.
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    os.fsync(descriptor)


def _compute_checksum(path: Path, buffers: Iterable[memoryview]) -> bytes:
    checksum = zlib.crc32(path.name.encode())
    for buffer in buffers:
        checksum = zlib.crc32(buffer, checksum)
    return checksum.to_bytes(_CHECKSUM_BYTES, "little")


def _parse_stat_signature(path: Path) -> _StatSignature:
    _, size, mtime_seconds, _ = path.name.split("-")
    return int(size), int(mtime_seconds) * 10**9


def _set_recorded_mtime(path: Path) -> None:
    """Set the modification time to the one in the name, which marks the file as verified."""
    _, mtime_ns = _parse_stat_signature(path)
    with suppress(OSError):  # The checksum is then verified at every start.
        os.utime(path, ns=(time.time_ns(), mtime_ns))
