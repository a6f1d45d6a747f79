"""Term-at-a-time scoring of a block: adjacent segments that are scored together.

One NumPy call costs as much as processing a thousand postings, so small segments are not scored one by one. This is
the hot path of a search; the code minimizes the number of NumPy calls. Within a block, the ordinals of each segment
continue from those of the previous one.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate
from typing import Any, NamedTuple, override

import numpy as np
from numpy.typing import NDArray

from lexpand.scoring import TermStatistics, compute_bm25_weight, compute_length_norm
from lexpand.storage.records import IndexField
from lexpand.storage.sqlite.merge_policy import find_deleted_ordinals
from lexpand.storage.sqlite.postings import ALL_POSTINGS, FLAGGED_POSTINGS, Postings
from lexpand.utils.arrays import BoolArray, FloatArray, IntArray

# Adding this to term ids gives their "term bounds": a row of the ids, and a row of the exclusive upper bounds.
TERM_BOUND_OFFSETS = np.array([[0], [1]])


class SegmentReader:
    """A segment's postings, and the ordinals of the passages that were deleted after its file was built."""

    def __init__(self, postings: Postings, tombstones: bytes) -> None:
        self.postings = postings
        self.deleted_ordinals = find_deleted_ordinals(postings.sequence_numbers, tombstones)
        self.size = len(postings.sequence_numbers)
        self.live_count = self.size - len(self.deleted_ordinals)
        lengths = postings.passage_lengths
        self.total_length = int(lengths.sum() - lengths[self.deleted_ordinals].sum())


class PostingRanges(NamedTuple):
    """The posting lists of a query's terms in one block.

    Attributes:
        slices: By segment and term, the list's range in the segment's posting arrays.
        counts: By segment and term, the numbers of `ALL_POSTINGS` and `FLAGGED_POSTINGS`, including deleted ones.
    """

    slices: list[list[slice]]
    counts: IntArray


class _PostingColumn:
    """One per-posting array from each segment of a block."""

    def __init__(self, arrays: Sequence[NDArray[Any]]) -> None:
        self._dtype = arrays[0].dtype
        self._slice_getters = [array.data.__getitem__ for array in arrays]

    def gather_ranges(self, ranges: PostingRanges) -> NDArray[Any]:
        """Concatenate the ranges. For many short ones, joining memoryviews is faster than `np.concatenate`."""
        buffers: list[memoryview] = []
        for get_slice, slices in zip(self._slice_getters, ranges.slices, strict=True):
            buffers += map(get_slice, slices)
        return np.frombuffer(b"".join(buffers), self._dtype)


