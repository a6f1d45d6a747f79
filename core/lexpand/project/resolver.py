"""The default index of a project: it follows the project's directory, and no other directory inherits it.

Each index in the data directory has a record of its project's path and identity. Nothing is written to the project.
"""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import override

from lexpand.errors import NotFoundError
from lexpand.index import Index
from lexpand.project.records import Project, ProjectRecord, find_project, get_default_location, list_index_locations
from lexpand.storage.protocols import Store
from lexpand.utils.data_directory import get_data_subdirectory
from lexpand.utils.locks import create_lock


class _ProjectIndex(Index):
    """An index that writes its record before it creates its first collection."""

    def __init__(self, record: ProjectRecord, previous_location: Path | None) -> None:
        super().__init__(record.location)
        self._record = record
        self.previous_location = previous_location

    @override
    def open_store(self, name: str, *, create: bool = False) -> Store:
        if create and not self.list_collections():
            with suppress(OSError):  # Creating the collection then fails too, and reports the cause.
                self.directory.mkdir(mode=0o700, parents=True, exist_ok=True)
                self.save_record()
        return super().open_store(name, create=create)

    @override
    def check_root(self, root: str) -> None:
        project_path = self._record.project.path
        if not Path(root).is_relative_to(project_path):
            return
        stored_record = ProjectRecord.read(self.directory)
        if stored_record is None:
            return
        if stored_record.project.path != project_path:
            raise NotFoundError(
                f"the project at {project_path} has moved to {stored_record.project.path}. Restart the server there."
            )
        if project_path.is_dir() and not stored_record.is_at_recorded_path():
            raise NotFoundError(f"another directory has replaced the project at {project_path}. Restart the server.")

    def save_record(self) -> None:
        """Write the record. If the project has moved, first update the paths in every collection."""
        project_path = self._record.project.path
        with create_lock(self.directory / "project.lock"):
            stored_record = ProjectRecord.read(self.directory) or ProjectRecord.infer(self.directory)
            if stored_record and stored_record.project.path != project_path:
                for name in self.get_states():
                    self.open_store(name).move_directory(str(stored_record.project.path), str(project_path))
            self._record.write()


def open_default_index(directory: Path) -> Index:
    """Open the index that a command in `directory` uses."""
    stored_records = _read_stored_records()
    return _open_index(_find_index_root(directory, stored_records), stored_records)


def find_index_root(directory: Path) -> Path:
    """Return the innermost ancestor of `directory` within its project that has an index, or else the project."""
    project_path = find_project(directory)
    if project_path == directory.resolve():  # The common case needs no records.
        return project_path
    return _find_index_root(directory, _read_stored_records())


def open_project_index(project_path: Path) -> Index:
    """Open the index of exactly `project_path`, which must be resolved. Document ids are relative to it."""
    return _open_index(project_path, _read_stored_records())


def _read_stored_records() -> list[ProjectRecord]:
    return list(filter(None, map(ProjectRecord.read, list_index_locations())))


def _find_index_root(directory: Path, stored_records: Sequence[ProjectRecord]) -> Path:
    directory = directory.resolve()
    project_path = find_project(directory)
    for ancestor in (directory, *directory.parents):
        if ancestor == project_path:
            break
        if _match_record(Project.read(ancestor), _add_inferred_record(stored_records, ancestor)):
            return ancestor
    return project_path


def _open_index(project_path: Path, stored_records: Sequence[ProjectRecord]) -> Index:
    project = Project.read(project_path)
    records = _add_inferred_record(stored_records, project_path)
    matched_record = _match_record(project, records) or _match_orphaned_record(project, records)
    location = matched_record.location if matched_record else _choose_new_location(project, records)
    previous_locations = (
        record.location for record in records if record.project.path == project_path and record != matched_record
    )
    current_record = ProjectRecord(location, project)
    index = _ProjectIndex(current_record, next(previous_locations, None))
    if matched_record and project.identity and matched_record != current_record:
        with suppress(OSError):  # The next start tries again.
            index.save_record()
    return index


def _choose_new_location(project: Project, records: Sequence[ProjectRecord]) -> Path:
    """Return the default location for the path of `project`, unless another project's index is there."""
    location = get_default_location(project.path)
    if all(record.location != location for record in records):
        return location
    return get_data_subdirectory(project.path.name, bytes(project.path) + str(project.identity).encode())


def _add_inferred_record(records: Sequence[ProjectRecord], project_path: Path) -> Sequence[ProjectRecord]:
    """Return `records` and, if the index at the default location for `project_path` lacks one, an inferred record."""
    location = get_default_location(project_path)
    if not location.exists() or any(record.location == location for record in records):
        return records
    record_without_identity = ProjectRecord(location, Project(project_path, None), is_inferred=True)
    return [*records, ProjectRecord.infer(location) or record_without_identity]


def _match_record(project: Project, records: Sequence[ProjectRecord]) -> ProjectRecord | None:
    """Match `project` by its identity, or by its files among the indexes that were last used at its path."""
    same_path_records = [record for record in records if record.project.path == project.path]
    if not project.path.is_dir():  # Its disk may be unmounted.
        return max(same_path_records, key=lambda record: record.location.stat().st_mtime, default=None)
    for record in same_path_records:
        if record.matches_identity(project):
            return record
    for record in records:
        # A bind mount or a file system snapshot has the identity of a directory that is still at its recorded path.
        if record.matches_identity(project) and not record.has_identity_at(record.project.path):
            return record
    return next((record for record in same_path_records if record.matches_files(project.path)), None)


def _match_orphaned_record(project: Project, records: Sequence[ProjectRecord]) -> ProjectRecord | None:
    """Match `project` among all indexes whose project has left its recorded path. This opens their databases."""
    known_locations = {record.location for record in records}
    other_locations = (location for location in list_index_locations() if location not in known_locations)
    inferred_records = filter(None, map(ProjectRecord.infer, other_locations))
    orphaned_records = [record for record in (*records, *inferred_records) if not record.is_at_recorded_path()]
    file_matches = (
        record
        for record in orphaned_records
        if record.matches_files(project.path) and not record.is_in_recorded_parent()
    )
    return _match_record(project, orphaned_records) or next(file_matches, None)
