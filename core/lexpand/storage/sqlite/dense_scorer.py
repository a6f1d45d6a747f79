"""Top-k retrieval over the segments of dense vectors: exact in a small collection, and approximate in a large one.

The approximate index is Faiss's binary index over one sign bit per dimension. It selects candidates by Hamming
distance, and those are scored exactly. It needs no training, so a segment is as cheap to write as to copy.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lexpand.dense.vectors import compute_similarities
from lexpand.scoring import QueryWeights
from lexpand.storage.records import DenseQuery, Ranking
from lexpand.storage.sqlite.dense_segment import DenseSegment
from lexpand.storage.sqlite.merge_policy import find_deleted_ordinals
from lexpand.storage.sqlite.postings import ROW_ID, SORT_KEY
from lexpand.storage.sqlite.scorer import iter_query_masks
from lexpand.utils.arrays import BoolArray, IntArray

# A search among at most this many passages is exact. docs/benchmarks.md has the measurements behind these two.
_MAX_EXACT_PASSAGES = 50_000
# The approximate index returns this many candidates per segment for each requested result.
_OVERSAMPLING_FACTOR = 15
# Vectors are converted to float32 in chunks that fit a core's cache, and that BLAS multiplies on one thread.
_CHUNK_SIZE = 256
# Candidates are selected in float32. This covers its rounding error, so that ties are broken as in float64.
_FLOAT32_TOLERANCE = 1e-5


class DenseSegmentReader:
    """A segment's vectors, and the passages that were deleted after its file was built."""

    def __init__(self, segment: DenseSegment, tombstones: bytes) -> None:
        self.segment = segment
        self._is_live = np.ones(len(segment.sequence_numbers), bool)
        self._is_live[find_deleted_ordinals(segment.sequence_numbers, tombstones)] = False
        self.live_count = int(np.count_nonzero(self._is_live))

    def match_passages(self, query: DenseQuery, filter_mask: BoolArray | None) -> BoolArray:
        """Return, by ordinal, whether a passage can be ranked."""
        is_match = self._is_live
        for mask in iter_query_masks(self.segment.passage_keys, query, filter_mask):
            is_match = is_match & mask
        return is_match

    def find_nearest_codes(self, vector: NDArray[np.float32], count: int, is_match: BoolArray) -> IntArray:
        """Return the ordinals of the `count` matches whose sign bits are closest to those of `vector`."""
        import faiss  # It takes longer to import than a small collection takes to open.

        bitmap = np.packbits(is_match, bitorder="little")
        parameters = None if is_match.all() else faiss.SearchParameters(sel=faiss.IDSelectorBitmap(bitmap))
        _, (ordinals,) = self._binary_index.search(np.packbits(vector > 0)[None], count, params=parameters)
        found_ordinals: IntArray = ordinals[ordinals >= 0]
        return found_ordinals

    def estimate_similarities(self, vector: NDArray[np.float32], ordinals: IntArray) -> NDArray[np.float32]:
        vectors, inverse_norms = self.segment.vectors, self.segment.inverse_norms
        if len(ordinals) < len(vectors):
            vectors, inverse_norms = vectors.take(ordinals, 0), inverse_norms.take(ordinals)
        chunks = (vectors[start : start + _CHUNK_SIZE] for start in range(0, len(vectors), _CHUNK_SIZE))
        similarities: NDArray[np.float32] = np.concatenate([chunk.astype(np.float32) @ vector for chunk in chunks])
        similarities *= inverse_norms
        return similarities

    @cached_property
    def _binary_index(self) -> Any:
        import faiss

        index = faiss.IndexBinaryFlat(8 * self.segment.sign_bits.shape[1])
        index.use_heap = False  # A counting sort is twice as fast for this many results.
        index.add(self.segment.sign_bits)
        return index


class DenseIndexReader:
    """The dense segments at one generation."""

    def __init__(self, readers: Sequence[DenseSegmentReader]) -> None:
        self.passage_count = sum(reader.live_count for reader in readers)
        self._readers = readers

    def search_top_k(self, query: DenseQuery, top_k: int, filter_mask: BoolArray | None) -> Ranking:
        """Return the `top_k` most similar passages, among those whose row id is True in `filter_mask`."""
        vector, candidate_count = query.vector.astype(np.float32), _OVERSAMPLING_FACTOR * top_k
        masks = [reader.match_passages(query, filter_mask) for reader in self._readers]
        is_exact = sum(map(np.count_nonzero, masks)) <= _MAX_EXACT_PASSAGES
        key_arrays, vector_arrays = [np.zeros((2, 0), np.int64)], [np.zeros((0, len(vector)), np.int8)]
        for reader, is_match in zip(self._readers, masks, strict=True):
            if is_exact or np.count_nonzero(is_match) <= candidate_count:
                ordinals = np.flatnonzero(is_match)
            else:
                ordinals = reader.find_nearest_codes(vector, candidate_count, is_match)
            if len(ordinals) > top_k:
                estimates = reader.estimate_similarities(vector, ordinals)
                ordinals = ordinals[estimates >= np.partition(estimates, -top_k)[-top_k] - _FLOAT32_TOLERANCE]
            key_arrays.append(reader.segment.passage_keys.take(ordinals, 1))
            vector_arrays.append(reader.segment.vectors.take(ordinals, 0))
        keys, scores = np.concatenate(key_arrays, 1), compute_similarities(np.concatenate(vector_arrays), query.vector)
        order = np.lexsort((keys[SORT_KEY], -scores))[: min(top_k, np.count_nonzero(scores > 0))]
        top_keys = keys.take(order, 1)
        weights = QueryWeights(query.vector)
        return Ranking(top_keys[ROW_ID].tolist(), scores[order].tolist(), top_keys[SORT_KEY], weights, mean_length=0.0)
