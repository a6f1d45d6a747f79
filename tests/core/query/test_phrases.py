import pytest

from lexpand import InvalidArgumentError, limits
from lexpand.query.phrases import parse_phrases


@pytest.mark.parametrize(
    "query",
    [
        'open("a b")',
        'a 5" disk and a 3" disk',
        'one " mark',
        'Traceback:\n  File "a.py", line 3',
        'got {"a": "b"}',
        '"" or "?"',
        "谁是“连接池”",
    ],
)
def test_parse_phrases_ignores_other_quotation_marks(query):
    assert parse_phrases(query) == []


def test_parse_phrases_rejects_too_many_phrases():
    query = " ".join(f'"word {number}"' for number in range(limits.MAX_PHRASES + 1))
    with pytest.raises(InvalidArgumentError, match="query has 21 quoted phrases"):
        parse_phrases(query)
