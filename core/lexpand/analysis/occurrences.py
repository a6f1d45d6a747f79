"""The stored encoding of a passage's BM25 terms.

An occurrence is one int64. From the high bits down it holds the term id, the term's offset in the indexed text, and a
boost in units of `BOOST_UNIT`. A passage's occurrences are sorted, so those of one term form a slice.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lexpand.analysis.tokenizer import TERM_ID_BITS
from lexpand.scoring import compute_bm25_weight, compute_length_norm
from lexpand.utils.arrays import BoolArray, IntArray, find_run_boundaries

type Occurrences = IntArray

OCCURRENCE_DTYPE = np.dtype("<i8")
BOOST_BITS = 7
OFFSET_BITS = 15
TERM_ID_SHIFT = 63 - TERM_ID_BITS
_BOOST_MASK = (1 << BOOST_BITS) - 1
_OFFSET_MASK = (1 << OFFSET_BITS) - 1
_TERM_BOUND_OFFSETS = np.array([0, (1 << TERM_ID_SHIFT) - 1])
# A term's frequency in one passage, and the sum of its boosts.
TERM_FREQUENCY_DTYPE = np.dtype([("count", "<u2"), ("boost", "<u2")])

# A query term's index, its BM25 document weight in one passage, its offsets, and the boost at each. A plain tuple,
# because one is created for each term of each hit.
type TermOccurrences = tuple[int, float, list[int], list[int]]


def get_term_ids(occurrences: Occurrences) -> IntArray:
    return occurrences >> TERM_ID_SHIFT


def get_offsets(occurrences: Occurrences) -> IntArray:
    return occurrences >> BOOST_BITS & _OFFSET_MASK


def compute_term_bounds(term_ids: IntArray) -> IntArray:
    """Return the smallest and the largest possible occurrence of each term, with shape (term_count, 2)."""
    bounds: IntArray = (term_ids << TERM_ID_SHIFT)[:, None] + _TERM_BOUND_OFFSETS
    return bounds


def contains_terms(occurrences: Occurrences, term_ids: IntArray) -> BoolArray:
    """Return, for each term, whether the passage contains it."""
    starts, ends = occurrences.searchsorted(compute_term_bounds(term_ids)).T
    return np.asarray(starts < ends)


def score_occurrences(occurrences: Occurrences, term_bounds: IntArray, mean_length: float) -> Iterator[TermOccurrences]:
    """Yield each term of `term_bounds` that the passage contains, in order, with its BM25 document weight."""
    length_norm = compute_length_norm(len(occurrences), mean_length)
    for term_index, (start, end) in enumerate(occurrences.searchsorted(term_bounds).tolist()):
        if start < end:
            offsets, boosts = [], []
            for occurrence in occurrences[start:end].tolist():
                offsets.append(occurrence >> BOOST_BITS & _OFFSET_MASK)
                boosts.append(occurrence & _BOOST_MASK)
            document_weight = compute_bm25_weight(end - start, sum(boosts), length_norm)
            yield term_index, document_weight, offsets, boosts


def count_term_frequencies(
    occurrences: Occurrences, rows: NDArray[np.uint16] | int = 0
) -> tuple[IntArray, NDArray[Any]]:
    """Aggregate occurrences by term and row. This overwrites `occurrences`, the largest array that a server holds.

    Args:
        occurrences: The occurrences of one or more passages.
        rows: For each occurrence, the index of its passage. It must fit in `OFFSET_BITS` bits.

    Returns:
        The sorted distinct values of `term_id << OFFSET_BITS | row`, and a `TERM_FREQUENCY_DTYPE` element for each.
    """
    # Replace the offset by the row, so that sorting groups the occurrences by term and row.
    boosts = occurrences.astype(np.uint8) & _BOOST_MASK
    occurrences >>= TERM_ID_SHIFT
    for bit_count, values in ((OFFSET_BITS, rows), (BOOST_BITS, boosts)):
        occurrences <<= bit_count
        occurrences |= values
    occurrences.sort()
    boosts = occurrences.astype(np.uint8) & _BOOST_MASK
    occurrences >>= BOOST_BITS
    boundaries = find_run_boundaries(occurrences)
    frequencies = np.empty(len(boundaries) - 1, TERM_FREQUENCY_DTYPE)
    frequencies["count"] = np.diff(boundaries.astype(np.uint16))  # Boundaries wrap around, but differences fit.
    frequencies["boost"] = np.add.reduceat(boosts, boundaries[:-1], dtype=np.uint16)
    return occurrences[boundaries[:-1]], frequencies
