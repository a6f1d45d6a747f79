"""The token table, which stands in for a dense model at query time.

The table has one row per vocabulary token. A query's vector is the normalized sum of its tokens' rows, so its
similarity to a passage splits exactly into one contribution per word. The worker fits the rows, so that this sum
approximates the model's vector for short spans of the collection's own text.

A table is stored in pages, because a query needs only a few of its megabytes.
"""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from lexpand.dense.vectors import quantize_vectors
from lexpand.utils.arrays import FloatArray
from lexpand.utils.cache import BoundedCache

_ROWS_PER_PAGE = 32
# 25 MB with 384 dimensions, which holds an English vocabulary.
_MAX_CACHED_PAGES = 2048
# A table is fitted again when the passages encoded since its fit exceed this fraction of the collection's size then.
_REFIT_FRACTION = 0.3
# A few new passages change a table little, because the rows of tokens that it has not seen come from the model.
_MIN_REFIT_PASSAGES = 16

# Returns the pages with the given numbers, by number.
type PageLoader = Callable[[list[int]], Mapping[int, bytes]]


class TokenTableInfo(BaseModel, frozen=True, defer_build=True):
    """One fit of a collection's token table. It is stored as JSON, so its field names must not change.

    Attributes:
        version: The result of `create_table_version` when the fit started.
        deletion_revision: That of the snapshot whose text was read.
        passage_count: The size of the collection at that time.
        pending_count: How many of those passages had no dense vector yet.
        similarity_range: A query's typical cosine with unrelated text, and with its own text. Models differ widely.
        is_copy: Whether the table was fitted to another collection, which may have had text that is now deleted.
    """

    version: int
    deletion_revision: int = 0
    passage_count: int
    pending_count: int
    similarity_range: tuple[float, float]
    is_copy: bool = False

    def get_cosine(self, relative_similarity: float) -> float:
        """Convert from the scale on which unrelated text has 0, and identical text has 1."""
        unrelated_cosine, identical_cosine = self.similarity_range
        return unrelated_cosine + relative_similarity * (identical_cosine - unrelated_cosine)

    def is_outdated(self, encoded_since_fit: int) -> bool:
        """Return whether the collection has changed enough, given the number of vectors written since this fit."""
        new_count = encoded_since_fit - self.pending_count
        return new_count >= max(_REFIT_FRACTION * self.passage_count, _MIN_REFIT_PASSAGES)


class TokenTable:
    """A stored table with rows of `dimension` elements, and a cache of its pages."""

    def __init__(self, info: TokenTableInfo, dimension: int) -> None:
        self.info = info
        self._row_dtype = _create_row_dtype(dimension)
        self._pages = BoundedCache[int, bytes](_MAX_CACHED_PAGES)

    def get_rows(self, token_ids: Sequence[int], load_pages: PageLoader) -> FloatArray:
        """Return the row of each token: (tokens, dimension)."""
        page_numbers = {token_id // _ROWS_PER_PAGE for token_id in token_ids}
        pages = {number: page for number in page_numbers if (page := self._pages.get(number))}
        if missing_numbers := page_numbers - pages.keys():
            for number, page in load_pages(list(missing_numbers)).items():
                pages[number] = page
                self._pages.put(number, page)
        row_size, packed_rows = self._row_dtype.itemsize, []
        for token_id in token_ids:
            page_number, row_index = divmod(token_id, _ROWS_PER_PAGE)
            packed_rows.append(pages[page_number][row_index * row_size : (row_index + 1) * row_size])
        rows = np.frombuffer(b"".join(packed_rows), self._row_dtype)
        values: FloatArray = rows["codes"] * rows["scale"].astype(np.float64)
        return values


def create_table_version() -> int:
    """Return the Unix time in milliseconds, by which Qdrant orders the tables of concurrent workers."""
    return time.time_ns() // 1_000_000


def pack_pages(rows: NDArray[np.float32]) -> Iterator[bytes]:
    """Quantize a table of shape (vocabulary, dimension), and yield its pages in order."""
    for start in range(0, len(rows), _ROWS_PER_PAGE):
        page_rows = rows[start : start + _ROWS_PER_PAGE]
        page = np.zeros(len(page_rows), _create_row_dtype(rows.shape[1]))
        page["codes"] = quantize_vectors(page_rows)
        page["scale"] = np.abs(page_rows).max(1, keepdims=True) / np.iinfo(np.int8).max
        yield page.tobytes()


def count_pages(vocabulary_size: int) -> int:
    return -(-vocabulary_size // _ROWS_PER_PAGE)


def _create_row_dtype(dimension: int) -> np.dtype[Any]:
    return np.dtype([("scale", "<f4", (1,)), ("codes", "i1", (dimension,))])
