import pytest
from hypothesis import given
from hypothesis import strategies as st

from lexpand.retrievers.confidence import compute_margin_confidence

DESCENDING_SCORES = st.lists(st.floats(0.01, 100), min_size=1, max_size=20).map(lambda scores: sorted(scores)[::-1])


@pytest.mark.parametrize(("scores", "expected"), [([10] * 20, 0.25), ([10] + [7] * 20, 1), ([10], 2)])
def test_confidence_grows_with_margin(scores, expected):
    assert compute_margin_confidence(scores, typical_margin=0.3) == pytest.approx(expected)


@given(DESCENDING_SCORES, st.floats(0.1, 10), st.floats(0, 1))
def test_confidence_is_independent_of_scale_and_floor(scores, scale, floor):
    shifted_scores = [floor + scale * score for score in scores]
    assert compute_margin_confidence(shifted_scores, 0.3, floor) == pytest.approx(
        compute_margin_confidence(scores, 0.3)
    )
