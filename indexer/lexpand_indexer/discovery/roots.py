"""The directories that may be read, and the document ids of the files in them."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path

from lexpand import limits
from lexpand.errors import InvalidArgumentError
from lexpand_indexer.utils.paths import (
    escape_path,
    find_nearest_ancestor,
    is_within,
    iter_ancestors,
    remove_nested_paths,
)


class Roots:
    """The root directories, in canonical form. A root inside another is dropped.

    Attributes:
        directories: The roots, in the order of the argument.
        paths: The same roots as a set of strings.
    """

    def __init__(self, directories: Sequence[Path]) -> None:
        canonical_directories = dict.fromkeys(map(canonicalize_path, directories))
        self.paths = frozenset(remove_nested_paths(map(str, canonical_directories)))
        self.directories = [directory for directory in canonical_directories if str(directory) in self.paths]
        for path in self.paths:
            if escape_path(path) != path:
                raise InvalidArgumentError(f"the name of the directory {escape_path(path)} is not UTF-8. Rename it.")

    def resolve_path(self, path: str) -> Path:
        """Return the canonical form of `path`, which is absolute or relative to a root. It need not exist.

        Raises:
            InvalidArgumentError: `path` is malformed, or is outside the roots after its links are resolved.
        """
        self._validate_path(path)
        base_directories = list(self.directories)
        if len(self.directories) > 1:  # Ids then start with the name of their root.
            base_directories += [root.parent for root in self.directories]
        candidates = (canonicalize_path(base / os.path.expanduser(path)) for base in base_directories)
        allowed_paths = [candidate for candidate in candidates if is_within(str(candidate), self.paths)]
        if not allowed_paths:
            raise InvalidArgumentError(
                f"path {path} is outside the roots ({', '.join(map(str, self.directories))}). "
                "To add a root, restart the server with `lexpand serve --root DIR`."
            )
        return next(filter(os.path.lexists, allowed_paths), allowed_paths[0])

    def iter_candidate_ids(self, file: str) -> Iterator[str]:
        """Yield unlimited document ids for `file`, best first.

        The first is its path from its root, with the root's name in front if there are several roots. Each later one
        adds a parent directory, and then a number.
        """
        root = find_nearest_ancestor(file, self.paths) or os.path.dirname(file)
        base_directories = list(iter_ancestors(root))
        if len(self.directories) > 1:
            base_directories.remove(root)
        for base_directory in base_directories:
            yield file.removeprefix(base_directory).lstrip(os.sep).replace(os.sep, "/")
        absolute_id = file.replace(os.sep, "/")
        yield absolute_id
        yield from (f"{absolute_id} ({number})" for number in count(2))

    def get_display_path(self, path: str) -> str:
        """Return `path` as replies show it: absolute for a root, and otherwise like the best id."""
        return path if path in self.paths else next(self.iter_candidate_ids(path))

    def _validate_path(self, path: str) -> None:
        if not self.directories:
            raise InvalidArgumentError(
                "there is no root directory, so no path may be read. "
                "Restart the server with `lexpand serve --root DIR`, or pass documents inline."
            )
        if not path or "\0" in path:
            raise InvalidArgumentError('path is empty or contains a NUL character. Use "." for the whole root.')
        if len(path) > limits.MAX_PATH_CHARS:
            raise InvalidArgumentError(
                f"path has {len(path):,} characters; the maximum is {limits.MAX_PATH_CHARS:,}. "
                "To index a text, pass it as a document."
            )


def canonicalize_path(path: Path) -> Path:
    """Resolve symbolic links, and use each name's stored spelling on file systems that ignore case or Unicode form."""
    real_path = Path(os.path.realpath(path))
    canonical_path = Path(real_path.anchor)
    for name in real_path.parts[1:]:
        canonical_path /= _find_stored_name(canonical_path, name)
    return canonical_path


def _find_stored_name(directory: Path, name: str) -> str:
    with suppress(OSError):
        # On a case-sensitive file system, as on Linux, this avoids listing `directory`.
        if name.isascii() and (name == name.swapcase() or not (directory / name.swapcase()).exists()):
            return name
        file_stat = (directory / name).lstat()
        stored_names = os.listdir(directory)
        if name in stored_names:
            return name
        for stored_name in stored_names:
            if os.path.samestat(file_stat, (directory / stored_name).lstat()):
                return stored_name
    return name
