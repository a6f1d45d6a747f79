"""NumPy type aliases and helpers."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type BoolArray = NDArray[np.bool_]
type FloatArray = NDArray[np.float64]
type IntArray = NDArray[np.int64]


def find_run_boundaries(values: NDArray[Any]) -> IntArray:
    """Return the start index of each run of equal values, followed by `len(values)`."""
    is_boundary = np.ones(len(values) + 1, bool)
    np.not_equal(values[1:], values[:-1], out=is_boundary[1:-1])
    return is_boundary.nonzero()[0]
