"""Requests for the points of one collection, with paging and batching."""

import json
from collections.abc import Callable, Iterator, Sequence
from itertools import batched
from typing import Any

from qdrant_client import models

from lexpand.storage.qdrant.client import QdrantConnection, RequestRejectedError
from lexpand.storage.qdrant.schema import Payload
from lexpand.utils.batching import batch_by_size

_PAGE_SIZE = 1000
# Far below Qdrant's request limit of 32 MB.
_UPSERT_BATCH_BYTES = 1_000_000
# The approximate size of one index and its weight in JSON.
_VECTOR_ENTRY_BYTES = 32
_DENSE_ELEMENT_BYTES = len("-127.0,")


class PointsClient:
    """The points of the Qdrant collection `collection_name`.

    A `with_payload` argument lists the payload keys to return. True selects all, and False none.
    """

    def __init__(self, connection: QdrantConnection, collection_name: str) -> None:
        self.collection_name = collection_name
        self._call = connection.call
        self._client = connection.client

    def get_payloads(self, point_ids: Sequence[int | str], with_payload: bool | list[str] = True) -> dict[Any, Payload]:
        """Return the payloads of the points that exist, by id."""
        payloads = {}
        for page in batched(point_ids, _PAGE_SIZE):
            points = self._call(self._client.retrieve, self.collection_name, list(page), with_payload=with_payload)
            payloads.update({point.id: point.payload or {} for point in points})
        return payloads

    def get_payload(self, point_id: str, with_payload: bool | list[str] = True) -> Payload | None:
        """Return the payload of a record, or None if it does not exist."""
        return self.get_payloads([point_id], with_payload).get(point_id)

    def scroll_points(
        self,
        point_filter: models.Filter,
        with_payload: bool | list[str],
        page_size: int = _PAGE_SIZE,
        start_id: models.ExtendedPointId | None = None,
    ) -> Iterator[tuple[Any, Payload]]:
        """Yield the id and the payload of each match, in order of id from `start_id`. Pages are fetched lazily."""
        offset: Any = start_id
        while True:
            points, offset = self._call(
                self._client.scroll,
                self.collection_name,
                point_filter,
                page_size,
                offset=offset,
                with_payload=with_payload,
            )
            yield from ((point.id, point.payload or {}) for point in points)
            if offset is None:
                return

    def scroll_payloads(
        self, point_filter: models.Filter, with_payload: list[str], page_size: int = _PAGE_SIZE
    ) -> Iterator[Payload]:
        return (payload for _, payload in self.scroll_points(point_filter, with_payload, page_size))

    def count_points(self, point_filter: models.Filter, *, exact: bool = True) -> int:
        return self._call(self._client.count, self.collection_name, point_filter, exact=exact).count

    def count_by_value(
        self, key: str, point_filter: models.Filter | None, max_values: int, *, exact: bool
    ) -> dict[Any, int]:
        """Return the number of points with each value of `key`, from a facet request."""
        response = self._call(self._client.facet, self.collection_name, key, point_filter, max_values, exact=exact)
        return {hit.value: hit.count for hit in response.hits}

    def run_queries(self, requests: Sequence[models.QueryRequest]) -> list[list[models.ScoredPoint]]:
        """Return the results of each query, from a single request."""
        if not requests:
            return []
        responses = self._call(self._client.query_batch_points, self.collection_name, requests)
        return [response.points for response in responses]

    def upsert_points(
        self,
        points: Sequence[models.PointStruct],
        *,
        update_mode: models.UpdateMode | None = None,
        update_filter: models.Filter | None = None,
        build_final_operation: Callable[[], models.UpdateOperation] | None = None,
    ) -> None:
        """Write points in batches. The request for each batch ends with the result of `build_final_operation`."""
        for batch in batch_by_size(points, _estimate_json_bytes, _UPSERT_BATCH_BYTES):
            upsert = models.PointsList(points=batch, update_mode=update_mode, update_filter=update_filter)
            final_operations = [build_final_operation()] if build_final_operation else []
            self.apply_operations(models.UpsertOperation(upsert=upsert), *final_operations)

    def apply_operations(self, *operations: models.UpdateOperation) -> None:
        """Apply operations in order, in one request that is not atomic, and wait until searches reflect them."""

        def send_request() -> None:
            # MEDIUM routes writes through a leader, so every replica applies those of all clients in the same order.
            results = self._client.batch_update_points(
                self.collection_name, operations, ordering=models.WriteOrdering.MEDIUM
            )
            if any(result.status != models.UpdateStatus.COMPLETED for result in results):
                raise TimeoutError

        self._call(send_request)

    def create_payload_index(self, key: str, index_schema: models.PayloadFieldSchema) -> None:
        self._call(self._client.create_payload_index, self.collection_name, key, index_schema)

    def create_dense_vector(self, name: str, dimension: int) -> None:
        """Add a named vector to the collection, unless it exists. float16 holds the int8 values with little loss."""
        config = models.DenseVectorConfig(
            size=dimension, distance=models.Distance.COSINE, datatype=models.VectorStorageDatatype.FLOAT16
        )

        def send_request() -> None:
            result = self._client.create_vector_name(
                self.collection_name, name, models.DenseVectorNameConfig(dense=config)
            )
            if result.status != models.UpdateStatus.COMPLETED:
                raise TimeoutError

        try:
            self._call(send_request)
        except RequestRejectedError:  # The API does not document its response to an existing name.
            vectors = self._call(self._client.get_collection, self.collection_name).config.params.vectors
            if not (isinstance(vectors, dict) and name in vectors):
                raise


def _estimate_json_bytes(point: models.PointStruct) -> int:
    vectors = point.vector.values() if isinstance(point.vector, dict) else ()
    entry_count = sum(len(vector.indices) for vector in vectors if isinstance(vector, models.SparseVector))
    element_count = sum(len(vector) for vector in vectors if isinstance(vector, list))
    return len(json.dumps(point.payload)) + _VECTOR_ENTRY_BYTES * entry_count + _DENSE_ELEMENT_BYTES * element_count
