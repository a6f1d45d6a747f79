import pytest
from hypothesis import given
from hypothesis import strategies as st

from lexpand.ranking_config import RankingConfig
from lexpand.search.fusion import fuse_rankings, impute_pending_ranks, normalize_ranking

PASSAGE_COUNT = 30
ORDERINGS = st.permutations(range(PASSAGE_COUNT))


def build_ranked_list(row_ids, config, weight=1.0):
    return normalize_ranking(row_ids, range(len(row_ids), 0, -1), weight, config)


@given(st.lists(st.tuples(ORDERINGS, st.floats(0.1, 2)), min_size=1, max_size=4), st.integers(1, 60))
def test_rrf_sums_weighted_reciprocal_ranks(weighted_orderings, rrf_k):
    config = RankingConfig(rrf_k=rrf_k)
    scores = fuse_rankings(build_ranked_list(row_ids, config, weight) for row_ids, weight in weighted_orderings)
    expected_scores = {
        row_id: sum(weight / (rrf_k + row_ids.index(row_id) + 1) for row_ids, weight in weighted_orderings)
        for row_id in range(PASSAGE_COUNT)
    }
    assert scores == pytest.approx(expected_scores)


@pytest.mark.parametrize("fusion", ["rrf", "score"])
@given(ORDERINGS, ORDERINGS, st.sets(st.integers(0, PASSAGE_COUNT - 1)))
def test_impute_pending_ranks_copies_lexical_rank(fusion, bm25_row_ids, splade_row_ids, pending_row_ids):
    config = RankingConfig(fusion=fusion)
    encoded_row_ids = [row_id for row_id in splade_row_ids if row_id not in pending_row_ids]
    lexical, imputed = impute_pending_ranks(
        build_ranked_list(bm25_row_ids, config),
        build_ranked_list(encoded_row_ids, config),
        pending_row_ids,
        len(encoded_row_ids) / PASSAGE_COUNT,
        config,
    )
    assert lexical.weight + imputed.weight == pytest.approx(2)
    for row_id in pending_row_ids:
        index = bm25_row_ids.index(row_id)
        assert (imputed.row_ids[index], imputed.normalized_scores[index]) == (row_id, lexical.normalized_scores[index])
    assert [row_id for row_id in imputed.row_ids if row_id not in pending_row_ids] == encoded_row_ids
