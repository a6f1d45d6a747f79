"""The state that the tool handlers of one server share."""

import copy
import time
from collections.abc import Callable
from typing import Self

from anyio.to_thread import run_sync

from lexpand import Collection
from lexpand.diagnostics.notices import join_notices
from lexpand.index import Index
from lexpand_indexer.discovery.roots import Roots
from lexpand_server.mcp.config import ServerConfig
from lexpand_server.mcp.jobs import JobManager, describe_watcher
from lexpand_server.mcp.polling import wait_until
from lexpand_server.mcp.registry import CollectionRegistry

# Enough to sync a project with few changes. After this time, reads return at once, with a notice about the sync.
_INITIAL_SYNC_TIMEOUT_SECONDS = 1.5


class ServerState:
    """An index as one server serves it. Entering the context starts the background work, and leaving it closes `index`.

    The constructor raises `InvalidArgumentError` if `config.default_collection` is not a valid name.
    """

    def __init__(self, index: Index, roots: Roots, config: ServerConfig) -> None:
        self.roots = roots
        self.config = config if roots.directories else copy.replace(config, watches_files=False)
        self.collections = CollectionRegistry(index, roots, self.config)
        self.jobs = JobManager()
        self._index = index
        self._initial_sync_deadline = 0.0

    def __enter__(self) -> Self:
        self._initial_sync_deadline = time.monotonic() + _INITIAL_SYNC_TIMEOUT_SECONDS
        try:
            self.collections.start()
        except BaseException:
            self._close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._close()

    async def run_store_call[T](self, function: Callable[[], T]) -> T:
        """Call `function`, on a thread if the store's reads block.

        The embedded store needs no thread: unless it must rebuild a damaged segment, it never waits for a writer.
        """
        if self._index.capabilities.has_blocking_reads:
            return await run_sync(function, abandon_on_cancel=True)
        return function()

    async def read_collection[T](self, name: str, read: Callable[[Collection], T]) -> T:
        """Call `read` with the collection `name`. Shortly after start-up, first wait for its initial sync."""
        collection = await self.run_store_call(lambda: self.collections.get_collection(name))
        watcher = self.collections.get_watcher(collection)
        if watcher and not watcher.initial_sync_done.is_set():
            await wait_until(watcher.initial_sync_done.is_set, self._initial_sync_deadline - time.monotonic())
        return await self.run_store_call(lambda: read(collection))

    def describe_indexing(self, collection: Collection) -> str | None:
        """Return a notice about indexing that is still running, or that failed after its call had returned."""
        watcher = self.collections.get_watcher(collection)
        return join_notices(describe_watcher(watcher) if watcher else None, self.jobs.describe_jobs(collection))

    def _close(self) -> None:
        self.collections.close()
        self._index.close()
