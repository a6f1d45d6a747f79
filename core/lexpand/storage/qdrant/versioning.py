"""Atomic replacement and deletion of documents, without transactions or locks.

The passages of a new version are first staged, which leaves them invisible. One request then publishes them and
deletes all lower versions. So a writer that crashes leaves either the old version or the new one, and between
concurrent writers the higher version wins.
"""

import random
import time
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import Any

from qdrant_client import models

from lexpand.analysis.analyzer import AnalyzedDocument
from lexpand.errors import DiskFullError
from lexpand.storage.qdrant import keys
from lexpand.storage.qdrant.codec import DocumentVersion, build_passage_point, encode_passages
from lexpand.storage.qdrant.conditions import (
    IS_STAGED,
    IS_VISIBLE,
    match_all,
    match_any,
    match_below,
    match_value,
    match_values,
)
from lexpand.storage.qdrant.meta import ModelMeta
from lexpand.storage.qdrant.operations import (
    build_deletion,
    build_generation_update,
    build_payload_update,
    build_record_deletions,
)
from lexpand.storage.qdrant.points import PointsClient
from lexpand.storage.qdrant.schema import Payload, PointKind
from lexpand.storage.qdrant.snapshot import QdrantSnapshot
from lexpand.utils.batching import batch_by_size

# A version is a Unix time in ticks. It must stay below 2**53 / 10: the client sends the bound of a range as a decimal
# with ".0", and Qdrant's JSON parser rounds larger ones.
_TICKS_PER_SECOND = 100_000
# Added to the version of an inline document, so that it takes precedence over any version from a file.
_INLINE_VERSION_OFFSET = 4 * 10**14
# Separates the versions of writers that start in the same tick.
_MAX_JITTER_TICKS = 10_000
# Passages that have been staged for this long belong to a writer that crashed.
_STAGING_TIMEOUT_SECONDS = 24 * 3600


def replace_documents(
    points: PointsClient,
    snapshot: QdrantSnapshot,
    documents: Sequence[AnalyzedDocument],
    stored_versions: Mapping[str, DocumentVersion],
) -> set[str]:
    """Write `documents`, which are all inline or all from files, over their `stored_versions`.

    Returns:
        The ids that were written. It omits those for which an inline document or a concurrent writer won.
    """
    is_inline = all(document.file is None for document in documents)
    if not is_inline:
        inline_ids = {stored.document_id for stored in stored_versions.values() if _is_inline_version(stored.version)}
        documents = [document for document in documents if document.id not in inline_ids]
    if not documents:
        return set()
    document_ids = [document.id for document in documents]
    replaced = [stored_versions[document_id] for document_id in document_ids if document_id in stored_versions]
    version = _generate_version(replaced, is_inline=is_inline)
    _stage_documents(points, snapshot, documents, version)

    operations: list[models.UpdateOperation] = [_build_publication(document_ids, version)]
    if replaced:
        operations.append(build_generation_update(keys.REPLACEMENT_GENERATION))
    displaced_files = {stored.file for stored in replaced if stored.file} - {document.file for document in documents}
    points.apply_operations(
        *operations,
        _build_older_version_deletion(dict.fromkeys(document_ids, version)),
        *build_record_deletions(PointKind.FILE, displaced_files),
        _build_documents_generation_update(),
    )
    return _settle_version(points, snapshot, document_ids, version)


def delete_versions(points: PointsClient, versions: Iterable[DocumentVersion]) -> bool:
    """Delete `versions`, all older ones, and their file records. A version that was published since is kept.

    Returns:
        Whether the generation was updated. At its quota, Qdrant accepts the deletions but not that update.
    """
    is_generation_updated = True
    for batch in batch_by_size(versions, lambda stored: len(stored.document_id)):
        deletions = [
            _build_older_version_deletion({stored.document_id: stored.version + 1 for stored in batch}),
            *build_record_deletions(PointKind.FILE, {stored.file for stored in batch if stored.file}),
        ]
        try:
            points.apply_operations(*deletions, _build_documents_generation_update())
        except DiskFullError:
            points.apply_operations(*deletions)
            is_generation_updated = False
    return is_generation_updated


def recover_interrupted_writes(points: PointsClient, snapshot: QdrantSnapshot) -> None:
    """Complete the writes that stopped after publishing, and delete abandoned ones. Running writers are unaffected."""
    unsettled_ids: dict[int, set[str]] = defaultdict(set)
    is_unsettled = match_all(match_value(keys.KIND, PointKind.PUBLISHED))
    for payload in points.scroll_payloads(is_unsettled, [keys.DOCUMENT_ID, keys.VERSION]):
        unsettled_ids[payload[keys.VERSION]].add(payload[keys.DOCUMENT_ID])
    for version, document_ids in unsettled_ids.items():
        points.apply_operations(
            _build_publication(document_ids, version),
            _build_older_version_deletion(dict.fromkeys(document_ids, version)),
            _build_documents_generation_update(),
        )
        _settle_version(points, snapshot, list(document_ids), version)
    _delete_abandoned_passages(points)


