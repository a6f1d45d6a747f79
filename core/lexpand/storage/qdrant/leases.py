"""Leases, with which concurrent workers divide the encoding queue.

A passage has one lease for all stages, because each stage rewrites its whole point.
"""

import random
import time
from collections.abc import Iterator, Sequence
from itertools import chain, islice

from qdrant_client import models

from lexpand.ids import PROSE_EXTENSIONS
from lexpand.storage.qdrant import keys
from lexpand.storage.qdrant.codec import INDEXED_TEXT_KEYS, ROW_ID_BITS, decode_indexed_text
from lexpand.storage.qdrant.conditions import match_all, match_below, match_ids, match_values
from lexpand.storage.qdrant.operations import build_payload_update, generate_token
from lexpand.storage.qdrant.points import PointsClient
from lexpand.storage.qdrant.snapshot import QdrantSnapshot
from lexpand.storage.records import EncodingStage

# Ten times the duration of a batch. When a lease expires, another worker can claim the passage.
LEASE_SECONDS = 20
# A claim is at most this fraction of the collection, which bounds the work that is lost if a worker crashes.
_MAX_CLAIM_FRACTION = 0.02
_MIN_CLAIM_SIZE = 8


def lease_passages(
    points: PointsClient, snapshot: QdrantSnapshot, stage: EncodingStage, limit: int, urgent_row_ids: Sequence[int]
) -> dict[int, str]:
    """Implement `EncodingQueue.claim_passages`. A batch has passages of only one priority.

    Qdrant evaluates an update's filter and applies the update atomically, so each lease goes to exactly one worker.
    """
    now, owner_token = int(time.time()), generate_token()
    passage_count = snapshot.get_approximate_statistics().passage_count
    limit = min(limit, max(int(passage_count * _MAX_CLAIM_FRACTION), _MIN_CLAIM_SIZE))
    is_available = match_all(snapshot.meta.pending_filters[stage], match_below(keys.LEASE_EXPIRY, now))
    for point_filter in _iter_filters_by_priority(points, is_available, urgent_row_ids):
        if row_ids := _select_row_ids(points, point_filter, limit):
            break
    else:
        return {}
    lease = {keys.LEASE_EXPIRY: now + LEASE_SECONDS, keys.LEASE_OWNER: owner_token}
    points.apply_operations(build_payload_update(match_all(match_ids(row_ids), is_available), lease))
    return {
        row_id: decode_indexed_text(payload)
        for row_id, payload in points.get_payloads(row_ids, [keys.LEASE_OWNER, *INDEXED_TEXT_KEYS]).items()
        if payload.get(keys.LEASE_OWNER) == owner_token
    }


def _iter_filters_by_priority(
    points: PointsClient, is_available: models.Filter, urgent_row_ids: Sequence[int]
) -> Iterator[models.Filter]:
    if payloads := points.get_payloads(urgent_row_ids, [keys.DOCUMENT_HASH]):
        document_hashes = {payload[keys.DOCUMENT_HASH] for payload in payloads.values()}
        yield match_all(is_available, match_values(keys.DOCUMENT_HASH, document_hashes))
    yield match_all(is_available, match_values(keys.EXTENSION, sorted(PROSE_EXTENSIONS)))
    yield is_available


def _select_row_ids(points: PointsClient, point_filter: models.Filter, limit: int) -> list[int]:
    """Row ids are hashes. Each worker starts at a random one and wraps around, so workers rarely contend."""
    start_id = random.getrandbits(ROW_ID_BITS)
    matches = chain(
        points.scroll_points(point_filter, with_payload=False, page_size=limit, start_id=start_id),
        points.scroll_points(point_filter, with_payload=False, page_size=limit),
    )
    return list({row_id for row_id, _ in islice(matches, limit)})
