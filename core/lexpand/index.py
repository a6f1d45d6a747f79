"""An index: the collections in one directory or one Qdrant, which share their workers."""

import re
from pathlib import Path

from lexpand.errors import InvalidArgumentError, LexpandError, NotFoundError, StoreUnavailableError
from lexpand.index_locks import IndexLocks
from lexpand.storage.backends import resolve_backend
from lexpand.storage.protocols import Catalog, Store
from lexpand.storage.records import CollectionState

DEFAULT_COLLECTION = "default"
# Over a network, each poll costs several requests.
_MIN_REMOTE_POLL_SECONDS = 0.5
_COLLECTION_NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,63}")
# Rejected on every platform, so that an index can be moved to Windows.
_WINDOWS_DEVICE_NAME = re.compile(r"con|prn|aux|nul|(com|lpt)[0-9]")


def normalize_collection_name(name: str) -> str:
    """Return `name` in lower case, as some file systems ignore case. Reject it if it is unsafe as a directory name."""
    normalized = name.lower()
    if not _COLLECTION_NAME.fullmatch(normalized):
        raise InvalidArgumentError(
            f"collection name {name[:80]!r} is invalid. Use up to 64 ASCII letters and digits, joined by - or _."
        )
    if _WINDOWS_DEVICE_NAME.fullmatch(normalized):
        raise InvalidArgumentError(f"collection name {name!r} is a reserved device name on Windows. Choose another.")
    return normalized


class Index:
    """The collections at a location. Nothing is written until a collection is created.

    Attributes:
        location: The absolute directory path or the Qdrant URL.
        directory: Holds this machine's locks and the worker's log.
        previous_location: For a project's default index, the index of an earlier project at the same path.
    """

    previous_location: Path | None = None

    def __init__(self, location: str | Path) -> None:
        self.location, self.directory, self.capabilities, self._open_catalog = resolve_backend(location)
        self.locks = IndexLocks(self.directory)
        self._catalog: Catalog | None = None
        self._stores: dict[str, Store] = {}

    def list_collections(self) -> list[str]:
        return sorted(filter(_COLLECTION_NAME.fullmatch, self._get_catalog().list_collections()))

    def open_store(self, name: str, *, create: bool = False) -> Store:
        """Return the store of a collection. Without `create`, raise `NotFoundError` if it does not exist."""
        name = normalize_collection_name(name)
        if name not in self._stores:
            existing_names = self.list_collections()
            if name not in existing_names:
                if not create:
                    fix = f"Choose one of: {', '.join(existing_names)}." if existing_names else "Index something first."
                    raise NotFoundError(f"there is no collection {name!r} in {self.location}. {fix}")
                self._get_catalog().create_collection(name)
            self._stores.setdefault(name, self._get_catalog().open_store(name))
        return self._stores[name]

    def check_root(self, root: str) -> None:
        """Raise `LexpandError` if `root` must not be synced. Only a project's default index is tied to a directory."""

    def get_states(self) -> dict[str, CollectionState]:
        """Return the state of each readable collection, by name. An unreadable one raises its error when it is used."""
        states = {}
        for name in self.list_collections():
            try:
                states[name] = self.open_store(name).get_state()
            except StoreUnavailableError:
                raise
            except LexpandError:
                continue
        return states

    def find_pending_work(self) -> dict[Store, CollectionState]:
        """Return the collections that need a worker."""
        return {self.open_store(name): state for name, state in self.get_states().items() if state.needs_worker}

    def has_worker(self, state: CollectionState) -> bool:
        """Return whether the collection with `state` has a worker, on this machine or another."""
        return state.has_live_worker or self.locks.is_worker_running()

    def get_poll_interval(self, local_seconds: float) -> float:
        """Return the seconds to wait between polls: `local_seconds`, or longer for a remote index."""
        return max(local_seconds, _MIN_REMOTE_POLL_SECONDS) if self.capabilities.has_blocking_reads else local_seconds

    def close(self) -> None:
        for store in self._stores.values():
            store.close()
        if self._catalog:
            self._catalog.close()

    def _get_catalog(self) -> Catalog:
        if self._catalog is None:
            self._catalog = self._open_catalog()
        return self._catalog