def _generate_version(replaced: Iterable[DocumentVersion], *, is_inline: bool) -> int:
    """Return a version above all of `replaced`, which can come from a machine whose clock is ahead."""
    clock_version = _get_current_ticks() + (_INLINE_VERSION_OFFSET if is_inline else 0)
    return max([clock_version, *(stored.version for stored in replaced)]) + random.randint(1, _MAX_JITTER_TICKS)


def _stage_documents(
    points: PointsClient, snapshot: QdrantSnapshot, documents: Sequence[AnalyzedDocument], version: int
) -> None:
    payloads = {row_id: payload for document in documents for row_id, payload in encode_passages(document, version)}
    for model_meta in (snapshot.meta.splade, snapshot.meta.dense):
        if model_meta.active_model:
            _reuse_vectors(points, model_meta, payloads.values())
    statistics = snapshot.get_approximate_statistics()
    token_count = statistics.token_count + sum(payload[keys.TOKEN_COUNT] for payload in payloads.values())
    mean_length = max(token_count, 1) / (statistics.passage_count + len(payloads))
    staged_points = [build_passage_point(row_id, payload, mean_length) for row_id, payload in payloads.items()]
    # Insert only, so that a delayed duplicate of this request cannot return published passages to the staged state.
    points.upsert_points(staged_points, update_mode=models.UpdateMode.INSERT_ONLY)


def _reuse_vectors(points: PointsClient, model_meta: ModelMeta[Any], payloads: Iterable[Payload]) -> None:
    """Copy into `payloads` the final vectors of the stored passages that have the same indexed text."""
    tag_key, vector_key, model_tag = model_meta.keys.model_tag, model_meta.keys.vector, model_meta.tag
    unresolved: dict[int, list[Payload]] = defaultdict(list)
    for payload in payloads:
        unresolved[payload[keys.TEXT_HASH]].append(payload)
    # A common text can be stored a million times. So each request reads one page, for the unresolved hashes only.
    while unresolved:
        page_size = len(unresolved)
        has_same_text = match_all(match_values(keys.TEXT_HASH, unresolved), match_value(tag_key, model_tag))
        page = list(islice(points.scroll_payloads(has_same_text, [keys.TEXT_HASH, vector_key], page_size), page_size))
        for stored in page:
            for payload in unresolved.pop(stored[keys.TEXT_HASH], ()):
                payload.update({tag_key: model_tag, vector_key: stored[vector_key]})
        if len(page) < page_size:
            return


def _settle_version(
    points: PointsClient, snapshot: QdrantSnapshot, document_ids: Sequence[str], version: int
) -> set[str]:
    """Delete `version` where another writer has published a higher one. Settle the rest, and return their ids."""
    higher_versions = {
        document_id: stored.version
        for document_id, stored in snapshot.get_versions(document_ids).items()
        if stored.version > version
    }
    operations: list[models.UpdateOperation] = []
    if higher_versions:
        operations += [_build_older_version_deletion(higher_versions), _build_documents_generation_update()]
    operations.append(_build_transition(document_ids, version, PointKind.PUBLISHED, PointKind.SETTLED))
    points.apply_operations(*operations)
    return set(document_ids) - higher_versions.keys()


def _delete_abandoned_passages(points: PointsClient) -> None:
    cutoff_ticks = _get_current_ticks() - _STAGING_TIMEOUT_SECONDS * _TICKS_PER_SECOND
    expired_versions = [
        models.FieldCondition(key=keys.VERSION, range=models.Range(gte=offset, lt=offset + cutoff_ticks))
        for offset in (0, _INLINE_VERSION_OFFSET)
    ]
    is_abandoned = match_all(IS_STAGED, match_any(*expired_versions))
    if points.count_points(is_abandoned):
        points.apply_operations(build_deletion(is_abandoned))


def _build_publication(document_ids: Iterable[str], version: int) -> models.SetPayloadOperation:
    return _build_transition(document_ids, version, PointKind.STAGED, PointKind.PUBLISHED)


def _build_transition(
    document_ids: Iterable[str], version: int, old_kind: PointKind, new_kind: PointKind
) -> models.SetPayloadOperation:
    point_filter = match_all(
        match_value(keys.VERSION, version),
        match_value(keys.KIND, old_kind),
        match_values(keys.DOCUMENT_ID, document_ids),
    )
    return build_payload_update(point_filter, {keys.KIND: new_kind})


def _build_older_version_deletion(min_versions: Mapping[str, int]) -> models.DeleteOperation:
    """Delete the visible passages of each document whose version is below its value in `min_versions`."""
    ids_by_version: dict[int, list[str]] = defaultdict(list)
    for document_id, version in min_versions.items():
        ids_by_version[version].append(document_id)
    older_versions = [
        match_all(match_values(keys.DOCUMENT_ID, document_ids), match_below(keys.VERSION, version))
        for version, document_ids in ids_by_version.items()
    ]
    return build_deletion(match_all(IS_VISIBLE, match_any(*older_versions)))


def _build_documents_generation_update() -> models.SetPayloadOperation:
    return build_generation_update(keys.GENERATION, keys.DOCUMENTS_GENERATION)


def _is_inline_version(version: int) -> bool:
    return version >= _INLINE_VERSION_OFFSET


def _get_current_ticks() -> int:
    return int(time.time() * _TICKS_PER_SECOND)
