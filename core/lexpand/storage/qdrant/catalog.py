"""Lexpand's collections in a Qdrant server. The collections of other programs are never modified."""

from contextlib import suppress
from http import HTTPStatus
from typing import override

from qdrant_client import models

from lexpand.errors import InvalidArgumentError, StorageError
from lexpand.storage.protocols import Catalog
from lexpand.storage.qdrant import keys, schema
from lexpand.storage.qdrant.client import QdrantConnection, RequestRejectedError
from lexpand.storage.qdrant.migrations import migrate_collection
from lexpand.storage.qdrant.points import PointsClient
from lexpand.storage.qdrant.settings import QdrantSettings
from lexpand.storage.qdrant.store import QdrantStore
from lexpand.storage.records import INITIAL_MODELS

_NAME_PREFIX = "lexpand-"
# This version added prefix matches and IDF over a filtered corpus. An older server silently ignores those options.
_MIN_SERVER_VERSION = (1, 19)


class QdrantCatalog(Catalog):
    """The collections at `url`. The collection `notes` has the name `lexpand-notes` in Qdrant."""

    def __init__(self, url: str, settings: QdrantSettings) -> None:
        self._settings = settings
        self._connection = QdrantConnection(url, settings)
        self._call = self._connection.call
        self._client = self._connection.client
        self._verified_names: set[str] = set()

    @override
    def list_collections(self) -> list[str]:
        qdrant_names = (collection.name for collection in self._call(self._client.get_collections).collections)
        return [
            qdrant_name.removeprefix(_NAME_PREFIX)
            for qdrant_name in qdrant_names
            if qdrant_name.startswith(_NAME_PREFIX) and self._is_lexpand_collection(qdrant_name)
        ]

    @override
    def create_collection(self, name: str) -> None:
        self._check_server_version()
        qdrant_name, replica_count = _NAME_PREFIX + name, self._settings.replica_count
        write_quorum = None if replica_count is None else replica_count // 2 + 1
        try:
            self._call(
                self._client.create_collection,
                qdrant_name,
                vectors_config={},
                sparse_vectors_config=schema.SPARSE_VECTORS,
                shard_number=self._settings.shard_count,
                replication_factor=replica_count,
                write_consistency_factor=write_quorum,
            )
        except RequestRejectedError as error:
            # A conflict means that the name exists, possibly from another process or an earlier attempt.
            if error.status_code != HTTPStatus.CONFLICT:
                raise
        if not self._is_lexpand_collection(qdrant_name):
            raise InvalidArgumentError(
                f"collection is {name!r}, but Qdrant has a collection {qdrant_name!r} that Lexpand did not create. "
                "Choose another name."
            )

    @override
    def open_store(self, name: str) -> QdrantStore:
        points = PointsClient(self._connection, _NAME_PREFIX + name)
        meta = points.get_payload(schema.META_POINT_ID)
        if meta is None:
            _initialize_collection(points)
        elif keys.FORMAT_VERSION in meta:  # Otherwise the first read reports the damage.
            migrate_collection(points, meta[keys.FORMAT_VERSION])
        return QdrantStore(points)

    @override
    def close(self) -> None:
        self._client.close()

    def _is_lexpand_collection(self, qdrant_name: str) -> bool:
        """Identify a collection by the names of its vectors, which are created atomically with it."""
        if qdrant_name not in self._verified_names:
            with suppress(RequestRejectedError):  # The collection has just been deleted.
                vectors = self._call(self._client.get_collection, qdrant_name).config.params.sparse_vectors or {}
                if vectors.keys() >= schema.SPARSE_VECTORS.keys():
                    self._verified_names.add(qdrant_name)
        return qdrant_name in self._verified_names

    def _check_server_version(self) -> None:
        version = self._call(self._client.info).version
        if tuple(map(int, version.split(".")[:2])) < _MIN_SERVER_VERSION:
            min_version = ".".join(map(str, _MIN_SERVER_VERSION))
            raise StorageError(
                f"Qdrant at {self._connection.url} is version {version}. Upgrade it to {min_version} or later."
            )


def _initialize_collection(points: PointsClient) -> None:
    """Create the payload indexes and the meta point. That comes last, so an interrupted initialization is repeated."""
    for key, index_schema in schema.PAYLOAD_INDEXES.items():
        points.create_payload_index(key, index_schema)
    payload = {
        keys.FORMAT_VERSION: schema.FORMAT_VERSION,
        **{keys.FIELD_KEYS[field].requested_model: model_name for field, model_name in INITIAL_MODELS.items()},
    }
    meta_point = models.PointStruct(id=schema.META_POINT_ID, vector={}, payload=payload)
    points.upsert_points([meta_point], update_mode=models.UpdateMode.INSERT_ONLY)
