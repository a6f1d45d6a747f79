"""The record that ties a default index to its project, and the rules that match a directory to a record."""

import json
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple, Self

from lexpand.errors import LexpandError
from lexpand.index import Index
from lexpand.storage.protocols import Store, SyncStateReader
from lexpand.storage.sqlite.connection import DATABASE_FILE_NAME
from lexpand.utils.data_directory import get_data_directory, get_data_subdirectory
from lexpand.utils.directory_identity import DirectoryIdentity, has_same_files

_RECORD_FILE_NAME = "project.json"


def find_project(directory: Path) -> Path:
    """Return the git working tree that contains `directory`, or else `directory` itself."""
    directory = directory.resolve()
    for ancestor in (directory, *directory.parents):
        if (ancestor / ".git").exists() and not contains_home_directory(ancestor):
            return ancestor
    return directory


def contains_home_directory(directory: Path) -> bool:
    """Return whether `directory` is too large to be a project. A desktop app's working directory often is."""
    return Path.home().resolve().is_relative_to(directory)


def get_recorded_identity(reader: SyncStateReader, root: str) -> DirectoryIdentity | None:
    """Return the identity of the directory that the last sync found at `root`."""
    serialized_identity = reader.get_directory_identity(root)
    return DirectoryIdentity.parse(serialized_identity) if serialized_identity else None


class Project(NamedTuple):
    """The directory that was at `path` at one point in time. `identity` is None if there was none.

    git deletes and creates directories at a branch switch. So inside a working tree, `identity` is that of the tree,
    and `subdirectory` is the path from there.
    """

    path: Path
    identity: DirectoryIdentity | None
    subdirectory: str = "."

    @classmethod
    def read(cls, path: Path) -> Self:
        """Describe the directory that is at `path` now."""
        working_tree = find_project(path)
        if not path.is_relative_to(working_tree):  # A symbolic link, such as one that was left behind after a move.
            return cls(path, None)
        return cls(path, DirectoryIdentity.read(working_tree), path.relative_to(working_tree).as_posix())


class ProjectRecord(NamedTuple):
    """The project of the index at `location`. `is_inferred` is True if that index has no record file."""

    location: Path
    project: Project
    is_inferred: bool = False

    @classmethod
    def read(cls, location: Path) -> Self | None:
        """Return None if the record file is missing or malformed."""
        try:
            fields = json.loads((location / _RECORD_FILE_NAME).read_bytes())
            identity = DirectoryIdentity.parse(fields["identity"])
            return cls(location, Project(Path(fields["path"]), identity, fields["subdirectory"]))
        except (OSError, ValueError, LookupError, TypeError):
            return None

    @classmethod
    def infer(cls, location: Path) -> Self | None:
        """Find the project among the roots of an index without a record file, whose name is a hash of that path."""
        for store in _iter_stores(location):
            with suppress(LexpandError), store.open_snapshot() as snapshot:
                for root in snapshot.list_recorded_directories():
                    if get_default_location(Path(root)) != location:
                        continue
                    if identity := get_recorded_identity(snapshot, root):
                        return cls(location, Project(Path(root), identity), is_inferred=True)
        return None

    def write(self) -> None:
        fields = {
            "path": str(self.project.path),
            "identity": str(self.project.identity or ""),
            "subdirectory": self.project.subdirectory,
        }
        temporary_file = self.location / f"{_RECORD_FILE_NAME}.new"
        temporary_file.touch(mode=0o600)
        temporary_file.write_text(json.dumps(fields), "ascii")
        temporary_file.replace(self.location / _RECORD_FILE_NAME)

    def matches_identity(self, candidate: Project) -> bool:
        """Return whether `candidate` is the recorded directory. Without birth times, its path must be equal too."""
        if self.is_inferred:
            return self._matches_inferred_identity(candidate.path)
        recorded = self.project
        if recorded.identity is None or candidate.subdirectory != recorded.subdirectory:
            return False
        if candidate.path == recorded.path:
            return recorded.identity.matches_loosely(candidate.identity)
        return recorded.identity.matches_strictly(candidate.identity)

    def matches_files(self, directory: Path) -> bool:
        """Return whether `directory` has the files that were last indexed. This opens the index's databases."""
        recorded_path = str(self.project.path)
        stat_signatures: dict[str, str] = {}
        for store in _iter_stores(self.location):
            with suppress(LexpandError), store.open_snapshot() as snapshot:
                stat_signatures |= snapshot.get_stat_signatures([recorded_path])
        return has_same_files(str(directory), recorded_path, stat_signatures, self.project.identity)

    def has_identity_at(self, path: Path) -> bool:
        """Return whether the directory that is at `path` now has the recorded identity."""
        return self.matches_identity(Project.read(path))

    def is_at_recorded_path(self) -> bool:
        return self.has_identity_at(self.project.path) or self.matches_files(self.project.path)

    def is_in_recorded_parent(self) -> bool:
        """Return whether the recorded directory is still in its parent directory, under any name."""
        return any(map(self.has_identity_at, self.project.path.parent.glob("*/")))

    def _matches_inferred_identity(self, directory: Path) -> bool:
        """Compare with the identity of a root, which is that of the directory itself and can lack a birth time."""
        identity = DirectoryIdentity.read(directory)
        if identity is None:
            return False
        # A directory that was created after the index's last write has only reused the inode or the path.
        write_times = [file.stat().st_mtime_ns for file in self.location.glob(f"*/{DATABASE_FILE_NAME}")]
        if write_times and identity.birth_time_ns > max(write_times):
            return False
        recorded = self.project
        if directory == recorded.path:
            return recorded.identity is None or recorded.identity.inode == identity.inode
        return identity.birth_time_ns != 0 and identity.matches_loosely(recorded.identity)


def list_index_locations() -> list[Path]:
    """Return the location of every index in the data directory."""
    return sorted(get_data_directory().glob("*/"))


def get_default_location(project_path: Path) -> Path:
    """Return the location of the first index that is created for a project at `project_path`."""
    return get_data_subdirectory(project_path.name, bytes(project_path))


def _iter_stores(location: Path) -> Iterator[Store]:
    with suppress(LexpandError), closing(Index(location)) as index:
        yield from map(index.open_store, index.get_states())
