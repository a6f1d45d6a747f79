"""Fusion of rankings: reciprocal rank fusion (RRF), or a weighted sum of normalized scores.

See Cormack, Clarke and Büttcher, 2009, "Reciprocal Rank Fusion outperforms Condorcet and individual Rank Learning
Methods".
"""

from collections.abc import Container, Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import repeat
from operator import add, mul
from typing import NamedTuple

from lexpand.ranking_config import RankingConfig


class RankedList(NamedTuple):
    """One retriever's input to fusion, best first. A passage's contribution is `weight` * its normalized score."""

    row_ids: Sequence[int]
    normalized_scores: Sequence[float]
    weight: float = 1.0

    def get_contribution(self, rank: int) -> float:
        """Return the contribution of the passage at `rank`, which counts from 1."""
        return self.weight * self.normalized_scores[rank - 1]


def normalize_ranking(
    row_ids: Sequence[int], scores: Sequence[float], weight: float, config: RankingConfig
) -> RankedList:
    """Replace descending `scores` by 1 / (k + rank) for RRF, or by score / highest score for score fusion."""
    if config.fusion == "score":
        return RankedList(row_ids, [score / scores[0] for score in scores], weight)
    return RankedList(row_ids, _compute_reciprocal_ranks(config.rrf_k, len(row_ids)), weight)


def scale_weights(ranked_lists: Mapping[str, RankedList], confidences: Mapping[str, float]) -> dict[str, RankedList]:
    """Make the weights of the lists in `confidences` proportional to weight * confidence. Their sum is unchanged."""
    products = {name: ranked_lists[name].weight * confidence for name, confidence in confidences.items()}
    scale = sum(ranked_lists[name].weight for name in products) / (sum(products.values()) or 1)
    return {
        name: RankedList(row_ids, normalized_scores, scale * products[name] if name in products else weight)
        for name, (row_ids, normalized_scores, weight) in ranked_lists.items()
    }


def fuse_rankings(ranked_lists: Iterable[RankedList]) -> dict[int, float]:
    """Return the sum of each passage's contributions, by row id, in order of first appearance."""
    fused_scores: dict[int, float] = {}
    for row_ids, normalized_scores, weight in ranked_lists:
        # `map` keeps the loops in C, which matters on small indexes.
        scores = normalized_scores if weight == 1 else map(mul, normalized_scores, repeat(weight))
        if fused_scores:
            scores = map(add, map(fused_scores.get, row_ids, repeat(0.0)), scores)
        fused_scores.update(zip(row_ids, scores, strict=True))
    return fused_scores


def impute_pending_ranks(
    lexical: RankedList,
    incomplete: RankedList,
    pending_row_ids: Container[int],
    encoded_fraction: float,
    config: RankingConfig,
) -> tuple[RankedList, RankedList]:
    """Compensate for the passages that a retriever cannot rank because they are not encoded yet.

    Each passage in `pending_row_ids` is inserted into `incomplete` at its rank in `lexical`. The weight of
    `incomplete` is multiplied by `encoded_fraction`, and the remainder is added to the weight of `lexical`.

    Returns:
        The adjusted `lexical` and `incomplete`.
    """
    row_ids, normalized_scores = list(incomplete.row_ids), list(incomplete.normalized_scores)
    for index, row_id in enumerate(lexical.row_ids):
        if row_id in pending_row_ids and row_id not in incomplete.row_ids:
            row_ids.insert(index, row_id)
            normalized_scores.insert(index, lexical.normalized_scores[index])
    weight = incomplete.weight * encoded_fraction
    if config.fusion == "score":
        imputed = RankedList(row_ids, normalized_scores, weight)
    else:
        imputed = normalize_ranking(row_ids[: config.candidate_count], (), weight, config)
    return lexical._replace(weight=lexical.weight + incomplete.weight - weight), imputed


@lru_cache
def _compute_reciprocal_ranks(rrf_k: int, count: int) -> tuple[float, ...]:
    return tuple(1 / (rrf_k + rank) for rank in range(1, count + 1))
