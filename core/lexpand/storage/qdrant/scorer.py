"""Top-k retrieval: all queries in one request, with the same scores as the embedded backend."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import NamedTuple, cast

import numpy as np
from qdrant_client import models

from lexpand.analysis.occurrences import compute_term_bounds, score_occurrences
from lexpand.dense.vectors import compute_similarities
from lexpand.ids import compute_sort_key
from lexpand.scoring import QueryWeights, TermStatistics, compute_idf
from lexpand.storage.qdrant import keys
from lexpand.storage.qdrant.codec import decode_dense_vector, decode_occurrences
from lexpand.storage.qdrant.conditions import (
    IS_VISIBLE,
    NO_MATCH,
    Conditions,
    exclude_matches,
    match_all,
    match_ids,
    match_value,
    match_values,
)
from lexpand.storage.qdrant.frequency_probe import FieldTerm
from lexpand.storage.qdrant.meta import CollectionMeta, read_replacement_generation
from lexpand.storage.qdrant.points import PointsClient
from lexpand.storage.qdrant.schema import BM25_VECTOR, SPLADE_VECTOR, Payload, format_dense_vector_name
from lexpand.storage.qdrant.statistics import CollectionStatistics
from lexpand.storage.qdrant.vectors import fold_term_ids, fold_term_weights
from lexpand.storage.records import DenseQuery, IndexField, IndexQuery, Ranking, SparseQuery
from lexpand.utils.arrays import IntArray

# A stored BM25 weight uses the mean length at the time of its write. So this many candidates beyond the top-k are
# fetched, and all are rescored with the current mean length.
_OVERFETCH_COUNT = 100
# Qdrant holds dense vectors in float16, which can reorder the last candidates. They are rescored too.
_DENSE_OVERFETCH_COUNT = 10
# The beam width of a search in Qdrant's HNSW graph, per requested result.
_HNSW_BEAM_FACTOR = 5
_MAX_QUERY_ATTEMPTS = 3
_CANDIDATE_KEYS = [keys.DOCUMENT_HASH, keys.DOCUMENT_ID, keys.NUMBER, keys.VERSION]
# Qdrant has no conjunctive sparse query. So the posting lists of the rarest required terms are fetched and intersected.
_MAX_POSTING_LISTS = 3
_MAX_POSTING_LIST_LENGTH = 50_000


class _Candidate(NamedTuple):
    row_id: int
    score: float
    payload: Payload

    @property
    def document_id(self) -> str:
        return str(self.payload[keys.DOCUMENT_ID])

    @property
    def version(self) -> int:
        return int(self.payload[keys.VERSION])

    @property
    def sort_key(self) -> int:
        return compute_sort_key(self.payload[keys.DOCUMENT_HASH], self.payload[keys.NUMBER])


class Scorer:
    """Runs the queries of one search. `meta` must have been read before it."""

    def __init__(self, points: PointsClient, meta: CollectionMeta, statistics: CollectionStatistics) -> None:
        self._points = points
        self._statistics = statistics
        self._meta = meta
        self._replacement_generation = meta.replacement_generation

    def search(self, queries: Mapping[str, IndexQuery], top_k: int, conditions: Conditions) -> dict[str, Ranking]:
        """Return the `top_k` passages that satisfy `conditions`, for each query."""
        sparse_queries = {name: query for name, query in queries.items() if isinstance(query, SparseQuery)}
        term_statistics = self._statistics.get_term_statistics(
            {name: query for name, query in sparse_queries.items() if _needs_term_statistics(query)}
        )
        weights = {name: _get_query_weights(query, term_statistics.get(name)) for name, query in queries.items()}

        requests = {}
        for name, query in queries.items():
            query_conditions = self._add_query_conditions(query, conditions)
            if query_conditions is NO_MATCH:
                continue
            if isinstance(query, DenseQuery):
                requests[name] = self._build_dense_request(query, top_k, query_conditions)
            elif query.field is IndexField.TERMS:
                vector = _build_bm25_query_vector(query.term_ids, weights[name], term_statistics[name])
                requests[name] = self._build_bm25_request(vector, top_k, query_conditions)
            else:
                vector = models.SparseVector(indices=query.term_ids.tolist(), values=weights[name].values.tolist())
                requests[name] = self._build_splade_request(vector, top_k, query_conditions)
        results = _drop_replaced_versions(self._run_queries(list(requests.values())))
        candidates_by_name = dict(zip(requests, results, strict=True))

        rankings = {}
        for name, query in queries.items():
            candidates = candidates_by_name.get(name, [])
            if isinstance(query, DenseQuery):
                candidates = _rescore_dense(candidates, query)
            elif query.field is IndexField.TERMS:
                candidates = self._rescore_bm25(candidates, query.term_ids, weights[name])
            rankings[name] = self._select_top_k(candidates, top_k, weights[name])
        return rankings

    def _add_query_conditions(self, query: IndexQuery, conditions: Conditions) -> Conditions:
        """Return `conditions` together with the restrictions in `query`."""
        if conditions is NO_MATCH or (isinstance(query, SparseQuery) and len(query.term_ids) == 0):
            return NO_MATCH
        if query.excluded_document_hashes:
            exclusion = exclude_matches(match_values(keys.DOCUMENT_HASH, query.excluded_document_hashes))
            conditions = [*conditions, exclusion]
        row_id_sets = []
        if query.allowed_row_ids is not None:
            row_id_sets.append(set(query.allowed_row_ids))
        if isinstance(query, SparseQuery) and query.required_term_ids is not None:
            row_id_sets += self._fetch_posting_lists(query.required_term_ids, match_all(IS_VISIBLE, *conditions))
        if not row_id_sets:
            return conditions
        row_ids = set.intersection(*row_id_sets)
        return [*conditions, match_ids(row_ids)] if row_ids else NO_MATCH

    def _fetch_posting_lists(self, term_ids: IntArray, point_filter: models.Filter) -> list[set[int]]:
        """Return the row ids of the passages that contain each of the rarest terms. Truncated lists are omitted."""
        terms = [FieldTerm(IndexField.TERMS, term_id) for term_id in term_ids.tolist()]
        rarest_first = sorted(
            (frequency, term.term_id)
            for term, frequency in self._statistics.get_document_frequencies(terms).items()
            if frequency < _MAX_POSTING_LIST_LENGTH
        )
        requests = [
            models.QueryRequest(
                query=models.SparseVector(indices=[fold_term_ids(term_id)], values=[1.0]),
                using=BM25_VECTOR,
                filter=point_filter,
                limit=2 * frequency + 100,  # The frequency can be an estimate, or out of date.
            )
            for frequency, term_id in rarest_first[:_MAX_POSTING_LISTS]
        ]
        return [
            {int(hit.id) for hit in hits}
            for request, hits in zip(requests, self._run_queries(requests), strict=True)
            if len(hits) != request.limit
        ]

    def _build_bm25_request(
        self, vector: models.SparseVector, top_k: int, conditions: Sequence[models.Condition]
    ) -> models.QueryRequest:
        return models.QueryRequest(
            query=vector,
            using=BM25_VECTOR,
            params=self._statistics.build_idf_params(IndexField.TERMS),
            filter=match_all(IS_VISIBLE, *conditions),
            limit=top_k + _OVERFETCH_COUNT,
            with_payload=[*_CANDIDATE_KEYS, keys.OCCURRENCES],
        )

    def _build_splade_request(
        self, vector: models.SparseVector, top_k: int, conditions: Sequence[models.Condition]
    ) -> models.QueryRequest:
        return models.QueryRequest(
            query=vector,
            using=SPLADE_VECTOR,
            filter=match_all(IS_VISIBLE, match_values(keys.MODEL_TAG, self._meta.splade.encoded_tags), *conditions),
            limit=top_k,
            with_payload=_CANDIDATE_KEYS,
        )

    def _build_dense_request(
        self, query: DenseQuery, top_k: int, conditions: Sequence[models.Condition]
    ) -> models.QueryRequest:
        return models.QueryRequest(
            query=query.vector.tolist(),
            using=format_dense_vector_name(len(query.vector)),
            params=models.SearchParams(hnsw_ef=_HNSW_BEAM_FACTOR * top_k),
            filter=match_all(IS_VISIBLE, match_value(keys.DENSE_MODEL_TAG, self._meta.dense.tag), *conditions),
            limit=top_k + _DENSE_OVERFETCH_COUNT,
            with_payload=[*_CANDIDATE_KEYS, keys.DENSE_VECTOR],
        )

    def _run_queries(self, requests: Sequence[models.QueryRequest]) -> list[list[models.ScoredPoint]]:
        """Run the queries, and repeat them if a document was replaced meanwhile.

        Qdrant reads its segments one at a time, so a query that overlaps a replacement can miss both versions.
        """
        for _ in range(_MAX_QUERY_ATTEMPTS):
            generation_before = self._replacement_generation
            results = self._points.run_queries(requests)
            self._replacement_generation = read_replacement_generation(self._points)
            if self._replacement_generation == generation_before:
                break
        return results

    def _rescore_bm25(
        self, candidates: Iterable[_Candidate], term_ids: IntArray, weights: QueryWeights
    ) -> list[_Candidate]:
        term_bounds, query_weights = compute_term_bounds(term_ids), weights.values.tolist()
        mean_length = self._statistics.mean_length
        rescored = []
        for row_id, _, payload in candidates:
            terms = score_occurrences(decode_occurrences(payload), term_bounds, mean_length)
            # Summed in the order of the query terms, as in an explanation.
            score = sum(weight * query_weights[term_index] for term_index, weight, _, _ in terms)
            rescored.append(_Candidate(row_id, score, payload))
        return rescored

    def _select_top_k(self, candidates: Iterable[_Candidate], top_k: int, weights: QueryWeights) -> Ranking:
        matches = [candidate for candidate in candidates if candidate.score > 0]
        matches.sort(key=lambda candidate: (-candidate.score, candidate.sort_key, candidate.row_id))
        top_matches = matches[:top_k]
        return Ranking(
            row_ids=[candidate.row_id for candidate in top_matches],
            scores=[candidate.score for candidate in top_matches],
            sort_keys=np.array([candidate.sort_key for candidate in top_matches], np.int64),
            query_weights=weights,
            mean_length=self._statistics.mean_length,
        )


def _get_query_weights(query: IndexQuery, statistics: TermStatistics | None) -> QueryWeights:
    if isinstance(query, DenseQuery):
        return QueryWeights(query.vector)
    return query.weights(cast(TermStatistics, statistics)) if callable(query.weights) else query.weights


def _rescore_dense(candidates: Sequence[_Candidate], query: DenseQuery) -> list[_Candidate]:
    vectors = np.array([decode_dense_vector(candidate.payload) for candidate in candidates], np.int8)
    scores = compute_similarities(vectors.reshape(-1, len(query.vector)), query.vector).tolist()
    return [candidate._replace(score=score) for candidate, score in zip(candidates, scores, strict=True)]


def _needs_term_statistics(query: SparseQuery) -> bool:
    """Even with fixed weights, a query on the terms needs the statistics for `_build_bm25_query_vector`."""
    return callable(query.weights) or query.field is IndexField.TERMS


def _build_bm25_query_vector(
    term_ids: IntArray, weights: QueryWeights, statistics: TermStatistics
) -> models.SparseVector:
    """Divide each weight by the term's IDF, because Qdrant multiplies it by the IDF again."""
    idf = compute_idf(statistics.passage_count, statistics.document_frequencies)
    indices, values = fold_term_weights(term_ids, weights.values / idf)
    return models.SparseVector(indices=indices.tolist(), values=values.tolist())


def _drop_replaced_versions(results: Sequence[Sequence[models.ScoredPoint]]) -> list[list[_Candidate]]:
    """Keep the newest version of each document across all results. During a replacement, two are briefly visible."""
    candidate_lists = [[_Candidate(int(hit.id), hit.score, hit.payload or {}) for hit in hits] for hits in results]
    newest_versions: dict[str, int] = {}
    for candidate in chain.from_iterable(candidate_lists):
        newest_versions[candidate.document_id] = max(candidate.version, newest_versions.get(candidate.document_id, 0))
    return [
        [candidate for candidate in candidates if candidate.version == newest_versions[candidate.document_id]]
        for candidates in candidate_lists
    ]
