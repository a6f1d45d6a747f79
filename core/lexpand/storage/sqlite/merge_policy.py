"""The merge policy: which segments to merge or rebuild. These functions only plan; segments.py writes the files.

New passages form a new segment, and adjacent segments of similar size are merged. So the cost of a write is
proportional to its size, amortized, and the number of segments stays small.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

import numpy as np

from lexpand.storage.sqlite.postings import MAX_SEGMENT_SIZE
from lexpand.utils.arrays import IntArray

SEQUENCE_NUMBER_DTYPE = np.dtype("<i8")

# A segment stays separate once it is more than this many times the size of its successor. A higher ratio makes
# searches faster and writes slower.
_MERGE_RATIO = 4
# A segment of up to this size is always merged, because rebuilding it costs about as much as creating any file.
_SMALL_SEGMENT_SIZE = 64
# Above this size the merge ratio falls towards 1, so that bulk indexing inverts each passage about four times.
_LARGE_SEGMENT_SIZE = 512
# A segment with a smaller fraction of live passages is rebuilt.
_MIN_LIVE_FRACTION = 0.75
# A tail merge inverts at most this many passages for each one outside the largest of its segments.
_MAX_TAIL_WRITE_AMPLIFICATION = 32


class SegmentInfo(NamedTuple):
    """The passages of one field in an inclusive range of sequence numbers.

    Attributes:
        size: The number of passages in the file, including those deleted since it was built.
        file_name: Empty for a planned segment, whose file is still to be built.
        tombstones: The sequence numbers of the deleted passages, packed as `SEQUENCE_NUMBER_DTYPE`.
    """

    first_sequence_number: int
    last_sequence_number: int
    size: int
    file_name: str = ""
    tombstones: bytes = b""

    @property
    def live_count(self) -> int:
        return self.size - len(self.tombstones) // SEQUENCE_NUMBER_DTYPE.itemsize

    def plan_rebuild(self) -> Self:
        return self._replace(size=self.live_count, file_name="", tombstones=b"")


def find_deleted_ordinals(sequence_numbers: IntArray, tombstones: bytes) -> IntArray:
    """Return the indices of `tombstones` in a segment's ascending `sequence_numbers`."""
    return sequence_numbers.searchsorted(np.frombuffer(tombstones, SEQUENCE_NUMBER_DTYPE))


def plan_new_segments(sequence_numbers: Sequence[int]) -> list[SegmentInfo]:
    """Divide the ascending sequence numbers of new passages into full segments and a remainder."""
    # `itertools.batched` would allocate a tuple of the maximum size, even for a single edit.
    starts = range(0, len(sequence_numbers), MAX_SEGMENT_SIZE)
    batches = (sequence_numbers[start : start + MAX_SEGMENT_SIZE] for start in starts)
    return [SegmentInfo(batch[0], batch[-1], len(batch)) for batch in batches]


def plan_merges(segments: Iterable[SegmentInfo]) -> list[SegmentInfo]:
    """Drop empty segments, rebuild those with many deletions, and merge each into its successor if that is cheap."""
    planned_segments: list[SegmentInfo] = []
    for segment in segments:
        if not segment.live_count:
            continue
        if segment.live_count < _MIN_LIVE_FRACTION * segment.size:
            segment = segment.plan_rebuild()
        while planned_segments and _should_merge(planned_segments[-1].live_count, segment.live_count):
            segment = _combine_segments([planned_segments.pop(), segment])
        planned_segments.append(segment)
    return planned_segments


def plan_tail_merge(segments: Sequence[SegmentInfo]) -> list[SegmentInfo] | None:
    """Merge the newest segments that fit in one file. Return None if nearly all their passages are in one already."""
    tail_start, tail_size = len(segments), 0
    while tail_start and tail_size + segments[tail_start - 1].live_count <= MAX_SEGMENT_SIZE:
        tail_start -= 1
        tail_size += segments[tail_start].live_count
    tail = segments[tail_start:]
    if not tail:
        return None
    size_outside_largest = tail_size - max(segment.live_count for segment in tail)
    if tail_size > _MAX_TAIL_WRITE_AMPLIFICATION * size_outside_largest:
        return None
    return [*segments[:tail_start], _combine_segments(tail)]


def _should_merge(predecessor_size: int, size: int) -> bool:
    max_predecessor_size = max(_MERGE_RATIO * min(size, _LARGE_SEGMENT_SIZE), size, _SMALL_SEGMENT_SIZE)
    return predecessor_size <= max_predecessor_size and predecessor_size + size <= MAX_SEGMENT_SIZE


def _combine_segments(segments: Sequence[SegmentInfo]) -> SegmentInfo:
    live_count = sum(segment.live_count for segment in segments)
    return SegmentInfo(segments[0].first_sequence_number, segments[-1].last_sequence_number, live_count)
