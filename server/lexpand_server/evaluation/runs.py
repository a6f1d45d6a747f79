"""A run: the rankings that one system returns for every query of a dataset."""

import time
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from lexpand import Collection, LexpandError, limits
from lexpand.transfer.exporting import escape_whitespace
from lexpand_server.evaluation.dataset import JudgedQuery
from lexpand_server.evaluation.metrics import RANK_CUTOFF, Metric, compute_ndcg

# The number of passages that are retrieved for a run file, or when the top passages repeat a document.
_FULL_DEPTH = limits.MAX_HITS


class ScoredPassage(NamedTuple):
    document_id: str
    score: float


# A system under evaluation. It takes a query and a limit, and returns the top passages.
type SearchFunction = Callable[[str, int], list[ScoredPassage]]


class Run(NamedTuple):
    """The results of one system. The lists are parallel to `queries`.

    Attributes:
        rankings: The scores by document id, in rank order.
        latencies_ms: The duration of a search for `RANK_CUTOFF` hits.
    """

    queries: Sequence[JudgedQuery]
    rankings: list[dict[str, float]]
    latencies_ms: list[float]

    def compute_metric(self, metric: Metric = compute_ndcg) -> list[float]:
        """Return the value of `metric` for each query."""
        return [metric(list(ranking), query.qrels) for query, ranking in zip(self.queries, self.rankings, strict=True)]

    def iter_trec_lines(self, run_name: str) -> Iterator[str]:
        """Yield the lines of a TREC run file.

        trec_eval ignores the rank and reads scores in single precision, so ties are broken by lowering scores.
        """
        for query, ranking in zip(self.queries, self.rankings, strict=True):
            query_id = escape_whitespace(query.id)
            written_score = np.float32(np.inf)
            for rank, (document_id, score) in enumerate(ranking.items(), 1):
                written_score = min(np.float32(score), np.nextafter(written_score, np.float32(-np.inf)))
                yield f"{query_id} Q0 {escape_whitespace(document_id)} {rank} {written_score:.9g} lexpand-{run_name}\n"


def create_search_function(collection: Collection, mode: str) -> SearchFunction:
    def search(query: str, limit: int) -> list[ScoredPassage]:
        return [ScoredPassage(hit.document, hit.score) for hit in collection.search(query, limit, mode=mode).hits]

    return search


def run_queries(
    search: SearchFunction,
    queries: Sequence[JudgedQuery],
    progress: Callable[[int, int], None] = lambda completed_count, total_count: None,
    *,
    full_depth: bool = False,
) -> Run:
    """Rank documents by their best passage for each query. With `full_depth`, always retrieve 100 passages."""
    run = Run(queries, [], [])
    for completed_count, query in enumerate(queries, 1):
        start_time = time.perf_counter()
        try:
            passages = search(query.text, RANK_CUTOFF)
        except LexpandError as error:
            raise type(error)(f"query {query.id!r}: {error}") from error
        run.latencies_ms.append(1000 * (time.perf_counter() - start_time))
        ranking = _rank_documents(passages)
        if full_depth or len(ranking) < len(passages):
            ranking = _rank_documents(search(query.text, _FULL_DEPTH))
        run.rankings.append(ranking)
        progress(completed_count, len(queries))
    return run


def _rank_documents(passages: Sequence[ScoredPassage]) -> dict[str, float]:
    """Give each document the rank and the score of its first passage."""
    ranking: dict[str, float] = {}
    for document_id, score in passages:
        ranking.setdefault(document_id, score)
    return ranking
