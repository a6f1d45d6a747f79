"""The scoring formulas that search, explanation and both backends share.

A retriever's score is the sum, over the query terms, of query weight * document weight.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lexpand.utils.arrays import FloatArray

BM25_K1 = 1.2
BM25_B = 0.75
# Added to the document weight of a term that is the whole heading, symbol or file name. Boosts are stored as
# multiples of BOOST_UNIT, so changing any of the three requires a new format version.
HEADING_BOOST = 0.8
FILE_NAME_BOOST = 2.0
BOOST_UNIT = 1 / 50


class TermStatistics(NamedTuple):
    """Collection statistics for the terms of one query, in one field.

    Attributes:
        passage_count: The number of passages that have the field.
        document_frequencies: Per term, the number of passages that contain it literally.
        repeat_frequencies: Per term, the number of passages that contain it more than once. Zero for model tokens.
    """

    passage_count: int
    document_frequencies: NDArray[Any]
    repeat_frequencies: NDArray[Any]


class QueryWeights(NamedTuple):
    """The weight of each query term. If `burstiness` is set, it is a factor of `values`."""

    values: FloatArray
    burstiness: FloatArray | None = None


def compute_idf(passage_count: int, document_frequencies: NDArray[Any]) -> FloatArray:
    """Return the inverse document frequency (IDF) in Lucene's form, which is never negative."""
    idf: FloatArray = np.log((passage_count + 1.0) / (document_frequencies + 0.5))
    return idf


def compute_idf_weights(statistics: TermStatistics) -> QueryWeights:
    return QueryWeights(compute_idf(statistics.passage_count, statistics.document_frequencies))


def compute_burstiness_weights(statistics: TermStatistics) -> QueryWeights:
    """Return IDF * burstiness, where burstiness grows from 0.5 to 2 with the fraction of passages that repeat a term.

    Passages repeat their topic words, so "caffeine" outweighs an equally rare "whereas". The fraction is smoothed
    towards 1/3, which gives a burstiness of 1.
    """
    passage_count, document_frequencies, repeat_frequencies = statistics
    burstiness = 0.5 + 1.5 * (repeat_frequencies + 1.0) / (document_frequencies + 3.0)
    return QueryWeights(compute_idf(passage_count, document_frequencies) * burstiness, burstiness)


def compute_query_frequency_factors(counts: NDArray[Any], k3: float) -> FloatArray:
    """Return the factor of each term's query weight, which grows from 1 to `k3` + 1 with its count in the query."""
    factors: FloatArray = (k3 + 1) * counts / (k3 + counts)
    return factors


def compute_length_norm[T: (float, NDArray[Any])](passage_length: T, mean_length: float) -> T:
    """Return BM25's length normalization: the term frequency at which a term has half its maximum weight."""
    length_norm: T = BM25_K1 * (1 - BM25_B) + BM25_K1 * BM25_B / mean_length * passage_length
    return length_norm


def compute_bm25_weight[T: (float, NDArray[Any])](term_frequency: T, boost_units: T, length_norm: T) -> T:
    """Return BM25's document weight plus the boost.

    See Robertson and Zaragoza, 2009, "The Probabilistic Relevance Framework: BM25 and Beyond".
    """
    weight: T = term_frequency * (BM25_K1 + 1)
    weight /= term_frequency + length_norm
    weight += boost_units * BOOST_UNIT
    return weight
