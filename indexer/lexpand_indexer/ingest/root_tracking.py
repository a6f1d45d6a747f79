"""Distinguish a root that was moved from one that is unmounted, emptied or new."""

import os
from collections.abc import Container, Iterable
from itertools import takewhile

from lexpand.collection import Collection
from lexpand.project.records import get_recorded_identity
from lexpand.storage.protocols import Store, SyncStateReader
from lexpand.utils.directory_identity import DirectoryIdentity, has_same_files
from lexpand_indexer.utils.paths import is_within, iter_ancestors

ROOT_UNAVAILABLE = "is missing, or its disk is not mounted; its documents are kept"


def track_roots(collection: Collection, roots: Iterable[str]) -> list[str]:
    """Record the identity of each root. If it was recorded at another path, move its documents from there.

    Return the roots that are unavailable. An unmounted disk leaves no directory, or a different, empty one. A
    directory that was emptied keeps its identity.
    """
    store = collection.store
    unavailable_roots = []
    new_identities = {}
    for root in roots:
        identity = DirectoryIdentity.read(root)
        with store.open_snapshot() as snapshot:
            recorded_identity = get_recorded_identity(snapshot, root)
        if identity is None or _is_empty_replacement(root, recorded_identity):
            unavailable_roots.append(root)
        elif identity != recorded_identity:
            collection.index.check_root(root)
            new_identities[root] = identity
    moves = {source: root for root in new_identities for source in _find_former_paths(collection, root)}
    for source in moves.keys() & new_identities.keys():  # Roots that have swapped their paths must not merge.
        temporary_path = f"{source}.lexpand-moving"
        store.move_directory(source, temporary_path)
        moves[temporary_path] = moves.pop(source)
    for source, root in moves.items():
        store.move_directory(source, root)
    for root, identity in new_identities.items():
        store.set_directory_identity(root, str(identity))
    return sorted(unavailable_roots)


def track_named_directory(collection: Collection, directory: str, roots: Container[str]) -> list[str]:
    """Like `track_roots`, for a directory under `roots` that a user names.

    Return its former paths that are under `roots` too. The caller must sync those, because ids change with the path.
    """
    store = collection.store
    identity = DirectoryIdentity.read(directory)
    if identity is None:
        return []
    with store.open_snapshot() as snapshot:
        if identity == get_recorded_identity(snapshot, directory):
            return []
        excluded_paths = [path for path, is_included in snapshot.get_path_rules().items() if not is_included]
    former_paths = []
    for source in _find_former_paths(collection, directory):
        if is_within(source, roots):
            former_paths.append(source)
            moved_paths = (
                directory + path.removeprefix(source) for path in excluded_paths if is_within(path, {source})
            )
            store.set_path_rules(dict.fromkeys(moved_paths, False))
        else:
            store.move_directory(source, directory)
    store.set_directory_identity(directory, str(identity))
    return former_paths


def record_mount_points(store: Store, files: Iterable[str], roots: Container[str]) -> None:
    """Record the identity of each mount point between a root and one of `files`, to detect a later unmount."""
    directories: set[str] = set()
    for parent in set(map(os.path.dirname, files)):
        directories.update(takewhile(lambda directory: directory not in roots, iter_ancestors(parent)))
    for mount_point in filter(os.path.ismount, directories):
        with store.open_snapshot() as snapshot:
            recorded_identity = get_recorded_identity(snapshot, mount_point)
        identity = DirectoryIdentity.read(mount_point)
        if identity and identity != recorded_identity:
            store.set_directory_identity(mount_point, str(identity))


def list_unmounted_directories(store: Store) -> list[str]:
    """Return the recorded directories that are now empty and on another device, like a mount point without its disk."""
    with store.open_snapshot() as snapshot:
        identities = {path: get_recorded_identity(snapshot, path) for path in snapshot.list_recorded_directories()}
    return [
        path
        for path, identity in identities.items()
        if identity and _is_empty_replacement(path, identity) and os.stat(path).st_dev != identity.device
    ]


def _is_empty_replacement(directory: str, recorded_identity: DirectoryIdentity | None) -> bool:
    """Return whether `directory` is empty, and is not the directory that was recorded at that path."""
    if recorded_identity is None or recorded_identity.matches_loosely(DirectoryIdentity.read(directory)):
        return False
    try:
        return not os.listdir(directory)
    except OSError:
        return False


def _find_former_paths(collection: Collection, directory: str) -> list[str]:
    is_multi_host = collection.index.capabilities.is_multi_host
    with collection.store.open_snapshot() as snapshot:
        sources = (source for source in snapshot.list_recorded_directories() if source != directory)
        return [source for source in sources if _has_moved(snapshot, source, directory, is_multi_host=is_multi_host)]


def _has_moved(reader: SyncStateReader, source: str, target: str, *, is_multi_host: bool) -> bool:
    """Return whether the directory that was recorded at `source` is now at `target`."""
    recorded_identity = get_recorded_identity(reader, source)
    source_identity = DirectoryIdentity.read(source)
    if recorded_identity is None or recorded_identity.matches_loosely(source_identity):
        return False
    target_identity = DirectoryIdentity.read(target)
    if recorded_identity.matches_strictly(target_identity):
        return True
    if is_multi_host:  # `source` may be a copy on another machine, with the same files and even the same inode.
        return False
    # Without a birth time, `target` may have reused the inode of a directory that was replaced at `source`.
    may_be_reused_inode = not recorded_identity.birth_time_ns and source_identity is not None
    if recorded_identity.matches_loosely(target_identity) and not may_be_reused_inode:
        return True
    stat_signatures = reader.get_stat_signatures([source])
    if not has_same_files(target, source, stat_signatures, recorded_identity):
        return False
    return not has_same_files(source, source, stat_signatures, recorded_identity)
