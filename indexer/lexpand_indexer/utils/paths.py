"""Operations on absolute paths as strings. A scan handles thousands, and `pathlib` costs more than the system calls."""

import os
from collections.abc import Container, Iterable, Iterator

type FileVersion = tuple[int, int, int, int] | None

_MAX_SMALL_FILE_BYTES = 1_000_000


def iter_ancestors(path: str) -> Iterator[str]:
    """Yield `path` itself, and then each directory above it."""
    yield path
    while (parent := os.path.dirname(path)) != path:
        yield parent
        path = parent


def list_parent_directories(path: str, top_directory: str) -> list[str]:
    """Return the directories from `top_directory` down to the parent of `path`."""
    parents = [ancestor for ancestor in iter_ancestors(path) if len(top_directory) <= len(ancestor) < len(path)]
    return parents[::-1]


def find_nearest_ancestor(path: str, candidates: Container[str]) -> str | None:
    """Return the innermost of `candidates` that is `path` or a directory above it."""
    return next((ancestor for ancestor in iter_ancestors(path) if ancestor in candidates), None)


def is_within(path: str, candidates: Container[str]) -> bool:
    """Return whether `path` is at or under one of `candidates`."""
    return find_nearest_ancestor(path, candidates) is not None


def remove_nested_paths(paths: Iterable[str]) -> set[str]:
    """Return those of `paths` that are not under another."""
    paths = set(paths)
    return {path for path in paths if (parent := os.path.dirname(path)) == path or not is_within(parent, paths)}


def escape_path(path: str) -> str:
    """Escape bytes that are not UTF-8, and the lone surrogates that a name can have on Windows."""
    try:
        return path.encode(errors="surrogateescape").decode(errors="backslashreplace")
    except UnicodeEncodeError:
        return path.encode(errors="backslashreplace").decode()


def describe_read_error(error: OSError) -> str:
    """Return the skip reason for a path that raised `error`."""
    return f"cannot be read: {error.strerror}"


def get_file_version(file: str) -> FileVersion:
    """Return an opaque value that changes when `file` is written or replaced, or None if it is inaccessible."""
    try:
        file_stat = os.stat(file)
    except OSError:
        return None
    return file_stat.st_ino, file_stat.st_size, file_stat.st_mtime_ns, file_stat.st_ctime_ns


def read_small_file(file: str) -> str:
    """Read a file that contains paths, up to a NUL byte. Return "" if `file` is unreadable or not a regular file."""
    if not os.path.isfile(file):
        return ""
    try:
        with open(file, "rb") as stream:
            content = stream.read(_MAX_SMALL_FILE_BYTES)
    except OSError:
        return ""
    return content.partition(b"\0")[0].decode(errors="surrogateescape")
