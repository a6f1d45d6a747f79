"""Exact top-k retrieval over the segments of an inverted index. This is the hot path of a search."""

from collections.abc import Iterator, Sequence
from typing import Self

import numpy as np

from lexpand.ids import PASSAGE_NUMBER_BITS
from lexpand.scoring import QueryWeights, TermStatistics
from lexpand.storage.records import IndexField, IndexQuery, Ranking, SparseQuery
from lexpand.storage.sqlite.blocks import BLOCK_TYPES, TERM_BOUND_OFFSETS, Block, PostingRanges, SegmentReader
from lexpand.storage.sqlite.postings import MAX_SEGMENT_SIZE, ROW_ID, SORT_KEY
from lexpand.utils.arrays import BoolArray, FloatArray, IntArray

# The scores of a larger block, and the postings that a query gathers from it, would not fit in a core's cache.
_MAX_BLOCK_SIZE = MAX_SEGMENT_SIZE
# With more groups per result, the top-k threshold is tighter, but takes longer to compute.
_THRESHOLD_GROUPS_PER_RESULT = 4
_MIN_POSITIVE_SCORE = float(np.finfo(np.float64).tiny)
_NO_SCORES: FloatArray = np.zeros(0)
_NO_PASSAGE_KEYS = np.zeros((2, 0), np.int64)


class InvertedIndexReader:
    """The segments of one field at one generation. It reuses the unchanged blocks of the `previous` reader."""

    def __init__(self, field: IndexField, segments: Sequence[SegmentReader], previous: Self | None) -> None:
        self.passage_count = sum(segment.live_count for segment in segments)
        total_length = sum(segment.total_length for segment in segments)
        self._mean_length = max(total_length, 1) / max(self.passage_count, 1)
        self._block_type = BLOCK_TYPES[field]
        reusable_blocks = {block.segments: block for block in previous._blocks} if previous else {}
        self._blocks: list[Block] = [
            reusable_blocks.get(group) or self._block_type(group) for group in _group_segments(segments)
        ]

    def search_top_k(self, query: SparseQuery, top_k: int, filter_mask: BoolArray | None) -> Ranking:
        """Return the `top_k` passages with the highest scores, among those whose row id is True in `filter_mask`."""
        term_bounds = query.term_ids + TERM_BOUND_OFFSETS
        ranges_by_block = [block.find_ranges(term_bounds) for block in self._blocks]
        weights = query.weights
        if not isinstance(weights, QueryWeights):
            weights = weights(self._collect_statistics(ranges_by_block, len(query.term_ids)))

        # The candidates are the passages so far that reach `threshold`, a lower bound on the k-th highest score.
        threshold = None
        candidate_scores, candidate_keys = _NO_SCORES, _NO_PASSAGE_KEYS
        for block, ranges in zip(self._blocks, ranges_by_block, strict=True):
            scores = block.compute_scores(ranges, weights.values, self._mean_length)
            for mask in iter_query_masks(block.passage_keys, query, filter_mask):
                scores *= mask
            if query.required_term_ids is not None:
                scores *= block.match_all_terms(query.required_term_ids)
            block_threshold = _estimate_top_k_threshold(scores, top_k) if threshold is None else threshold
            (ordinals,) = (scores >= block_threshold).nonzero()
            if len(candidate_scores):
                candidate_scores = np.concatenate([candidate_scores, scores.take(ordinals)])
                candidate_keys = np.concatenate([candidate_keys, block.passage_keys.take(ordinals, 1)], 1)
            else:
                candidate_scores, candidate_keys = scores.take(ordinals), block.passage_keys.take(ordinals, 1)
            # Set the threshold as soon as there are k candidates, and raise it whenever there are twice as many.
            if len(self._blocks) > 1 and len(candidate_scores) >= (top_k if threshold is None else 2 * top_k):
                threshold = _estimate_top_k_threshold(candidate_scores, top_k)
                (kept_indices,) = (candidate_scores >= threshold).nonzero()
                candidate_scores = candidate_scores.take(kept_indices)
                candidate_keys = candidate_keys.take(kept_indices, 1)

        order = np.lexsort((candidate_keys[SORT_KEY], -candidate_scores))[:top_k]
        top_keys, top_scores = candidate_keys.take(order, 1), candidate_scores.take(order)
        return Ranking(top_keys[ROW_ID].tolist(), top_scores.tolist(), top_keys[SORT_KEY], weights, self._mean_length)

    def list_row_ids(self) -> IntArray:
        """Return the row ids of the live passages, in the order of their sequence numbers."""
        segments = (segment for block in self._blocks for segment in block.segments)
        arrays = [np.delete(segment.postings.passage_keys[ROW_ID], segment.deleted_ordinals) for segment in segments]
        return np.concatenate([_NO_PASSAGE_KEYS[ROW_ID], *arrays])

    def _collect_statistics(self, ranges_by_block: Sequence[PostingRanges], term_count: int) -> TermStatistics:
        if self._blocks:
            first_counts, *other_counts = map(Block.count_live_postings, self._blocks, ranges_by_block)
            posting_counts = sum(other_counts, first_counts).astype(np.float64)
        else:
            posting_counts = np.zeros((term_count, 2))
        return self._block_type.create_statistics(self.passage_count, posting_counts)


def _group_segments(segments: Sequence[SegmentReader]) -> list[tuple[SegmentReader, ...]]:
    """Group adjacent segments into blocks of at most `_MAX_BLOCK_SIZE` passages."""
    groups: list[tuple[SegmentReader, ...]] = []
    group_size = 0
    for segment in segments:
        if groups and group_size + segment.size <= _MAX_BLOCK_SIZE:
            groups[-1] += (segment,)
            group_size += segment.size
        else:
            groups.append((segment,))
            group_size = segment.size
    return groups


def iter_query_masks(passage_keys: IntArray, query: IndexQuery, filter_mask: BoolArray | None) -> Iterator[BoolArray]:
    """Yield a mask of the passages that pass, for each restriction of `query` and for `filter_mask`."""
    if query.allowed_row_ids is not None:
        yield np.isin(passage_keys[ROW_ID], query.allowed_row_ids)
    if query.excluded_document_hashes:
        yield np.isin(passage_keys[SORT_KEY] >> PASSAGE_NUMBER_BITS, list(query.excluded_document_hashes), invert=True)
    if filter_mask is not None:
        # A row id beyond the end of the mask belongs to a deleted passage, which is excluded anyway.
        yield filter_mask.take(passage_keys[ROW_ID], mode="clip")


def _estimate_top_k_threshold(scores: FloatArray, top_k: int) -> float:
    """Return a positive score that all of the top-k positive scores reach, and few others.

    The k-th highest of the maxima of disjoint groups is such a bound, and is cheaper than a full selection.
    """
    group_count = _THRESHOLD_GROUPS_PER_RESULT * top_k
    if len(scores) >= 2 * group_count:
        grouped_length = len(scores) // group_count * group_count
        maxima = np.maximum.reduce(scores[:grouped_length].reshape(-1, group_count))
    else:
        maxima = scores.copy()
    maxima.sort()
    return max(maxima.item(-top_k), _MIN_POSITIVE_SCORE) if len(maxima) >= top_k else _MIN_POSITIVE_SCORE
