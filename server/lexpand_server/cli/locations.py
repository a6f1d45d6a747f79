"""The index and the root directories that a command uses, where its options do not name them."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from lexpand.errors import InvalidArgumentError
from lexpand.index import Index
from lexpand.project.records import contains_home_directory
from lexpand.project.resolver import find_index_root, open_default_index, open_project_index
lazy from lexpand_indexer.discovery.roots import Roots


class ServerLocations(NamedTuple):
    opened_index: Index
    roots: Roots


def open_index(location: str | None) -> Index:
    """Open `location`, or by default the index of the working directory's project, as `Collection.open` does."""
    return Index(location) if location else open_default_index(Path.cwd())


def resolve_server_locations(
    index_location: str | None, root_directories: Sequence[Path], project_directory: str | None, *, is_http: bool
) -> ServerLocations:
    """Resolve the options of `lexpand serve`. The default index is that of the first root.

    The default root is `project_directory`, or else the working directory. There is none over HTTP, or if that
    directory contains the home directory.
    """
    project = root_directories[0] if root_directories else Path(project_directory or Path.cwd())
    if not root_directories and not is_http and not contains_home_directory(project.resolve()):
        root_directories = [project]
    roots = Roots(root_directories)
    if index_location:
        index = Index(index_location)
    elif roots.directories:
        index = open_project_index(project.resolve())
    else:
        index = open_default_index(project)
    for root in roots.directories:
        # If the index exists, a missing root is more likely an unmounted disk than a typo.
        if not os.path.isdir(root) and (os.path.lexists(root) or not index.list_collections()):
            raise _create_root_error(root)
    return ServerLocations(index, roots)


def resolve_install_roots(root_directories: Sequence[Path], project: Path) -> list[Path]:
    """Return the absolute roots for a client's configuration. The default is `project`."""
    for root in root_directories:
        if not root.is_dir():
            raise _create_root_error(root)
    if not root_directories and contains_home_directory(project):
        raise InvalidArgumentError(
            f"{project} is or contains the home directory, so it is not indexed by default. "
            "Run this command in a project's directory, or pass --root."
        )
    return [root.resolve() for root in root_directories or [project]]


def resolve_path_roots(paths: Sequence[Path]) -> Roots:
    """Return the roots for `lexpand index`, which determine the document ids.

    The project is the root of the paths inside it, so that files get the same ids as from its server. Any other
    directory is its own root, and the root of any other file is its parent directory.
    """
    project = find_index_root(Path.cwd())
    is_project_a_root = not contains_home_directory(project)

    def find_root(path: Path) -> Path:
        if is_project_a_root and path.is_relative_to(project):
            return project
        return path if path.is_dir() else path.parent

    return Roots([find_root(path) for path in paths])


def _create_root_error(root: Path) -> InvalidArgumentError:
    return InvalidArgumentError(f"the root {root} is not a directory. Check --root.")