class Block(ABC):
    """Adjacent segments of one field. A subclass per field interprets the posting values and flags.

    Attributes:
        passage_keys: As in `Postings`, by block ordinal.
    """

    def __init__(self, segments: Sequence[SegmentReader]) -> None:
        self.segments = segments
        self._postings = [segment.postings for segment in segments]
        self._has_multiple_segments = len(segments) > 1
        key_arrays = [postings.passage_keys for postings in self._postings]
        self.passage_keys = np.concatenate(key_arrays, 1) if self._has_multiple_segments else key_arrays[0]
        *self._base_ordinals, self._size = accumulate((segment.size for segment in segments), initial=0)
        self._deleted_ordinals = np.concatenate(
            [segment.deleted_ordinals + base for segment, base in zip(segments, self._base_ordinals, strict=True)]
        )
        self._has_deletions = len(self._deleted_ordinals) > 0
        self._segment_ordinals = _PostingColumn([postings.ordinals for postings in self._postings])
        self._values = _PostingColumn([postings.values for postings in self._postings])
        self._flags = _PostingColumn([postings.flags for postings in self._postings])

    @staticmethod
    @abstractmethod
    def create_statistics(passage_count: int, posting_counts: FloatArray) -> TermStatistics:
        """Interpret the sum of `count_live_postings` over all blocks of the field."""

    @abstractmethod
    def _compute_document_weights(
        self, values: NDArray[Any], ordinals: NDArray[np.intp], mean_length: float
    ) -> NDArray[Any]:
        """Return the document weight of each posting, given its value and its passage."""

    def find_ranges(self, term_bounds: IntArray) -> PostingRanges:
        """Locate the posting lists of the terms. That of an unknown term is empty."""
        # The axes are: segment; start or end; term; ALL_POSTINGS or FLAGGED_POSTINGS.
        offsets = np.array(
            [postings.term_offsets.take(postings.term_ids.searchsorted(term_bounds), 0) for postings in self._postings]
        )
        slices = [list(map(slice, starts, ends)) for starts, ends in offsets[..., ALL_POSTINGS].tolist()]
        return PostingRanges(slices, offsets[:, 1] - offsets[:, 0])

    def count_live_postings(self, ranges: PostingRanges) -> IntArray:
        """Return, per term, the numbers of `ALL_POSTINGS` and `FLAGGED_POSTINGS` without those of deleted passages."""
        counts = ranges.counts
        if self._has_deletions:
            (deleted_postings,) = self._deletion_mask.take(self._gather_ordinals(ranges)).nonzero()
            if len(deleted_postings):
                counts = counts - self._count_postings(ranges, deleted_postings)
        live_counts: IntArray = np.add.reduce(counts) if self._has_multiple_segments else counts[0]
        return live_counts

    def compute_scores(self, ranges: PostingRanges, query_weights: FloatArray, mean_length: float) -> FloatArray:
        """Return the score of every passage, by ordinal. Terms are summed in query order, for reproducibility."""
        ordinals = self._gather_ordinals(ranges)
        if self._has_multiple_segments:
            query_weights = np.concatenate([query_weights] * len(self.segments))
        list_lengths = ranges.counts.ravel()[ALL_POSTINGS::2]
        contributions = query_weights.repeat(list_lengths)
        contributions *= self._compute_document_weights(self._values.gather_ranges(ranges), ordinals, mean_length)
        scores = np.zeros(self._size)
        np.add.at(scores, ordinals, contributions)
        if self._has_deletions:
            scores[self._deleted_ordinals] = 0
        return scores

    def match_all_terms(self, term_ids: IntArray) -> BoolArray:
        """Return, by ordinal, whether the passage has every one of the distinct `term_ids`."""
        ordinals = self._gather_ordinals(self.find_ranges(term_ids + TERM_BOUND_OFFSETS))
        mask: BoolArray = np.bincount(ordinals, minlength=self._size) == len(term_ids)
        return mask

    @cached_property
    def _deletion_mask(self) -> BoolArray:
        mask = np.zeros(self._size, bool)
        mask[self._deleted_ordinals] = True
        return mask

    def _count_postings(self, ranges: PostingRanges, posting_indices: NDArray[np.intp]) -> IntArray:
        """Count the postings at these indices of the concatenated ranges, in the shape of `ranges.counts`."""
        list_ends = ranges.counts[..., ALL_POSTINGS].cumsum()
        # Each posting list has two cells in the flattened counts, and the first is for ALL_POSTINGS.
        cells = 2 * list_ends.searchsorted(posting_indices, "right")
        is_flagged = self._flags.gather_ranges(ranges).take(posting_indices)
        cells = np.concatenate([cells, cells[is_flagged] + FLAGGED_POSTINGS])
        return np.bincount(cells, minlength=ranges.counts.size).reshape(ranges.counts.shape)

    def _gather_ordinals(self, ranges: PostingRanges) -> NDArray[np.intp]:
        """Return the block ordinal of each posting in the concatenated ranges."""
        ordinals = self._segment_ordinals.gather_ranges(ranges).astype(np.intp)
        if self._has_multiple_segments:
            posting_counts_by_segment = map(sum, ranges.counts[..., ALL_POSTINGS].tolist())
            start, *ends = accumulate(posting_counts_by_segment)  # The first segment's base is 0, so it is skipped.
            for base_ordinal, end in zip(self._base_ordinals[1:], ends, strict=True):
                if start < end:
                    ordinals[start:end] += base_ordinal
                start = end
        return ordinals


class _TermBlock(Block):
    """A value is a term frequency with its boost. A flag marks a term that the passage repeats."""

    # The mean length that the norms were computed for, and the norms. One attribute, so threads replace both at once.
    _length_norm_cache: tuple[float, FloatArray] = 0.0, np.zeros(0)

    @staticmethod
    @override
    def create_statistics(passage_count: int, posting_counts: FloatArray) -> TermStatistics:
        return TermStatistics(passage_count, posting_counts[:, ALL_POSTINGS], posting_counts[:, FLAGGED_POSTINGS])

    @override
    def _compute_document_weights(
        self, values: NDArray[Any], ordinals: NDArray[np.intp], mean_length: float
    ) -> NDArray[Any]:
        cached_mean_length, length_norms = self._length_norm_cache
        if cached_mean_length != mean_length:
            lengths = np.concatenate([postings.passage_lengths for postings in self._postings], dtype=float)
            length_norms = compute_length_norm(lengths, mean_length)
            self._length_norm_cache = mean_length, length_norms
        term_frequencies, boosts = values["count"].astype(np.float64), values["boost"].astype(np.float64)
        # Every ordinal is in range, and "wrap" is faster than the default bounds check.
        return compute_bm25_weight(term_frequencies, boosts, length_norms.take(ordinals, mode="wrap"))


class _SparseVectorBlock(Block):
    """A value is a token's document weight. A flag marks a literal token, and only those count towards IDF."""

    @staticmethod
    @override
    def create_statistics(passage_count: int, posting_counts: FloatArray) -> TermStatistics:
        return TermStatistics(passage_count, posting_counts[:, FLAGGED_POSTINGS], np.zeros(len(posting_counts)))

    @override
    def _compute_document_weights(
        self, values: NDArray[Any], ordinals: NDArray[np.intp], mean_length: float
    ) -> NDArray[Any]:
        return values


BLOCK_TYPES: dict[IndexField, type[Block]] = {
    IndexField.TERMS: _TermBlock,
    IndexField.SPARSE_VECTORS: _SparseVectorBlock,
}
