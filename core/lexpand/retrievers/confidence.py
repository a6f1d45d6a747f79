"""A retriever's confidence in its ranking for one query. Reciprocal rank fusion alone would ignore the scores.

A retriever whose top score stands out has probably found the answer. One whose top ten are level has not.
"""

from collections.abc import Sequence

_COMPARED_SCORE_COUNT = 9
# The confidence, relative to a typical ranking's 1, of a ranking with level scores and of one with a single score.
_MIN_CONFIDENCE = 0.25
_MAX_CONFIDENCE = 2.0


def compute_margin_confidence(scores: Sequence[float], typical_margin: float, floor: float = 0.0) -> float:
    """Compare the top score with the mean of the next nine.

    Args:
        scores: In descending order, and not empty.
        typical_margin: The fraction by which that mean is usually lower, which depends on the retriever.
        floor: The score of an unrelated passage.
    """
    following_scores = scores[1 : 1 + _COMPARED_SCORE_COUNT]
    mean_excess = (sum(following_scores) - floor * len(following_scores)) / _COMPARED_SCORE_COUNT
    margin = 1 - mean_excess / (scores[0] - floor) if scores[0] > floor else 0.0
    return min(_MIN_CONFIDENCE + (1 - _MIN_CONFIDENCE) * margin / typical_margin, _MAX_CONFIDENCE)
