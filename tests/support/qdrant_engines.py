"""The engines behind `FakeQdrantServer`. Each has the methods of `QdrantClient` that the server calls.

The client's local mode is a reimplementation in Python. Qdrant Edge is the real engine of one shard, with its own API.
"""

import tempfile
import warnings

import qdrant_edge as edge
from qdrant_client import QdrantClient, models

_COMPLETED = models.UpdateResult(status="completed")
_INDEX_TYPES = {"keyword": edge.PayloadSchemaType.Keyword, "integer": edge.PayloadSchemaType.Integer}
_UPDATE_MODES = {"insert_only": edge.UpdateMode.InsertOnly, "update_only": edge.UpdateMode.UpdateOnly}


class LocalEngine(QdrantClient):
    """The client's local mode, in memory. It does not use `directory`."""

    def __init__(self, directory):
        super().__init__(":memory:")

    def create_payload_index(self, *args):
        with warnings.catch_warnings(action="ignore"):  # Local mode warns that it has no indexes.
            return super().create_payload_index(*args)


class EdgeEngine(LocalEngine):
    """Local mode holds the list of collections. The points of each are in one of `shards`, under `directory`."""

    def __init__(self, directory):
        super().__init__(directory)
        self.shards = {}
        self._directory = directory

    def create_collection(self, name, *, sparse_vectors_config, **options):
        super().create_collection(name, sparse_vectors_config=sparse_vectors_config, **options)
        if sparse_vectors_config:
            vectors = {
                vector_name: edge.EdgeSparseVectorParams(modifier=edge.Modifier.Idf if params.modifier else None)
                for vector_name, params in sparse_vectors_config.items()
            }
            config = edge.EdgeConfig(sparse_vectors=vectors, on_disk_payload=True, wal_enabled=False)
            self.shards[name] = edge.EdgeShard.create(tempfile.mkdtemp(dir=self._directory), config)
        return True

    def create_payload_index(self, name, key, schema):
        index = _INDEX_TYPES[schema] if isinstance(schema, str) else edge.KeywordIndexParams(prefix=schema.prefix)
        self.shards[name].update(edge.UpdateOperation.create_field_index(key, index))
        return _COMPLETED

    def create_vector_name(self, name, vector_name, config):
        super().create_vector_name(name, vector_name, config)
        distance = getattr(edge.Distance, config.dense.distance)
        datatype = getattr(edge.VectorStorageDatatype, config.dense.datatype.title())
        operation = edge.UpdateOperation.create_dense_vector(
            vector_name, config.dense.size, distance, datatype=datatype
        )
        self.shards[name].update(operation)
        return _COMPLETED

    def retrieve(self, name, point_ids, with_payload):
        return [_serialize_point(point) for point in self.shards[name].retrieve(point_ids, with_payload, False)]

    def scroll(self, name, point_filter, limit, offset, with_payload):
        request = edge.ScrollRequest(offset, limit, _convert_condition(point_filter), with_payload, False)
        points, next_id = self.shards[name].scroll(request)
        return [_serialize_point(point) for point in points], None if next_id is None else _serialize_id(next_id)

    def count(self, name, point_filter, exact):
        request = edge.CountRequest(exact, _convert_condition(point_filter))
        return models.CountResult(count=self.shards[name].count(request))

    def facet(self, name, key, point_filter, limit, exact):
        hits = self.shards[name].facet(edge.FacetRequest(key, limit, exact, _convert_condition(point_filter)))
        return models.FacetResponse(hits=[{"value": hit.value, "count": hit.count} for hit in hits])

    def query_batch_points(self, name, requests):
        results = (self.shards[name].query(_convert_query(request)) for request in requests)
        return [{"points": [_serialize_scored_point(point) for point in points]} for points in results]

    def batch_update_points(self, name, operations):
        for operation in operations:
            self.shards[name].update(_convert_operation(operation))
        return [_COMPLETED] * len(operations)

    def close(self):
        while self.shards:
            _, shard = self.shards.popitem()
            shard.close()


# From Edge's types to the JSON of the REST API.


def _serialize_id(point_id):
    return point_id if isinstance(point_id, int) else str(point_id)


def _serialize_point(point):
    return {"id": _serialize_id(point.id), "payload": point.payload}


def _serialize_scored_point(point):
    vectors = {
        name: {"indices": vector.indices, "values": vector.values} for name, vector in (point.vector or {}).items()
    }
    return _serialize_point(point) | {"version": 0, "score": point.score, "vector": vectors or None}


# From the client's models to Edge's types.


def _convert_vector(vector):
    return vector if isinstance(vector, list) else edge.SparseVector(vector.indices, vector.values)


def _convert_conditions(conditions):
    return None if conditions is None else [_convert_condition(condition) for condition in conditions]


def _convert_condition(condition):
    match condition:
        case None:
            return None
        case models.Filter():
            return edge.Filter(*map(_convert_conditions, (condition.must, condition.should, condition.must_not)))
        case models.IsEmptyCondition():
            return edge.IsEmptyCondition(condition.is_empty.key)
        case models.HasIdCondition():
            return edge.HasIdCondition(set(condition.has_id))
        case models.FieldCondition(match=models.MatchAny(any=values)):
            return edge.FieldCondition(condition.key, edge.MatchAny(values))
        case models.FieldCondition(match=models.MatchPrefix(prefix=prefix)):
            return edge.FieldCondition(condition.key, edge.MatchPrefix(prefix))
        case models.FieldCondition(range=models.Range()):
            return edge.FieldCondition(condition.key, range=edge.RangeFloat(**condition.range.model_dump()))
    raise NotImplementedError(f"EdgeEngine does not support the condition {condition!r}")


def _convert_query(request):
    params = None
    if request.params and request.params.hnsw_ef:
        params = edge.SearchParams(hnsw_ef=request.params.hnsw_ef)
    elif request.params:
        params = edge.SearchParams(idf=edge.IdfParams(_convert_condition(request.params.idf.corpus)))
    vector = request.query.nearest if isinstance(request.query, models.NearestQuery) else request.query
    return edge.QueryRequest(
        request.limit,
        query=edge.Query.Nearest(_convert_vector(vector), request.using),
        filter=_convert_condition(request.filter),
        with_payload=request.with_payload or False,
        with_vector=request.with_vector or False,
        params=params,
    )


def _convert_point(point):
    return edge.Point(point.id, {name: _convert_vector(vector) for name, vector in point.vector.items()}, point.payload)


def _convert_operation(operation):
    match operation:
        case models.UpsertOperation(upsert=upsert):
            return edge.UpdateOperation.upsert_points(
                [_convert_point(point) for point in upsert.points],
                _convert_condition(upsert.update_filter),
                _UPDATE_MODES.get(upsert.update_mode),
            )
        case models.DeleteOperation(delete=models.PointIdsList(points=point_ids)):
            return edge.UpdateOperation.delete_points(point_ids)
        case models.DeleteOperation(delete=selector):
            return edge.UpdateOperation.delete_points_by_filter(_convert_condition(selector.filter))
        case models.SetPayloadOperation(set_payload=update) if update.points:
            return edge.UpdateOperation.set_payload(update.points, update.payload)
        case models.SetPayloadOperation(set_payload=update):
            return edge.UpdateOperation.set_payload_by_filter(_convert_condition(update.filter), update.payload)
    raise NotImplementedError(f"EdgeEngine does not support the operation {operation!r}")
