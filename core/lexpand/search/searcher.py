"""The search pipeline: top-k retrieval, penalties, fusion and post-filtering. Explanations use it too."""

from collections.abc import Container, Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from lexpand.query.filters import DocumentFilter
from lexpand.ranking_config import RankingConfig
from lexpand.retrievers.registry import RETRIEVERS
from lexpand.schema import HYBRID_MODE
from lexpand.search.cross_language import impute_foreign_ranks
from lexpand.search.fusion import RankedList, fuse_rankings, impute_pending_ranks, normalize_ranking, scale_weights
from lexpand.search.penalties import (
    Penalty,
    apply_penalties,
    compute_penalties,
    lacks_document_diversity,
    may_have_penalties,
)
from lexpand.search.phrase_filter import find_phrase_matches
from lexpand.search.planner import QueryPlan, is_lexical, plan_query
from lexpand.storage.protocols import SearchReader
from lexpand.storage.records import FIRST_STAGES, IndexField, Ranking, StoredPassage


class Retrieval(NamedTuple):
    """The result of a search, with the intermediate values that explain it.

    Attributes:
        rankings: Each retriever's candidates before penalties, by name.
        penalties: By row id.
        ranked_lists: Each retriever's input to fusion, by name.
        scores: The final scores of the hits by row id, in rank order.
        is_exhaustive: False if passages that may contain the quoted phrases were left unchecked.
        has_imputed_ranks: Whether a retriever lacked the vectors of some passages, and so lost part of its weight.
    """

    plan: QueryPlan
    config: RankingConfig
    rankings: dict[str, Ranking]
    penalties: dict[int, Penalty]
    ranked_lists: dict[str, RankedList]
    scores: dict[int, float]
    is_exhaustive: bool
    has_imputed_ranks: bool


class _Candidates(NamedTuple):
    rankings: dict[str, Ranking]
    is_exhaustive: bool


class _FusedRanking(NamedTuple):
    ranked_lists: dict[str, RankedList]
    scores: dict[int, float]
    row_ids: list[int]
    has_imputed_ranks: bool = False


