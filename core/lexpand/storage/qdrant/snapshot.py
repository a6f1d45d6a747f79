"""Reads from a collection in Qdrant."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import batched, islice
from operator import itemgetter
from typing import cast, override

from pydantic import JsonValue
from qdrant_client import models

from lexpand.dense.token_table import TokenTable, TokenTableInfo
from lexpand.errors import StaleReadError
from lexpand.ids import format_passage_id
from lexpand.model_info import DenseModelInfo, ModelInfo
from lexpand.query.filters import DocumentFilter
from lexpand.sparse.query_encoder import QueryEncoder
from lexpand.storage.protocols import Snapshot
from lexpand.storage.qdrant import codec, keys
from lexpand.storage.qdrant.conditions import (
    IS_HEAD,
    IS_QUARANTINED,
    IS_VISIBLE,
    match_all,
    match_paths,
    match_value,
    match_values,
)
from lexpand.storage.qdrant.filter_translator import FilterTranslator, GlobCacheKey, scan_for_metadata_key
from lexpand.storage.qdrant.meta import read_meta
from lexpand.storage.qdrant.points import PointsClient
from lexpand.storage.qdrant.schema import Payload, PointKind, compute_record_id
from lexpand.storage.qdrant.scorer import Scorer
from lexpand.storage.qdrant.statistics import CollectionStatistics
from lexpand.storage.qdrant.token_table import read_pages
from lexpand.storage.records import (
    CollectionState,
    EncodingStage,
    FileDocument,
    IndexField,
    IndexQuery,
    ModelState,
    Ranking,
    StoredPassage,
)
from lexpand.storage.retry import retry_on_stale_read
from lexpand.subwords import SubwordTokenizer
from lexpand.utils.arrays import FloatArray
from lexpand.utils.batching import batch_by_size
from lexpand.utils.cache import BoundedCache

_MAX_PATHS_PER_REQUEST = 200
_MAX_CACHED_GLOBS = 32


class SnapshotCache:
    """What a store keeps between snapshots. `has_written` is True if it has written since `statistics` were read."""

    def __init__(self) -> None:
        self.statistics: CollectionStatistics | None = None
        self.has_written = False
        self.query_encoder: QueryEncoder | None = None
        self.dense_tokenizer: SubwordTokenizer[DenseModelInfo] | None = None
        self.token_table: TokenTable | None = None
        self.glob_matches = BoundedCache[GlobCacheKey, list[str]](_MAX_CACHED_GLOBS)


class QdrantSnapshot(Snapshot):
    """Qdrant has no transactions. So this also sees later writes, and raises `StaleReadError` if one breaks a read."""

    def __init__(self, points: PointsClient, cache: SnapshotCache) -> None:
        self.meta = read_meta(points)
        self._points = points
        self._cache = cache
        self._heads: dict[str, Payload] = {}

    @cached_property
    @override
    def state(self) -> CollectionState:
        statistics, splade, dense = self.statistics, self.meta.splade, self.meta.dense
        return CollectionState(
            passage_count=statistics.passage_count,
            splade=ModelState(
                field=IndexField.SPARSE_VECTORS,
                active_model=splade.active_model,
                requested_model=splade.requested_model,
                worker=splade.worker_status,
                encoded_count=statistics.encoded_count,
                provisional_count=statistics.provisional_count,
            ),
            dense=ModelState(
                field=IndexField.DENSE_VECTORS,
                active_model=dense.active_model,
                requested_model=dense.requested_model,
                worker=dense.worker_status,
                encoded_count=statistics.dense_count,
            ),
            dense_only_pending_count=statistics.dense_only_pending_count,
            token_table=self.meta.token_table,
            encoded_since_fit=self.meta.encoded_since_fit,
            configured_language=self.meta.language,
            has_live_worker=self.meta.has_live_worker,
        )

    @cached_property
    def statistics(self) -> CollectionStatistics:
        cached = self._cache.statistics
        if cached and cached.is_fresh(self.meta, has_written=self._cache.has_written):
            return cached
        self._cache.has_written = False
        statistics = self._cache.statistics = CollectionStatistics(self._points, self.meta, cached)
        return statistics

    def get_approximate_statistics(self) -> CollectionStatistics:
        """Return cached statistics of any age for a large collection, whose mean length changes very slowly."""
        cached = self._cache.statistics
        return cached if cached and cached.is_large else self.statistics

    @override
    def get_query_encoder(self) -> QueryEncoder | None:
        model, query_encoder = self.meta.splade.active_model, self._cache.query_encoder
        if model is None:
            return None
        if query_encoder is None or query_encoder.model != model:
            payload = self._read_tokenizer_record(model)
            query_encoder = self._cache.query_encoder = codec.decode_query_encoder(model, payload)
        return query_encoder

    @override
    def get_dense_tokenizer(self) -> SubwordTokenizer[DenseModelInfo] | None:
        model, tokenizer = self.meta.dense.active_model, self._cache.dense_tokenizer
        if model is None:
            return None
        if tokenizer is None or tokenizer.model != model:
            tokenizer_json = self._read_tokenizer_record(model)[keys.TOKENIZER]
            tokenizer = self._cache.dense_tokenizer = SubwordTokenizer(model, tokenizer_json)
        return tokenizer

    @override
    def get_token_rows(self, token_ids: Sequence[int]) -> FloatArray:
        table, info = self._cache.token_table, cast(TokenTableInfo, self.meta.token_table)
        if table is None or table.info != info:
            dimension = cast(DenseModelInfo, self.meta.dense.active_model).dimension
            table = self._cache.token_table = TokenTable(info, dimension)
        return table.get_rows(token_ids, self.read_table_pages)

    @override
    def read_table_pages(self, page_numbers: Sequence[int]) -> dict[int, bytes]:
        return read_pages(self._points, self.meta.table_version, page_numbers)

    @override
    def search(
        self, queries: Mapping[str, IndexQuery], top_k: int, document_filter: DocumentFilter | None
    ) -> dict[str, Ranking]:
        translator = FilterTranslator(self._points, self.meta, self._cache.glob_matches)
        conditions = translator.translate_filter(document_filter) if document_filter else []
        return Scorer(self._points, self.meta, self.statistics).search(queries, top_k, conditions)

    @override
    def get_passages(self, row_ids: Sequence[int]) -> list[StoredPassage]:
        payloads = self._points.get_payloads(row_ids)
        if len(payloads) < len(set(row_ids)):
            raise StaleReadError
        return [codec.decode_passage(payloads[row_id], self.meta) for row_id in row_ids]

    @override
    def filter_pending(self, stage: EncodingStage, row_ids: Sequence[int]) -> set[int]:
        tag_key, finished_tags = keys.FIELD_KEYS[stage.field].model_tag, self.meta.get_finished_tags(stage)
        payloads = self._points.get_payloads(row_ids, [tag_key])
        return {row_id for row_id, payload in payloads.items() if payload.get(tag_key) not in finished_tags}

    @override
    def sample_texts(self, limit: int) -> tuple[str, ...]:
        return self.statistics.sample_texts(limit)

    @override
    def count_documents(self, paths: Sequence[str] | None = None) -> int:
        return sum(map(self._points.count_points, _iter_path_filters(IS_HEAD, paths)))

    @override
    def iter_passage_counts(self) -> Iterator[tuple[str, int]]:
        heads = self._points.scroll_payloads(IS_HEAD, [keys.DOCUMENT_ID, keys.PASSAGE_COUNT])
        return ((head[keys.DOCUMENT_ID], head[keys.PASSAGE_COUNT]) for head in heads)

    @override
    @retry_on_stale_read
    def get_row_ids(self, document_ids: Sequence[str]) -> list[int]:
        payload_keys = [keys.DOCUMENT_ID, keys.VERSION, keys.PASSAGE_COUNT, keys.NUMBER]
        passages_by_document: dict[str, dict[int, Payload]] = defaultdict(dict)
        for point_filter in _iter_document_filters(IS_VISIBLE, document_ids):
            for row_id, payload in self._points.scroll_points(point_filter, payload_keys):
                passages_by_document[payload[keys.DOCUMENT_ID]][row_id] = payload
        row_ids = []
        for document_id in sorted(passages_by_document):
            row_ids += _select_newest_complete_version(passages_by_document[document_id])
        return row_ids

    def get_versions(self, document_ids: Sequence[str]) -> dict[str, codec.DocumentVersion]:
        """Return the newest visible version of each document that exists, by id."""
        heads = self._read_heads(document_ids)
        return {document_id: codec.decode_document_version(head) for document_id, head in heads.items()}

    @override
    def get_digests(self, document_ids: Sequence[str]) -> dict[str, bytes]:
        heads = self._read_heads(document_ids)
        return {document_id: bytes.fromhex(head[keys.DIGEST]) for document_id, head in heads.items()}

    @override
    def get_source_files(self, document_ids: Sequence[str]) -> dict[str, str | None]:
        return {document_id: head.get(keys.FILE) for document_id, head in self._read_heads(document_ids).items()}

    @override
    def get_metadata(self, document_id: str) -> dict[str, JsonValue]:
        head = self._heads.get(document_id) or self._read_heads([document_id]).get(document_id)
        if head is None:
            raise StaleReadError
        return dict(json.loads(head[keys.METADATA]))

    @override
    def has_metadata_key(self, key: str) -> bool | None:
        return scan_for_metadata_key(self._points, key)

    @override
    def list_quarantined_passages(self, limit: int) -> list[str]:
        point_filter = match_all(IS_QUARANTINED, match_value(keys.MODEL_TAG, self.meta.splade.tag))
        payloads = islice(self._points.scroll_payloads(point_filter, [keys.DOCUMENT_ID, keys.NUMBER], limit), limit)
        return [format_passage_id(payload[keys.DOCUMENT_ID], payload[keys.NUMBER]) for payload in payloads]

    @override
    def get_file_documents(self, paths: Sequence[str]) -> dict[str, FileDocument]:
        return {
            head[keys.FILE]: FileDocument(head[keys.DOCUMENT_ID], bytes.fromhex(head[keys.DIGEST]))
            for head in self._scroll_paths(IS_HEAD, [keys.FILE, keys.DOCUMENT_ID, keys.DIGEST], paths)
        }

    @override
    def get_stat_signatures(self, paths: Sequence[str] | None = None) -> dict[str, str]:
        is_file_record = match_values(keys.KIND, [PointKind.FILE, PointKind.SKIPPED_FILE])
        records = self._scroll_paths(is_file_record, [keys.FILE, keys.STAT_SIGNATURE], paths)
        return {record[keys.FILE]: record[keys.STAT_SIGNATURE] for record in records}

    @override
    def list_skips(self, paths: Sequence[str] | None = None) -> list[tuple[str, str]]:
        has_skip = match_value(keys.KIND, PointKind.SKIPPED_FILE)
        records = self._scroll_paths(has_skip, [keys.DISPLAY_PATH, keys.SKIP], paths)
        return [(record[keys.DISPLAY_PATH], record[keys.SKIP]) for record in records]

    @override
    def get_path_rules(self, paths: Sequence[str] | None = None) -> dict[str, bool]:
        rules = self._scroll_paths(match_value(keys.KIND, PointKind.PATH_RULE), [keys.FILE, keys.IS_INCLUDED], paths)
        return {rule[keys.FILE]: rule[keys.IS_INCLUDED] for rule in rules}

    @override
    def get_sync_revision(self) -> int:
        return self.meta.sync_revision

    @override
    def get_directory_identity(self, path: str) -> str | None:
        record = self._points.get_payload(compute_record_id(PointKind.ROOT, path))
        return None if record is None else record[keys.ROOT_IDENTITY]

    @override
    def list_recorded_directories(self) -> list[str]:
        records = self._points.scroll_payloads(match_all(match_value(keys.KIND, PointKind.ROOT)), [keys.FILE])
        return [record[keys.FILE] for record in records if keys.FILE in record]  # Older records lack the path.

    def _read_tokenizer_record(self, model: ModelInfo) -> Payload:
        (payload,) = self._points.get_payloads([compute_record_id(PointKind.QUERY_ENCODER, model.tag)]).values()
        return payload

    def _read_heads(self, document_ids: Sequence[str]) -> dict[str, Payload]:
        """Return the head of the newest version of each document that exists, and cache it for `get_metadata`."""
        payload_keys = [*codec.DOCUMENT_VERSION_KEYS, keys.DIGEST, keys.METADATA]
        heads: list[Payload] = []
        for point_filter in _iter_document_filters(IS_HEAD, document_ids):
            heads += self._points.scroll_payloads(point_filter, payload_keys)
        newest_heads = {head[keys.DOCUMENT_ID]: head for head in sorted(heads, key=itemgetter(keys.VERSION))}
        self._heads |= newest_heads
        return newest_heads

    def _scroll_paths(
        self, condition: models.Condition, payload_keys: list[str], paths: Sequence[str] | None
    ) -> Iterator[Payload]:
        for point_filter in _iter_path_filters(condition, paths):
            yield from self._points.scroll_payloads(point_filter, payload_keys)


def _iter_document_filters(condition: models.Condition, document_ids: Sequence[str]) -> Iterator[models.Filter]:
    """Yield filters that each fit in a request, and together restrict `condition` to `document_ids`."""
    for batch in batch_by_size(document_ids, len):
        yield match_all(condition, match_values(keys.DOCUMENT_ID, batch))


def _iter_path_filters(condition: models.Condition, paths: Sequence[str] | None) -> Iterator[models.Filter]:
    """Yield filters that each fit in a request, and together restrict `condition` to `paths`, unless that is None."""
    if paths is None:
        yield match_all(condition)
        return
    for batch in batched(paths, _MAX_PATHS_PER_REQUEST):
        yield match_all(condition, match_paths(batch))


def _select_newest_complete_version(payloads: Mapping[int, Payload]) -> list[int]:
    """Return one version's row ids in passage order, given the `payloads` of a document's passages by row id."""
    row_ids_by_version: dict[tuple[int, int], list[int]] = defaultdict(list)
    for row_id, payload in payloads.items():
        row_ids_by_version[payload[keys.VERSION], payload[keys.PASSAGE_COUNT]].append(row_id)
    for (_, passage_count), row_ids in sorted(row_ids_by_version.items(), reverse=True):
        if len(row_ids) == passage_count:
            return sorted(row_ids, key=lambda row_id: payloads[row_id][keys.NUMBER])
    raise StaleReadError
