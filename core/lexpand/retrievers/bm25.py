"""The lexical retriever: BM25 over the analyzer's terms."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import override

import numpy as np

from lexpand.analysis.occurrences import compute_term_bounds, score_occurrences
from lexpand.query.parser import ParsedQuery, collect_term_ids
from lexpand.ranking_config import RankingConfig
from lexpand.retrievers.base import Retriever, RetrieverQuery, TermMatch
from lexpand.retrievers.confidence import compute_margin_confidence
from lexpand.scoring import (
    QueryWeights,
    TermStatistics,
    compute_burstiness_weights,
    compute_idf_weights,
    compute_query_frequency_factors,
)
from lexpand.storage.protocols import SearchReader
from lexpand.storage.records import IndexField, Ranking, SparseQuery, StoredPassage

_TYPICAL_MARGIN = 0.3
# A query of one word is usually a name or a symbol, for which a literal match beats any similar one.
_SINGLE_WORD_CONFIDENCE_FACTOR = 4


def build_bm25_query(query: ParsedQuery, config: RankingConfig) -> SparseQuery:
    compute_weights = compute_burstiness_weights if config.use_burstiness else compute_idf_weights
    if not config.bm25_k3 or max(query.term_counts, default=1) == 1:
        return SparseQuery(IndexField.TERMS, query.term_ids, compute_weights)
    factors = compute_query_frequency_factors(np.array(query.term_counts), config.bm25_k3)

    def compute_scaled_weights(statistics: TermStatistics) -> QueryWeights:
        values, burstiness = compute_weights(statistics)
        return QueryWeights(values * factors, burstiness)

    return SparseQuery(IndexField.TERMS, query.term_ids, compute_scaled_weights)


class Bm25Retriever(Retriever):
    field = IndexField.TERMS

    @override
    def build_query(self, query: ParsedQuery, reader: SearchReader, config: RankingConfig) -> RetrieverQuery:
        return RetrieverQuery(
            query.terms, build_bm25_query(query, config), estimate_confidence=partial(_estimate_confidence, query)
        )

    @override
    def find_matches(
        self, query: RetrieverQuery, ranking: Ranking, passages: Sequence[StoredPassage]
    ) -> Iterator[list[TermMatch]]:
        term_bounds = compute_term_bounds(collect_term_ids(query.terms))
        query_weights = ranking.query_weights.values.tolist()
        for stored_passage in passages:
            scored_terms = score_occurrences(stored_passage.occurrences, term_bounds, ranking.mean_length)
            yield [
                TermMatch(query.terms[index], weight, weight * query_weights[index], True, offsets, boosts)
                for index, weight, offsets, boosts in scored_terms
            ]


def _estimate_confidence(query: ParsedQuery, ranking: Ranking, scores: Sequence[float]) -> float:
    """Also consider how much of the query the top passage has. A match of one minor word can have a wide margin."""
    query_coverage = scores[0] / sum(ranking.query_weights.values.tolist())  # 1 if it has each term once.
    is_single_word = query.text.isascii() and len(query.text.split()) == 1
    factor = _SINGLE_WORD_CONFIDENCE_FACTOR if is_single_word else 1
    return factor * query_coverage * compute_margin_confidence(scores, _TYPICAL_MARGIN)
