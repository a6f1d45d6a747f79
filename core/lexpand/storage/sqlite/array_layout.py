"""What all kinds of segments share: they are built from SQL rows, and stored as a header of counts and flat arrays."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from lexpand.utils.arrays import IntArray

_HEADER_DTYPE = "<i8"

# A passage's row id, sort key, sequence number and blob.
type SegmentRow = tuple[int, int, int, bytes]


class ArrayLayout(NamedTuple):
    attribute: str
    dtype: DTypeLike
    shape: tuple[int, ...]


# Takes the counts of a header, and returns the arrays in file order. Wider types come first, to keep all aligned.
type LayoutFactory = Callable[..., list[ArrayLayout]]


class SegmentColumns(NamedTuple):
    """The transposed `SegmentRow`s. `passage_keys` has a row of row ids and a row of sort keys."""

    passage_keys: IntArray
    sequence_numbers: IntArray
    blob_sizes: IntArray
    joined_blobs: bytearray


def read_rows(rows: Iterable[SegmentRow]) -> SegmentColumns:
    integer_rows, joined_blobs = [], bytearray()
    for row_id, sort_key, sequence_number, blob in rows:
        integer_rows.append((row_id, sort_key, sequence_number, len(blob)))
        joined_blobs += blob
    columns = np.array(integer_rows, np.int64).T.copy()
    return SegmentColumns(columns[:2], columns[2], columns[3], joined_blobs)


def serialize_arrays(segment: object, counts: Sequence[int], get_layouts: LayoutFactory) -> list[memoryview]:
    """Return the header and the array attributes of `segment` in file order, without copying."""
    arrays = [getattr(segment, layout.attribute) for layout in get_layouts(*counts)]
    return [array.data for array in (np.array(counts, _HEADER_DTYPE), *arrays)]


def deserialize_arrays(content: memoryview, header_length: int, get_layouts: LayoutFactory) -> dict[str, NDArray[Any]]:
    """Return views of `content`, by attribute."""
    header = np.frombuffer(content, _HEADER_DTYPE, header_length)
    arrays: dict[str, NDArray[Any]] = {}
    offset = header.nbytes
    for attribute, dtype, shape in get_layouts(*header.tolist()):
        arrays[attribute] = np.ndarray(shape, dtype, content, offset)
        offset += arrays[attribute].nbytes
    return arrays
