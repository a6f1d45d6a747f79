"""Score penalties for the later passages of one document, which diversifies the results, and for test files."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from lexpand.ids import PASSAGE_NUMBER_BITS, TEST_FILE_FLAG
from lexpand.ranking_config import RankingConfig
from lexpand.storage.records import Ranking
from lexpand.utils.arrays import find_run_boundaries

_QUERY_ABOUT_TESTS = re.compile(
    r"(?i:(?<![a-z])(?:py|unit|doc|vi|conf)?(?:test|spec|mock|fixture)(?:s|ed|ing)?)(?![a-z])|[a-z]Test"
)


class Penalty(NamedTuple):
    """The factors of a passage's scores. `rank_in_document` counts from 1."""

    rank_in_document: int
    diversity_factor: float
    test_file_factor: float

    def get_factors(self) -> dict[str, float]:
        """Return the factors below 1 by reason. The reasons are public keys of `Explanation.discounts`."""
        factors = {
            f"hit {self.rank_in_document} of its document": self.diversity_factor,
            "a test file": self.test_file_factor,
        }
        return {reason: factor for reason, factor in factors.items() if factor < 1}


def may_have_penalties(rankings: Iterable[Ranking], config: RankingConfig) -> bool:
    """Return False if no candidate can be penalized. This is much faster than `compute_penalties`."""
    sort_keys = np.sort(np.concatenate([ranking.sort_keys for ranking in rankings]))
    document_hashes = sort_keys[find_run_boundaries(sort_keys)[:-1]] >> PASSAGE_NUMBER_BITS
    # The hashes are sorted, so a document exceeds the limit if its hash recurs at that distance.
    limit = config.unpenalized_passages_per_document
    exceeds_limit = document_hashes[limit:] == document_hashes[:-limit]
    return bool(np.count_nonzero(exceeds_limit) or np.count_nonzero(document_hashes & TEST_FILE_FLAG))


def lacks_document_diversity(ranking: Ranking, config: RankingConfig) -> bool:
    """Return whether fewer than `config.min_unpenalized_candidates` candidates escape the diversity penalty."""
    document_hashes = ranking.get_document_hashes()
    if len(set(document_hashes)) >= config.min_unpenalized_candidates:
        return False
    passage_counts = Counter(document_hashes).values()
    unpenalized_count = sum(min(count, config.unpenalized_passages_per_document) for count in passage_counts)
    return unpenalized_count < config.min_unpenalized_candidates


def compute_penalties(
    query: str, ranked_row_ids: Iterable[int], document_hashes: Mapping[int, int], config: RankingConfig
) -> dict[int, Penalty]:
    """Return the penalties by row id, omitting unpenalized passages. A query about tests exempts test files."""
    test_file_factor = 1 if _QUERY_ABOUT_TESTS.search(query) else config.test_file_factor
    limit = config.unpenalized_passages_per_document
    passage_counts: dict[int, int] = {}
    penalties = {}
    for row_id in ranked_row_ids:
        document_hash = document_hashes[row_id]
        rank_in_document = passage_counts[document_hash] = passage_counts.get(document_hash, 0) + 1
        is_test_file = document_hash & TEST_FILE_FLAG
        if rank_in_document > limit or is_test_file:
            diversity_factor = min(limit / rank_in_document, 1)
            penalties[row_id] = Penalty(rank_in_document, diversity_factor, test_file_factor if is_test_file else 1)
    return penalties


def apply_penalties(ranking: Ranking, penalties: Mapping[int, Penalty], top_k: int) -> tuple[list[int], list[float]]:
    """Return the row ids and the penalized scores of the `top_k` passages, in descending order of score."""
    if not penalties:
        return ranking.row_ids, ranking.scores
    scores = dict(zip(ranking.row_ids, ranking.scores, strict=True))
    for row_id in scores.keys() & penalties.keys():
        _, diversity_factor, test_file_factor = penalties[row_id]
        scores[row_id] = scores[row_id] * diversity_factor * test_file_factor
    row_ids = sorted(scores, key=scores.__getitem__, reverse=True)[:top_k]
    return row_ids, [scores[row_id] for row_id in row_ids]
