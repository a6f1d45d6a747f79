"""A cache of the matches of document filters, as masks over row ids.

A row id always belongs to the same document, so a cached match stays valid. After a write, only the new passages are
evaluated.
"""

import sqlite3
from typing import NamedTuple

import numpy as np

from lexpand.query.filters import DocumentFilter
from lexpand.storage.sqlite.filter_translator import find_matching_row_ids
from lexpand.utils.arrays import BoolArray
from lexpand.utils.cache import BoundedCache

_MAX_CACHED_FILTERS = 32


class _CachedMask(NamedTuple):
    generation: int
    mask: BoolArray


class FilterCache:
    """The masks of recently used filters."""

    def __init__(self) -> None:
        self._masks = BoundedCache[DocumentFilter, _CachedMask](_MAX_CACHED_FILTERS)

    def get_mask(self, connection: sqlite3.Connection, generation: int, document_filter: DocumentFilter) -> BoolArray:
        """Return, by row id, whether the passage matches. `generation` is that of the transaction on `connection`."""
        cached = self._masks.get(document_filter)
        if cached and cached.generation == generation:
            return cached.mask
        # A mask from a later generation omits passages that were deleted since, but that this transaction still sees.
        known_mask = cached.mask if cached and cached.generation < generation else np.zeros(0, bool)
        (max_row_id,) = connection.execute("SELECT coalesce(max(key), 0) FROM passages").fetchone()
        new_matches = find_matching_row_ids(connection, document_filter, min_row_id=len(known_mask))
        mask = np.append(known_mask, np.zeros(max(max_row_id + 1 - len(known_mask), 0), bool))
        mask[new_matches] = True
        self._masks.put(document_filter, _CachedMask(generation, mask))
        return mask
