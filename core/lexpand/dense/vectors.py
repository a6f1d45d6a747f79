"""The stored form of a passage's dense vector."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from lexpand.utils.arrays import FloatArray

# One byte per dimension. Only the direction matters, so no scale is stored. A passage that has no tokens, or that the
# model failed on, has a vector of zeros, which is similar to nothing.
type DenseVector = NDArray[np.int8]

_MAX_CODE = 127
_MIN_DIVISOR = 1e-12


def quantize_vectors(vectors: NDArray[Any]) -> DenseVector:
    """Scale each vector along the last axis to the range of int8, and round it."""
    maxima = np.maximum(np.abs(vectors).max(-1, keepdims=True), _MIN_DIVISOR)
    codes: DenseVector = np.rint(vectors * (_MAX_CODE / maxima)).astype(np.int8)
    return codes


def normalize_vectors(vectors: NDArray[Any]) -> FloatArray:
    """Scale each vector along the last axis to length 1. A vector of zeros stays unchanged."""
    values = vectors.astype(np.float64)
    values /= np.maximum(np.sqrt(np.vecdot(values, values, keepdims=True)), _MIN_DIVISOR)
    return values


def compute_similarities(vectors: DenseVector, unit_vector: FloatArray) -> FloatArray:
    """Return the cosine of each row of `vectors` with `unit_vector`. Both backends report this as the score."""
    similarities: FloatArray = np.vecdot(normalize_vectors(vectors), unit_vector)
    return similarities
