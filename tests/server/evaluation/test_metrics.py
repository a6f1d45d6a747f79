"""The metrics and the significance test, against reference implementations."""

from itertools import product
from statistics import fmean

import pytest
import pytrec_eval
from hypothesis import given, settings
from hypothesis import strategies as st

from lexpand_server.evaluation.dataset import JudgedQuery
from lexpand_server.evaluation.metrics import compute_ndcg, compute_p_value, compute_recall, compute_reciprocal_rank
from lexpand_server.evaluation.runs import Run

DOCUMENT_IDS = st.sampled_from("abcdefghijklmnop")


@given(st.lists(DOCUMENT_IDS, min_size=1, unique=True), st.dictionaries(DOCUMENT_IDS, st.integers(0, 3), min_size=1))
def test_metrics_match_pytrec_eval_on_run_file_with_tied_scores(ranking, qrels):
    run = Run([JudgedQuery("query", "", qrels)], [dict.fromkeys(ranking[:10], 0.25)], [])
    evaluator = pytrec_eval.RelevanceEvaluator({"query": qrels}, {"ndcg_cut.10", "recall.10", "recip_rank"})
    expected = evaluator.evaluate(pytrec_eval.parse_run(run.iter_trec_lines("test")))["query"]
    assert {
        "ndcg_cut_10": compute_ndcg(ranking, qrels),
        "recall_10": compute_recall(ranking, qrels),
        "recip_rank": compute_reciprocal_rank(ranking, qrels),
    } == pytest.approx(expected)


@settings(max_examples=8)
@given(st.lists(st.integers(-4, 8), min_size=1, max_size=9))
def test_p_value_approximates_exact_randomization_test(differences):
    signed_sums = map(sum, product(*((difference, -difference) for difference in differences)))
    expected = fmean(abs(signed_sum) >= abs(sum(differences)) for signed_sum in signed_sums)
    # Tenths are inexact in floating point, as real differences in nDCG are.
    assert compute_p_value([difference / 10 for difference in differences]) == pytest.approx(expected, abs=0.02)
