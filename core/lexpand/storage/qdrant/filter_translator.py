"""Translation of a `DocumentFilter` to Qdrant conditions."""

import json
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from qdrant_client import models

from lexpand.errors import InvalidArgumentError
from lexpand.query.filters import DocumentFilter, MetadataCondition, flatten_metadata, reject_operator_keys
from lexpand.query.path_patterns import ExtensionPattern, GlobPattern, PathPattern, PrefixPattern, compile_path_matcher
from lexpand.storage.qdrant import keys
from lexpand.storage.qdrant.codec import hash_metadata_pair
from lexpand.storage.qdrant.conditions import (
    IS_HEAD,
    NO_MATCH,
    Conditions,
    match_all,
    match_any,
    match_prefix,
    match_value,
    match_values,
)
from lexpand.storage.qdrant.meta import CollectionMeta
from lexpand.storage.qdrant.points import PointsClient
from lexpand.utils.cache import BoundedCache

# Qdrant cannot evaluate a glob, so it receives the list of matching ids, which must fit in one request.
_MAX_GLOB_MATCH_CHARS = 4_000_000
_MAX_SCANNED_DOCUMENTS = 5000
_SCAN_PAGE_SIZE = 250


class GlobCacheKey(NamedTuple):
    glob: str
    documents_generation: str | None


class FilterTranslator:
    """Translates filters for one snapshot. `glob_cache` holds the ids that match each glob, across snapshots."""

    def __init__(
        self, points: PointsClient, meta: CollectionMeta, glob_cache: BoundedCache[GlobCacheKey, list[str]]
    ) -> None:
        self._points = points
        self._meta = meta
        self._glob_cache = glob_cache

    def translate_filter(self, document_filter: DocumentFilter) -> Conditions:
        """Raise `InvalidArgumentError` if the filter has an operator key, or a glob with too many matches."""
        reject_operator_keys(document_filter, self._is_key_stored)
        if any(not condition.values for condition in document_filter.conditions):
            return NO_MATCH
        conditions: list[models.Condition] = [_match_metadata(condition) for condition in document_filter.conditions]
        if document_filter.document_id:
            conditions.append(match_value(keys.DOCUMENT_ID, document_filter.document_id))
        path_conditions = self._translate_path(document_filter.path) if document_filter.path else []
        return NO_MATCH if path_conditions is NO_MATCH else conditions + path_conditions

    def _is_key_stored(self, condition: MetadataCondition) -> bool:
        """Look up the values in the payload index first, because the scan does not cover a large collection."""
        if condition.values and self._points.count_points(match_all(IS_HEAD, _match_metadata(condition))):
            return True
        return bool(scan_for_metadata_key(self._points, condition.key))

    def _translate_path(self, pattern: PathPattern) -> Conditions:
        match pattern:
            case PrefixPattern():
                return _match_prefixes(pattern, [pattern.text])
            case ExtensionPattern():
                return [match_value(keys.EXTENSION, pattern.extension), *_match_prefixes(pattern, [pattern.prefix])]
            case GlobPattern():
                document_ids = self._get_glob_matches(pattern)
                return [match_values(keys.DOCUMENT_ID, document_ids)] if document_ids else NO_MATCH

    def _get_glob_matches(self, pattern: GlobPattern) -> list[str]:
        cache_key = GlobCacheKey(pattern.text, self._meta.documents_generation)
        document_ids = self._glob_cache.get(cache_key)
        if document_ids is None:
            document_ids = self._scan_glob_matches(pattern)
            self._glob_cache.put(cache_key, document_ids)
        return document_ids

    def _scan_glob_matches(self, pattern: GlobPattern) -> list[str]:
        matches_path, path_keys = compile_path_matcher(pattern.text), _get_path_keys(pattern)
        heads = self._points.scroll_payloads(match_all(IS_HEAD, *_match_prefixes(pattern, pattern.prefixes)), path_keys)
        document_ids = [
            head[keys.DOCUMENT_ID]
            for head in heads
            if any(matches_path(head[key]) for key in path_keys if head.get(key))
        ]
        if sum(map(len, document_ids)) > _MAX_GLOB_MATCH_CHARS:
            raise InvalidArgumentError(
                f"path {pattern.text!r} matches {len(document_ids):,} documents, which is too many to list in a Qdrant "
                "request. Use a prefix, *.ext or directory/**/*.ext."
            )
        return document_ids


def scan_for_metadata_key(points: PointsClient, key: str) -> bool | None:
    """Return whether any document has the dotted `key`, or None if the scan ends at `_MAX_SCANNED_DOCUMENTS`.

    The payload index holds only hashes of key-value pairs, so it cannot answer this.
    """
    heads = points.scroll_payloads(IS_HEAD, [keys.METADATA], _SCAN_PAGE_SIZE)
    for head in islice(heads, _MAX_SCANNED_DOCUMENTS):
        if any(stored_key == key for stored_key, _ in flatten_metadata(json.loads(head[keys.METADATA]))):
            return True
    is_exhaustive = next(heads, None) is None
    return False if is_exhaustive else None


def _match_metadata(condition: MetadataCondition) -> models.FieldCondition:
    return match_values(keys.METADATA_HASHES, (hash_metadata_pair(condition.key, value) for value in condition.values))


def _match_prefixes(pattern: PathPattern, prefixes: Sequence[str]) -> list[models.Condition]:
    if "" in prefixes:
        return []
    return [match_any(*(match_prefix(key, prefix) for key in _get_path_keys(pattern) for prefix in prefixes))]


def _get_path_keys(pattern: PathPattern) -> list[str]:
    return [keys.DOCUMENT_ID, keys.FILE] if pattern.is_absolute else [keys.DOCUMENT_ID]
