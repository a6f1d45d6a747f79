"""The dense vectors of one segment, and their binary layout.

The layout is a header of two int64 (the numbers of passages and of dimensions), followed by the arrays of
`_get_array_layouts`. segment_file.py appends a checksum.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from lexpand.dense.vectors import DenseVector
from lexpand.storage.sqlite.array_layout import ArrayLayout, SegmentRow, deserialize_arrays, read_rows, serialize_arrays
from lexpand.utils.arrays import IntArray


@dataclass(slots=True, eq=False)
class DenseSegment:
    """An immutable matrix of vectors. Every array is indexed by ordinal.

    Attributes:
        passage_keys: As in `Postings`.
        inverse_norms: 1 / the length of each row of `vectors`.
        sign_bits: Per dimension, whether the vector is above the segment's mean. The approximate index searches these.
    """

    passage_keys: IntArray
    sequence_numbers: IntArray
    inverse_norms: NDArray[np.float32]
    vectors: DenseVector
    sign_bits: NDArray[np.uint8]

    @classmethod
    def build(cls, rows: Iterable[SegmentRow]) -> Self:
        passage_keys, sequence_numbers, _, joined_blobs = read_rows(rows)
        vectors = np.frombuffer(joined_blobs, np.int8).reshape(len(sequence_numbers), -1)
        # `einsum` converts in small buffers, so there is never a float copy of the matrix.
        inverse_norms = np.maximum(np.einsum("ij,ij->i", vectors, vectors, dtype=np.float32), 1) ** np.float32(-0.5)
        mean_vector = np.einsum("ij,i->j", vectors, inverse_norms) / inverse_norms.sum()
        return cls(passage_keys, sequence_numbers, inverse_norms, vectors, np.packbits(vectors > mean_vector, 1))

    def serialize(self) -> list[memoryview]:
        return serialize_arrays(self, self.vectors.shape, _get_array_layouts)

    @classmethod
    def deserialize(cls, content: memoryview) -> Self:
        """Return a segment whose arrays are views of `content`."""
        return cls(**deserialize_arrays(content, 2, _get_array_layouts))


def _get_array_layouts(passage_count: int, dimension: int) -> list[ArrayLayout]:
    return [
        ArrayLayout("passage_keys", np.int64, (2, passage_count)),
        ArrayLayout("sequence_numbers", np.int64, (passage_count,)),
        ArrayLayout("inverse_norms", np.float32, (passage_count,)),
        ArrayLayout("vectors", np.int8, (passage_count, dimension)),
        ArrayLayout("sign_bits", np.uint8, (passage_count, (dimension + 7) // 8)),
    ]
