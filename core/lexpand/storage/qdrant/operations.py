"""Builders of the update operations that `PointsClient.apply_operations` sends."""

import uuid
from collections.abc import Iterable

from qdrant_client import models

from lexpand.storage.qdrant.schema import META_POINT_ID, Payload, PointKind, compute_record_id


def build_payload_update(point_filter: models.Filter, payload: Payload) -> models.SetPayloadOperation:
    """Set the keys in `payload` on the matching points. Their other keys are kept."""
    return models.SetPayloadOperation(set_payload=models.SetPayload(payload=payload, filter=point_filter))


def build_meta_update(payload: Payload) -> models.SetPayloadOperation:
    return models.SetPayloadOperation(set_payload=models.SetPayload(payload=payload, points=[META_POINT_ID]))


def build_generation_update(*generation_keys: str) -> models.SetPayloadOperation:
    """Change generations in the meta point. They are random tokens, because Qdrant has no atomic increment."""
    return build_meta_update({key: generate_token() for key in generation_keys})


def build_deletion(point_filter: models.Filter) -> models.DeleteOperation:
    return models.DeleteOperation(delete=models.FilterSelector(filter=point_filter))


def build_record_deletions(kind: PointKind, names: Iterable[str]) -> list[models.DeleteOperation]:
    """Return one operation that deletes the records, or no operation if `names` is empty."""
    point_ids: list[models.ExtendedPointId] = [compute_record_id(kind, name) for name in names]
    return [models.DeleteOperation(delete=models.PointIdsList(points=point_ids))] if point_ids else []


def generate_token() -> str:
    return uuid.uuid4().hex
