"""The collections that a server has open, and their file watchers."""

import logging
import threading

from lexpand import Collection
from lexpand.encoding.supervisor import Supervisor
from lexpand.errors import LexpandError
from lexpand.index import Index, normalize_collection_name
from lexpand.storage.records import IndexField
from lexpand_indexer.discovery.roots import Roots
from lexpand_indexer.ingest.parser_pool import ParserPool
from lexpand_indexer.ingest.sync import FileSync
from lexpand_indexer.ingest.watcher import Watcher
from lexpand_server.mcp.config import ServerConfig
from lexpand_server.mcp.model_arbiter import ModelArbiter
from lexpand_server.utils.runtime import release_free_memory

_logger = logging.getLogger(__name__)


class CollectionRegistry:
    """Opens each collection once. All share one worker supervisor and one parser pool. It is thread-safe."""

    def __init__(self, index: Index, roots: Roots, config: ServerConfig) -> None:
        self.model_arbiter = ModelArbiter()
        self._index = index
        self._roots = roots
        self._config = config
        self._default_name = normalize_collection_name(config.default_collection)
        self._can_populate = config.allows_writes or config.watches_files
        self._supervisor = Supervisor(index, persistent=True) if config.starts_worker else None
        self._parser_pool = ParserPool()
        self._collections: dict[str, Collection] = {}
        self._watchers: dict[Collection, Watcher] = {}
        self._watchers_lock = threading.Lock()

    def start(self) -> None:
        """Open all collections, to resume encoding and to sync the files that changed while no server was running.

        A remote index is opened in the background, so that the server starts even if Qdrant is unavailable. Each call
        then retries, and reports the error.
        """
        if self._index.capabilities.has_blocking_reads:
            threading.Thread(target=self._try_resume_collections, daemon=True).start()
        else:
            self._resume_collections()

    def get_collection(self, name: str, *, create: bool = False, has_files: bool = False) -> Collection:
        """Return the collection `name`, or the default one if `name` is empty, and start its watcher if it needs one.

        Args:
            create: Whether to create the collection if it does not exist.
            has_files: Whether the caller is about to add paths to it.

        Raises:
            InvalidArgumentError: `name` is not a valid collection name.
            NotFoundError: The collection does not exist, and is not to be created.
        """
        name = normalize_collection_name(name or self._default_name)
        if name not in self._collections:
            self._collections.setdefault(name, self._open_collection(name, create=create))
        collection = self._collections[name]
        if self._config.watches_files and collection not in self._watchers:
            file_sync = self.create_file_sync(collection)
            # The revision is nonzero once any process has added paths to the collection.
            if name == self._default_name or has_files or file_sync.get_sync_revision():
                self._start_watcher(collection, file_sync)
        return collection

    def get_watcher(self, collection: Collection) -> Watcher | None:
        return self._watchers.get(collection)

    def create_file_sync(self, collection: Collection) -> FileSync:
        include_roots = self._config.watches_files and collection.name == self._default_name
        return FileSync(collection, self._roots, self._parser_pool, include_roots=include_roots)

    def close(self) -> None:
        """Release the model locks, and stop the watchers, the parsers and the worker. The index stays open."""
        self.model_arbiter.close()
        watchers = list(self._watchers.values())  # A copy, since the thread of `start` can still add to it.
        for watcher in watchers:
            watcher.stop()
        self._parser_pool.close()
        for watcher in watchers:
            watcher.join()
        if self._supervisor:
            self._supervisor.close()

    def _resume_collections(self) -> None:
        names = set(self._index.get_states())
        if self._can_populate:
            names.add(self._default_name)
        for name in names:
            self.get_collection(name).queue.ensure_worker()

    def _try_resume_collections(self) -> None:
        try:
            self._resume_collections()
        except LexpandError as error:
            _logger.warning("%s", error)

    def _open_collection(self, name: str, *, create: bool) -> Collection:
        is_default = name == self._default_name
        is_new = name not in self._index.list_collections()
        collection = Collection(
            self._index,
            name,
            self._supervisor,
            create=create or (is_default and self._can_populate),
            ranking_config=self._config.ranking_config,
        )
        if self._can_populate and (is_new or is_default):
            if self._config.language:
                collection.use_language(self._config.language)
            if self._config.model:
                self.model_arbiter.request_model(collection, IndexField.SPARSE_VECTORS, self._config.model)
            if self._config.dense_model:
                self.model_arbiter.request_model(collection, IndexField.DENSE_VECTORS, self._config.dense_model)
        return collection

    def _start_watcher(self, collection: Collection, file_sync: FileSync) -> None:
        with self._watchers_lock:
            if collection not in self._watchers:
                self._watchers[collection] = Watcher(file_sync, self._roots, release_free_memory)
