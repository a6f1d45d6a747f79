"""The file locks that coordinate one machine's processes on an index."""

__lazy_modules__ = ["filelock"]

import os
from contextlib import AbstractContextManager, suppress
from functools import cached_property
from hashlib import sha256
from pathlib import Path

from filelock import BaseFileLock

from lexpand.utils.locks import acquire_first_free_lock, create_lock, is_locked

# Longer than another process holds the worker lock when it only tests it.
_WORKER_LOCK_TIMEOUT_SECONDS = 1
# The time that a server has to exit when its client restarts it.
_MODEL_LOCK_TIMEOUT_SECONDS = 2


class IndexLocks:
    """The worker lock, the sync locks and the model locks in `directory`."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._worker_lock_file = directory / "worker.lock"

    @cached_property
    def _worker_lock(self) -> BaseFileLock:
        return create_lock(self._worker_lock_file)

    def try_acquire_worker_lock(self) -> bool:
        """Become the index's only worker on this machine. Return False if another process is."""
        with suppress(TimeoutError):
            if not self._worker_lock.is_locked:
                self._worker_lock.acquire(timeout=_WORKER_LOCK_TIMEOUT_SECONDS)
        return self._worker_lock.is_locked

    def release_worker_lock(self) -> None:
        """Release the worker lock if this thread holds it."""
        self._worker_lock.release()

    def is_worker_running(self) -> bool:
        """Return whether any process holds the worker lock."""
        return self._directory.exists() and is_locked(self._worker_lock_file)

    def get_sync_lock(self, collection_name: str) -> BaseFileLock:
        """Return the lock that serializes syncs, so that no two read the same file or assign the same id."""
        return create_lock(self._directory / f"{collection_name}.sync.lock")

    def acquire_model_lock(self, collection_name: str, model_name: str) -> AbstractContextManager[Path]:
        """Signal to other servers that a running server is configured with this model. Many can hold it at once."""
        return acquire_first_free_lock(self._directory, _get_model_lock_name(collection_name, model_name))

    def is_model_locked(self, collection_name: str, model_name: str) -> bool:
        """Return whether any server holds `acquire_model_lock` with these arguments."""
        files = self._directory.glob(f"{_get_model_lock_name(collection_name, model_name)}-*.lock")
        return any(is_locked(file, _MODEL_LOCK_TIMEOUT_SECONDS) for file in files)


def _get_model_lock_name(collection_name: str, model_name: str) -> str:
    return f"{collection_name}.model-{sha256(os.fsencode(model_name)).hexdigest()[:12]}"