class Searcher:
    """Runs one query against one snapshot. The constructor raises `InvalidArgumentError` for a bad query or mode."""

    def __init__(self, reader: SearchReader, query: str, mode: str, config: RankingConfig) -> None:
        self.reader = reader
        self.config = config
        self.plan = plan_query(reader, query, mode, config)

    def rank_passages(
        self, limit: int, document_filter: DocumentFilter | None = None, stop_after_row_ids: Container[int] = ()
    ) -> Retrieval:
        """Retrieve, penalize and fuse candidates, and return the top `limit` passages.

        If `stop_after_row_ids` is not empty, the ranking ends with the lowest-ranked of those passages, so that later
        ones are not loaded.
        """
        candidates = self._retrieve_candidates(document_filter)
        penalties: dict[int, Penalty] = {}
        if candidates.rankings and may_have_penalties(candidates.rankings.values(), self.config):
            candidates = self._add_diverse_candidates(candidates, document_filter)
            penalties = self._compute_penalties(candidates.rankings)
        rankings = candidates.rankings
        fused = self._fuse_candidates(rankings, penalties)
        if stop_after_row_ids:
            ranks = (rank for rank, row_id in enumerate(fused.row_ids, 1) if row_id in stop_after_row_ids)
            limit = min(limit, max(ranks, default=1))
        accepted_row_ids = islice(self._iter_accepted_candidates(fused.row_ids, rankings, limit), limit)
        scores = {row_id: fused.scores[row_id] for row_id in accepted_row_ids}
        return Retrieval(
            self.plan,
            self.config,
            rankings,
            penalties,
            fused.ranked_lists,
            scores,
            candidates.is_exhaustive,
            fused.has_imputed_ranks,
        )

    def _retrieve_candidates(
        self, document_filter: DocumentFilter | None, excluded_document_hashes: frozenset[int] = frozenset()
    ) -> _Candidates:
        """Fetch the top-k of every retriever in one call to the store."""
        queries = {name: query.index_query for name, query in self.plan.retriever_queries.items()}
        allowed_row_ids, is_exhaustive = None, True
        if self.plan.query.phrases:
            allowed_row_ids, is_exhaustive = find_phrase_matches(
                self.reader, self.plan.query, document_filter, excluded_document_hashes, self.config
            )
        if allowed_row_ids is not None or excluded_document_hashes:
            queries = {
                name: query._replace(allowed_row_ids=allowed_row_ids, excluded_document_hashes=excluded_document_hashes)
                for name, query in queries.items()
            }
        return _Candidates(self.reader.search(queries, self.config.candidate_count, document_filter), is_exhaustive)

    def _add_diverse_candidates(self, candidates: _Candidates, document_filter: DocumentFilter | None) -> _Candidates:
        """While a few documents fill a retriever's top-k, exclude them and add the top-k of the other documents."""
        rankings, is_exhaustive = dict(candidates.rankings), candidates.is_exhaustive
        excluded_document_hashes: frozenset[int] = frozenset()
        while saturated_names := [
            name
            for name, latest in candidates.rankings.items()
            if len(latest.row_ids) == self.config.candidate_count
            and lacks_document_diversity(rankings[name], self.config)
        ]:
            saturated_ranking = candidates.rankings[saturated_names[0]]
            excluded_document_hashes = excluded_document_hashes.union(saturated_ranking.get_document_hashes())
            candidates = self._retrieve_candidates(document_filter, excluded_document_hashes)
            for name, latest in candidates.rankings.items():
                rankings[name] = _merge_rankings(rankings[name], latest)
            is_exhaustive = is_exhaustive and candidates.is_exhaustive
        return _Candidates(rankings, is_exhaustive)

    def _compute_penalties(self, rankings: Mapping[str, Ranking]) -> dict[int, Penalty]:
        """Compute penalties from the fused order, so that all retrievers agree on a document's best passages."""
        document_hashes: dict[int, int] = {}
        for ranking in rankings.values():
            document_hashes.update(zip(ranking.row_ids, ranking.get_document_hashes(), strict=True))
        unpenalized = self._fuse_candidates(rankings, {})
        return compute_penalties(self.plan.query.text, unpenalized.row_ids, document_hashes, self.config)

    def _fuse_candidates(self, rankings: Mapping[str, Ranking], penalties: Mapping[int, Penalty]) -> _FusedRanking:
        ranked_lists, confidences = {}, {}
        uses_confidence = self.config.use_confidence and self.config.fusion == "rrf"
        for name, ranking in rankings.items():
            row_ids, scores = apply_penalties(ranking, penalties, self.config.candidate_count)
            query = self.plan.retriever_queries[name]
            weight = query.fusion_weight if len(rankings) > 1 else 1.0
            ranked_lists[name] = normalize_ranking(row_ids, scores, weight, self.config)
            if self.plan.query.mode != HYBRID_MODE:  # The only retriever keeps its own scores.
                return _FusedRanking(ranked_lists, dict(zip(row_ids, scores, strict=True)), row_ids)
            if uses_confidence and scores and query.estimate_confidence:
                confidences[name] = query.estimate_confidence(ranking, scores)
        if len(confidences) > 1:
            ranked_lists = scale_weights(ranked_lists, confidences)
        if self.config.fusion == "rrf" and "dense" in ranked_lists and "splade" in ranked_lists:
            ranked_lists["splade"] = impute_foreign_ranks(
                self.reader, ranked_lists["dense"], ranked_lists["splade"], self.config
            )
        has_imputed_ranks = self._impute_pending_passages(ranked_lists)
        fused_scores = fuse_rankings(ranked_lists.values())
        return _FusedRanking(
            ranked_lists,
            fused_scores,
            sorted(fused_scores, key=fused_scores.__getitem__, reverse=True),
            has_imputed_ranks,
        )

    def _impute_pending_passages(self, ranked_lists: dict[str, RankedList]) -> bool:
        """Apply `impute_pending_ranks` with the first lexical retriever, and return whether any retriever needed it."""
        state, lexical_name = self.reader.state, next(filter(is_lexical, ranked_lists), None)
        has_imputed_ranks = False
        for name in ranked_lists:
            field = RETRIEVERS[name].field
            if lexical_name is None or field is IndexField.TERMS:
                continue
            encoded_fraction = state.get_model_state(field).encoded_count / max(state.passage_count, 1)
            if encoded_fraction < 1:
                pending_row_ids = self.reader.filter_pending(FIRST_STAGES[field], ranked_lists[lexical_name].row_ids)
                ranked_lists[lexical_name], ranked_lists[name] = impute_pending_ranks(
                    ranked_lists[lexical_name], ranked_lists[name], pending_row_ids, encoded_fraction, self.config
                )
                has_imputed_ranks = True
        return has_imputed_ranks

    def _iter_accepted_candidates(
        self, row_ids: Sequence[int], rankings: Mapping[str, Ranking], first_batch_size: int
    ) -> Iterator[int]:
        """Yield the candidates that pass the retrievers' post-filters. Passages are loaded only as needed."""
        queries = self.plan.retriever_queries

        def is_accepted(row_id: int, stored_passage: StoredPassage) -> bool:
            post_filters = (queries[name].accepts_candidate for name in rankings if row_id in rankings[name].row_ids)
            return any(accepts(stored_passage) for accepts in post_filters if accepts)

        unfiltered_row_ids = [rankings[name].row_ids for name in rankings if not queries[name].accepts_candidate]
        for batch in (row_ids[:first_batch_size], row_ids[first_batch_size:]):
            unchecked_row_ids = list(set(batch).difference(*unfiltered_row_ids))
            if not unchecked_row_ids:
                yield from batch
                continue
            passages = self.reader.get_passages(unchecked_row_ids)
            rejected_row_ids = {
                row_id
                for row_id, stored_passage in zip(unchecked_row_ids, passages, strict=True)
                if not is_accepted(row_id, stored_passage)
            }
            yield from (row_id for row_id in batch if row_id not in rejected_row_ids)


def _merge_rankings(first: Ranking, second: Ranking) -> Ranking:
    """Return the union of two rankings for the same query, in descending order of score."""
    scores: dict[int, float] = {}
    sort_keys: dict[int, int] = {}
    for ranking in (first, second):
        scores.update(zip(ranking.row_ids, ranking.scores, strict=True))
        sort_keys.update(zip(ranking.row_ids, ranking.sort_keys.tolist(), strict=True))
    row_ids = sorted(scores, key=scores.__getitem__, reverse=True)
    return first._replace(
        row_ids=row_ids,
        scores=[scores[row_id] for row_id in row_ids],
        sort_keys=np.array([sort_keys[row_id] for row_id in row_ids], np.int64),
    )
