import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.backends import ON_EVERY_BACKEND
from tests.support.models import encode_pending

pytestmark = ON_EVERY_BACKEND

QUERY_WORDS = "cardiac doctor car the heart database myocardial bake , ? 字 restore rivers [SEP]"
QUERIES = st.lists(st.sampled_from(QUERY_WORDS.split()), min_size=1, max_size=6).map(" ".join)


@given(query=QUERIES | st.text(min_size=1, max_size=30).filter(str.strip))
def test_contributions_sum_to_search_score(notes, backend, query):
    tolerance = 1e-12 if backend == "sqlite" else 1e-6  # Qdrant sums in single precision.
    for mode in ("hybrid", "bm25", "splade"):
        for rank, hit in enumerate(notes.search(query, 100, mode=mode).hits, 1):
            explanation = notes.explain(query, hit.id, mode=mode)
            assert (explanation.rank, explanation.score) == (rank, hit.score)
            if mode == "hybrid":
                assert explanation.bm25.vote + explanation.splade.vote == hit.score
            else:
                terms = explanation.retrievers[mode].terms
                assert sum(term.contribution for term in terms) == pytest.approx(hit.score, rel=tolerance)
                assert all(term.contribution == term.query_weight * term.doc_weight for term in terms)


def test_terms_are_classified_as_expansion_literal_or_absent(notes):
    cardiac, attack, zebra = notes.explain("cardiac attack zebra", "health/heart").splade.terms
    assert (cardiac.kind, cardiac.source, cardiac.place.start, cardiac.place.end) == ("expansion", "heart", 0, 5)
    assert cardiac.doc_weight == pytest.approx(0.74, abs=0.03)
    assert (attack.kind, attack.source) == ("literal", None)
    assert (zebra.kind, zebra.contribution) == ("absent", 0)


def test_subword_terms_name_their_query_word(notes):
    terms = notes.explain("Myocardial", "health/heart").splade.terms
    assert len(terms) > 1
    assert {term.word for term in terms} == {"Myocardial"}


def test_source_is_whole_word_and_can_be_in_title(collection):
    collection.add([{"id": "a", "title": "The automobilists", "text": "They met on Monday."}])
    encode_pending(collection)
    (term,) = collection.explain("car", "a").splade.terms
    assert (term.source, term.place.field, term.place.start, term.place.end) == ("automobilists", "title", 4, 17)
