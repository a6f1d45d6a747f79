"""The `Retriever` protocol.

A retriever turns a parsed query into a query on one `IndexField`, and can break a passage's score down by term. The
searcher sends the queries of all retrievers to the store in one call, and fuses the rankings. To add a retriever,
implement the protocol and add an entry to `RETRIEVERS` in registry.py.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from lexpand.analysis.tokenizer import QueryTerm
from lexpand.query.parser import ParsedQuery
from lexpand.ranking_config import RankingConfig
from lexpand.storage.protocols import SearchReader
from lexpand.storage.records import IndexField, IndexQuery, Ranking, StoredPassage
from lexpand.utils.arrays import FloatArray


class RetrieverQuery(NamedTuple):
    """A retriever's plan for one query.

    Attributes:
        terms: The terms of `index_query`, in the same order. For a dense query, the words.
        fusion_weight: The retriever's weight when its ranking is fused with others.
        estimate_confidence: Takes the ranking and its penalized scores, and returns a factor of `fusion_weight`, which
            is 1 for a typical ranking. If None, the weight is fixed.
        weight_note: For explanations, why `fusion_weight` is lower than usual.
        accepts_candidate: A post-filter, or None to accept all. A candidate stays if any retriever that returned it
            accepts it.
        notice: A warning for the search result.
        term_vectors: For a dense query, the summand of its vector for each of `terms`.
    """

    terms: list[QueryTerm]
    index_query: IndexQuery
    fusion_weight: float = 1.0
    estimate_confidence: Callable[[Ranking, Sequence[float]], float] | None = None
    weight_note: str | None = None
    accepts_candidate: Callable[[StoredPassage], bool] | None = None
    notice: str | None = None
    term_vectors: FloatArray | None = None


class SkippedQuery(NamedTuple):
    """The `reason` why a retriever cannot run, for explanations, and an optional `notice` for the search result."""

    reason: str
    notice: str | None = None


@dataclass(slots=True)
class TermMatch:
    """A query term that a passage has, literally or as an expansion, or a word of a dense query.

    Attributes:
        contribution: The query weight times `document_weight`, before penalties.
        offsets: The term's offsets in the indexed text. For an expansion, the offset of its source.
        boosts: For a BM25 term, the boost units at each offset.
    """

    term: QueryTerm
    document_weight: float
    contribution: float
    is_literal: bool
    offsets: list[int]
    boosts: Sequence[int] = ()


class Retriever(Protocol):
    """A stateless ranking method."""

    @property
    def field(self) -> IndexField:
        """The field that its queries use."""

    def build_query(
        self, query: ParsedQuery, reader: SearchReader, config: RankingConfig
    ) -> RetrieverQuery | SkippedQuery:
        """Plan the retrieval.

        Args:
            query: The validated query. Its `mode` tells whether this retriever runs alone.
            reader: For the collection's state and its query encoder.
            config: The ranking parameters.

        Returns:
            The plan, or the reason why this retriever cannot rank this query.
        """

    def find_matches(
        self, query: RetrieverQuery, ranking: Ranking, passages: Sequence[StoredPassage]
    ) -> Iterator[list[TermMatch]]:
        """Break scores down by term, for snippets and explanations.

        Args:
            query: The result of `build_query`.
            ranking: The store's result for it, which has the query weights.
            passages: Any passages. They need not be in `ranking`.

        Yields:
            For each passage, its matches in the order of `query.terms`. Their contributions add up to its score.
        """
