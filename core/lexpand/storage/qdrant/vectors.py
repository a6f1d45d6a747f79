"""A passage's sparse vectors, in the form that Qdrant indexes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from qdrant_client import models

from lexpand.analysis.occurrences import OFFSET_BITS, Occurrences, count_term_frequencies
from lexpand.analysis.tokenizer import TERM_ID_BITS
from lexpand.scoring import compute_bm25_weight, compute_length_norm
from lexpand.sparse.vectors import SparseVector
from lexpand.utils.arrays import IntArray

# Qdrant's IDF counts only the points that have the vector. So every vector gets this index, even if it has no terms.
_SENTINEL_INDEX = 0xFFFFFFFF
# A passage that repeats a BM25 term also has the term id plus this offset, so that Qdrant counts such passages.
REPEATED_TERM_OFFSET = 1 << TERM_ID_BITS


def fold_term_ids[T: (int, IntArray)](term_ids: T) -> T:
    """Reduce BM25 term ids to Qdrant's 32-bit indices. Rescoring separates the terms that collide."""
    indices: T = term_ids % _SENTINEL_INDEX
    return indices


def fold_term_weights(term_ids: IntArray, weights: NDArray[Any]) -> tuple[IntArray, NDArray[Any]]:
    """Return the distinct indices of `term_ids`, and the sum of the weights of each. Qdrant rejects duplicates."""
    indices, inverse = np.unique(fold_term_ids(term_ids), return_inverse=True)
    return indices, np.bincount(inverse, weights, len(indices))


def build_bm25_vector(occurrences: Occurrences, mean_length: float) -> models.SparseVector:
    """Return the BM25 document weight of each term, and a marker for each repeated term."""
    term_ids, frequencies = count_term_frequencies(occurrences.copy())
    term_ids >>= OFFSET_BITS
    length_norm = compute_length_norm(np.array(len(occurrences)), mean_length)
    weights = compute_bm25_weight(frequencies["count"], frequencies["boost"], length_norm)
    marker_ids = term_ids[frequencies["count"] > 1] + REPEATED_TERM_OFFSET
    indices, values = fold_term_weights(np.append(term_ids, marker_ids), np.append(weights, np.ones(len(marker_ids))))
    return _build_vector_with_sentinel(indices, values)


def build_splade_vector(vector: SparseVector) -> models.SparseVector:
    weighted = vector[vector["weight"] > 0]
    return _build_vector_with_sentinel(weighted["token"], weighted["weight"])


def build_literal_vector(vector: SparseVector) -> models.SparseVector:
    literal_tokens = vector["token"][vector["literal"]]
    return _build_vector_with_sentinel(literal_tokens, np.ones(len(literal_tokens)))


def _build_vector_with_sentinel(indices: NDArray[Any], values: NDArray[Any]) -> models.SparseVector:
    return models.SparseVector(indices=[*indices.tolist(), _SENTINEL_INDEX], values=[*values.tolist(), 1.0])
