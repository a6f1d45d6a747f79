"""The inverted index of one segment, and its binary layout.

A passage's ordinal is its index within the segment. Postings are sorted by term id, and then by ordinal.

The layout is a header of three int64 (the numbers of passages, terms and postings), followed by the arrays of
`_get_array_layouts`. segment_file.py appends a checksum.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from lexpand.analysis.occurrences import OCCURRENCE_DTYPE, OFFSET_BITS, TERM_FREQUENCY_DTYPE, count_term_frequencies
from lexpand.sparse.vectors import SPARSE_VECTOR_DTYPE
from lexpand.storage.records import IndexField
from lexpand.storage.sqlite.array_layout import ArrayLayout, SegmentRow, deserialize_arrays, read_rows, serialize_arrays
from lexpand.utils.arrays import BoolArray, IntArray, find_run_boundaries

# A term id and an ordinal must fit in one int64 for sorting. The limit also bounds the memory and time of a merge.
_ORDINAL_BITS = OFFSET_BITS
MAX_SEGMENT_SIZE = 1 << _ORDINAL_BITS
_HEADER_LENGTH = 3

# The rows of `Postings.passage_keys`.
ROW_ID, SORT_KEY = 0, 1
# The columns of `Postings.term_offsets`.
ALL_POSTINGS, FLAGGED_POSTINGS = 0, 1


class _SortedPostings(NamedTuple):
    """Parallel arrays with one element per posting."""

    term_ids: NDArray[Any]
    values: NDArray[Any]
    ordinals: NDArray[np.uint16]
    flags: BoolArray


def _invert_occurrences(occurrences: NDArray[Any], ordinals: NDArray[np.uint16]) -> _SortedPostings:
    terms_and_ordinals, term_frequencies = count_term_frequencies(occurrences, ordinals)
    posting_ordinals = terms_and_ordinals.astype(np.uint16) & np.uint16(MAX_SEGMENT_SIZE - 1)
    term_ids = np.right_shift(terms_and_ordinals, _ORDINAL_BITS, out=terms_and_ordinals)  # In place, to save memory.
    return _SortedPostings(term_ids, term_frequencies, posting_ordinals, flags=term_frequencies["count"] > 1)


def _invert_vectors(elements: NDArray[Any], ordinals: NDArray[np.uint16]) -> _SortedPostings:
    # The token ids of most vocabularies fit in 16 bits, which NumPy sorts in linear time.
    token_ids = elements["token"].astype(np.min_scalar_type(elements["token"].max(initial=0)))
    order = token_ids.argsort(kind="stable")
    return _SortedPostings(
        term_ids=token_ids.take(order),
        values=elements["weight"].take(order),
        ordinals=ordinals.take(order),
        flags=elements["literal"].take(order),
    )


class _FieldCodec(NamedTuple):
    """The element type of a field's blobs in SQLite, the type of its posting values, and the conversion."""

    blob_dtype: DTypeLike
    value_dtype: DTypeLike
    invert: Callable[[NDArray[Any], NDArray[np.uint16]], _SortedPostings]


_FIELD_CODECS = {
    IndexField.TERMS: _FieldCodec(OCCURRENCE_DTYPE, TERM_FREQUENCY_DTYPE, _invert_occurrences),
    IndexField.SPARSE_VECTORS: _FieldCodec(SPARSE_VECTOR_DTYPE, np.float32, _invert_vectors),
}


def _get_array_layouts(
    value_dtype: DTypeLike, passage_count: int, term_count: int, posting_count: int
) -> list[ArrayLayout]:
    return [
        ArrayLayout("passage_keys", np.int64, (2, passage_count)),
        ArrayLayout("sequence_numbers", np.int64, (passage_count,)),
        ArrayLayout("passage_lengths", np.int64, (passage_count,)),
        ArrayLayout("term_ids", np.int64, (term_count,)),
        ArrayLayout("term_offsets", np.int64, (term_count + 1, 2)),
        ArrayLayout("values", value_dtype, (posting_count,)),
        ArrayLayout("ordinals", np.uint16, (posting_count,)),
        ArrayLayout("flags", np.bool_, (posting_count,)),
    ]


@dataclass(slots=True, eq=False)
class Postings:
    """An immutable inverted index.

    Attributes:
        passage_keys: By ordinal, in two rows: `ROW_ID` and `SORT_KEY`. One array lets a search gather both at once.
        sequence_numbers: By ordinal, ascending. See segments.py.
        passage_lengths: By ordinal, the number of occurrences or of vector elements.
        term_ids: The distinct terms, ascending.
        term_offsets: Per term and for the end, how many of `ALL_POSTINGS` and of `FLAGGED_POSTINGS` precede it.
        values: Per posting, a `TERM_FREQUENCY_DTYPE` element for a BM25 term, or the weight of a model token.
        ordinals: Per posting, its passage.
        flags: Per posting, whether the passage repeats the BM25 term, or contains the model token literally.
    """

    passage_keys: IntArray
    sequence_numbers: IntArray
    passage_lengths: IntArray
    term_ids: IntArray
    term_offsets: IntArray
    values: NDArray[Any]
    ordinals: NDArray[np.uint16]
    flags: BoolArray

    @classmethod
    def build(cls, field: IndexField, rows: Iterable[SegmentRow]) -> Self:
        """Invert the SQL rows of a segment."""
        passage_keys, sequence_numbers, blob_sizes, joined_blobs = read_rows(rows)
        codec = _FIELD_CODECS[field]
        elements = np.frombuffer(joined_blobs, codec.blob_dtype)
        passage_lengths = blob_sizes // elements.itemsize
        postings = codec.invert(elements, np.arange(len(passage_lengths), dtype=np.uint16).repeat(passage_lengths))

        posting_offsets = find_run_boundaries(postings.term_ids)
        term_starts = posting_offsets[:-1]
        flagged_counts = np.add.reduceat(postings.flags, term_starts, dtype=np.uint16)
        flagged_offsets = np.append(0, flagged_counts.cumsum(dtype=np.int64))
        return cls(
            passage_keys=passage_keys,
            sequence_numbers=sequence_numbers,
            passage_lengths=passage_lengths,
            term_ids=postings.term_ids[term_starts].astype(np.int64),
            term_offsets=np.column_stack([posting_offsets, flagged_offsets]),
            values=postings.values,
            ordinals=postings.ordinals,
            flags=postings.flags,
        )

    def serialize(self) -> list[memoryview]:
        counts = len(self.sequence_numbers), len(self.term_ids), len(self.ordinals)
        return serialize_arrays(self, counts, partial(_get_array_layouts, self.values.dtype))

    @classmethod
    def deserialize(cls, field: IndexField, content: memoryview) -> Self:
        """Return postings whose arrays are views of `content`."""
        get_layouts = partial(_get_array_layouts, _FIELD_CODECS[field].value_dtype)
        return cls(**deserialize_arrays(content, _HEADER_LENGTH, get_layouts))
