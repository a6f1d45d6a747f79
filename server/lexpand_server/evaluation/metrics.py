"""The metrics of one ranking, and a significance test for the difference between two systems."""

import math
from collections.abc import Callable, Mapping, Sequence

import numpy as np

RANK_CUTOFF = 10
_PERMUTATION_COUNT = 10_000
# Keeps rounding errors from excluding a permutation that equals the observed sum.
_TOLERANCE = 1e-12

# The relevance judgments of one query: a grade by document id. A grade above 0 means relevant.
type Qrels = Mapping[str, int]
# Scores a ranking, which is a sequence of document ids.
type Metric = Callable[[Sequence[str], Qrels], float]


def compute_ndcg(ranking: Sequence[str], qrels: Qrels) -> float:
    """Return nDCG at `RANK_CUTOFF`, with the grade as the gain, as in trec_eval."""
    ideal_dcg = _compute_dcg(sorted(qrels.values(), reverse=True))
    if not ideal_dcg:
        return 0.0
    return _compute_dcg([qrels.get(document_id, 0) for document_id in ranking]) / ideal_dcg


def compute_recall(ranking: Sequence[str], qrels: Qrels) -> float:
    relevant_ids = get_relevant_ids(qrels)
    return len(relevant_ids.intersection(ranking[:RANK_CUTOFF])) / max(len(relevant_ids), 1)


def compute_reciprocal_rank(ranking: Sequence[str], qrels: Qrels) -> float:
    for rank, document_id in enumerate(ranking[:RANK_CUTOFF], 1):
        if qrels.get(document_id, 0) > 0:
            return 1 / rank
    return 0.0


def get_relevant_ids(qrels: Qrels) -> set[str]:
    return {document_id for document_id, grade in qrels.items() if grade > 0}


def compute_p_value(differences: Sequence[float]) -> float:
    """Run Fisher's paired randomization test, two-sided, on the per-query `differences` between two systems.

    The p-value is the fraction of random sign assignments whose sum is at least as far from 0 as the observed one.
    """
    nonzero_differences = np.array([difference for difference in differences if difference])
    threshold = abs(nonzero_differences.sum()) - _TOLERANCE
    generator = np.random.default_rng(0)
    extreme_count = 0
    for _ in range(_PERMUTATION_COUNT):
        signs = 2 * generator.integers(0, 2, len(nonzero_differences)) - 1
        if abs(nonzero_differences @ signs) >= threshold:
            extreme_count += 1
    return (extreme_count + 1) / (_PERMUTATION_COUNT + 1)


def _compute_dcg(grades: Sequence[int]) -> float:
    return sum(max(grade, 0) / math.log2(rank + 1) for rank, grade in enumerate(grades[:RANK_CUTOFF], 1))
