from hypothesis import given
from hypothesis import strategies as st

from lexpand.analysis.analyzer import Analyzer
from lexpand.analysis.occurrences import get_offsets, get_term_ids
from lexpand.analysis.tokenizer import tokenize, tokenize_query


@given(st.text(max_size=200) | st.text("aB1é字 _-./:+#(\n\u00a0\u0301"))
def test_find_occurrences_agrees_with_tokenize(text):
    occurrences = Analyzer("english").find_occurrences(text)
    assert sorted(get_offsets(occurrences).tolist()) == sorted(start for _, start, _ in tokenize(text))
    assert {term.term_id for term in tokenize_query(text)} <= set(get_term_ids(occurrences).tolist())
