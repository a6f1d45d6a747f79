"""Reading the meta point, which holds a collection's settings, its worker's status and its generations."""

import time
from collections.abc import Iterable
from functools import cached_property
from typing import Any

from qdrant_client import models

from lexpand.dense.token_table import TokenTableInfo
from lexpand.errors import CorruptIndexError
from lexpand.model_info import DenseModelInfo, ModelInfo, SparseModelInfo, resolve_model_request
from lexpand.schema import WorkerStatus
from lexpand.storage.migration import check_format_version
from lexpand.storage.qdrant import keys, schema
from lexpand.storage.qdrant.conditions import IS_VISIBLE, match_all, match_values
from lexpand.storage.qdrant.points import PointsClient
from lexpand.storage.qdrant.schema import Payload
from lexpand.storage.records import EncodingStage, IndexField

# A standalone worker sends a heartbeat every few seconds.
_HEARTBEAT_TIMEOUT_SECONDS = 15


class ModelMeta[M: ModelInfo]:
    """The model of one vector field.

    Attributes:
        tag: The tag of the passages with a final vector from the active model.
        encoded_tags: `tag`, and the tag of provisional vectors.
    """

    def __init__(self, payload: Payload, field: IndexField, model_type: type[M]) -> None:
        self.keys = keys.FIELD_KEYS[field]
        model_json = payload.get(self.keys.active_model)
        self.active_model = model_type.model_validate_json(model_json) if model_json else None
        self.requested_model = resolve_model_request(self.active_model, payload.get(self.keys.requested_model))
        self.tag = schema.format_model_tag(self.active_model)
        self.encoded_tags = [self.tag, schema.format_model_tag(self.active_model, is_provisional=True)]
        self.known_tags: list[str] = payload.get(self.keys.known_tags, [])
        self.worker_status = WorkerStatus.model_validate_json(payload.get(self.keys.worker_status) or "{}")

    def build_pending_filter(self, finished_tags: Iterable[str]) -> models.Filter:
        """Qdrant can look up a list of tags in its payload index, but not the negation of one."""
        provisional_tags = (tag + schema.PROVISIONAL_TAG_SUFFIX for tag in self.known_tags)
        pending_tags = sorted({schema.UNENCODED_TAG, *self.known_tags, *provisional_tags}.difference(finished_tags))
        return match_all(IS_VISIBLE, match_values(self.keys.model_tag, pending_tags))


class CollectionMeta:
    """The decoded payload of the meta point.

    Attributes:
        table_version: The version of the token table, or of its deletion.
    """

    def __init__(self, payload: Payload) -> None:
        self.payload = payload
        self.splade = ModelMeta(payload, IndexField.SPARSE_VECTORS, SparseModelInfo)
        self.dense = ModelMeta(payload, IndexField.DENSE_VECTORS, DenseModelInfo)
        self.table_version: int = payload.get(keys.VERSION, 0)
        self.dense_write_count: int = payload.get(keys.DENSE_WRITE_COUNT, 0)
        self.language: str | None = payload.get(keys.LANGUAGE)
        self.sync_revision = int(payload.get(keys.SYNC_REVISION, 0))
        self.generation: str | None = payload.get(keys.GENERATION)
        self.documents_generation: str | None = payload.get(keys.DOCUMENTS_GENERATION)
        self.replacement_generation: str | None = payload.get(keys.REPLACEMENT_GENERATION)

    def get_model_meta(self, field: IndexField) -> ModelMeta[Any]:
        return self.dense if field is IndexField.DENSE_VECTORS else self.splade

    def get_finished_tags(self, stage: EncodingStage) -> list[str]:
        """Return the tags of the passages that do not wait for `stage`."""
        model_meta = self.get_model_meta(stage.field)
        return model_meta.encoded_tags if stage is EncodingStage.PROVISIONAL else [model_meta.tag]

    @cached_property
    def pending_filters(self) -> dict[EncodingStage, models.Filter]:
        """The filters that match the passages that wait for each stage."""
        return {
            stage: self.get_model_meta(stage.field).build_pending_filter(self.get_finished_tags(stage))
            for stage in EncodingStage
        }

    @property
    def all_tags(self) -> list[str]:
        """The values that determine `pending_filters`, which are faster to compare."""
        return [self.splade.tag, self.dense.tag, *self.splade.known_tags, *self.dense.known_tags]

    @cached_property
    def token_table(self) -> TokenTableInfo | None:
        info_json = self.payload.get(keys.TOKEN_TABLE)
        is_current = info_json and self.payload[keys.TABLE_MODEL_TAG] == self.dense.tag
        return TokenTableInfo.model_validate_json(self.payload[keys.TOKEN_TABLE]) if is_current else None

    @property
    def encoded_since_fit(self) -> int:
        return self.dense_write_count - int(self.payload.get(keys.DENSE_WRITE_COUNT_AT_FIT, 0))

    @property
    def has_live_worker(self) -> bool:
        heartbeat_time: float = self.payload.get(keys.HEARTBEAT_TIME, 0)
        return time.time() - heartbeat_time < _HEARTBEAT_TIMEOUT_SECONDS


def read_meta(points: PointsClient) -> CollectionMeta:
    """Read the meta point.

    Raises:
        CorruptIndexError: The meta point or its format version is missing.
        UnsupportedFormatError: Another release has changed the format since the store was opened.
    """
    payload = points.get_payload(schema.META_POINT_ID)
    if payload is None or keys.FORMAT_VERSION not in payload:
        raise CorruptIndexError(
            f"Qdrant collection {points.collection_name!r} has no format version, because another program has "
            "modified it. Restart this program."
        )
    check_format_version(points.collection_name, payload[keys.FORMAT_VERSION], schema.FORMAT_VERSION)
    return CollectionMeta(payload)


def read_replacement_generation(points: PointsClient) -> str | None:
    payload = points.get_payload(schema.META_POINT_ID, [keys.REPLACEMENT_GENERATION]) or {}
    return payload.get(keys.REPLACEMENT_GENERATION)
