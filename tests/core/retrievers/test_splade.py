import pytest

from lexpand.ranking_config import RankingConfig
from tests.support.backends import ON_EVERY_BACKEND
from tests.support.corpus import NOTES
from tests.support.models import encode_pending
from tests.support.results import get_document_ids


@ON_EVERY_BACKEND
def test_expansion_matches_word_that_bm25_misses(notes):
    top_hit = notes.search("cardiac").hits[0]
    assert (top_hit.document, top_hit.snippet, top_hit.location) == ("health/heart", "heart attack", "line 1")
    assert [(expansion.term, expansion.source) for expansion in top_hit.expansions] == [("cardiac", "heart")]
    assert notes.search("cardiac", mode="bm25").hits == []


@ON_EVERY_BACKEND
def test_end_of_long_document_matches_literally_and_by_expansion(collection):
    text = "The committee discussed the budget for the coming year. " * 60 + "Afterwards he saw a physician. " * 40
    text += "He went home by zeppelin."
    collection.add([{"id": "minutes", "text": text}, *NOTES[2:]])
    encode_pending(collection)
    for query, expected_word in (("zeppelin", "zeppelin"), ("doctor", "physician")):
        top_hit = collection.search(query).hits[0]
        assert top_hit.document == "minutes"
        assert expected_word in top_hit.snippet
    source_span = collection.explain("doctor", "minutes").splade.terms[0].place
    assert (source_span.field, text[source_span.start : source_span.end]) == ("text", "physician")


@ON_EVERY_BACKEND
def test_fusion_weight_is_halved_for_model_without_query_weights(idf_notes):
    assert idf_notes.explain("cardiac", "health/heart").splade.weight == 0.5


@ON_EVERY_BACKEND
def test_hybrid_search_uses_only_bm25_for_unsupported_script(collection):
    texts = ["Он прочитал книгу о море", "Кошка спит на окне", "Поезд пришёл вовремя", "TNF-α causes inflammation"]
    collection.add({"id": str(number), "text": text} for number, text in enumerate(texts))
    encode_pending(collection)
    result = collection.search("книга о море")
    assert get_document_ids(result) == ["0"]
    assert "does not support this query's script, so only BM25" in result.notice
    assert "mostly noise" in collection.search("книга о море", mode="splade").notice
    assert collection.search("TNF-α").notice is None


@ON_EVERY_BACKEND
@pytest.mark.parametrize("mode", ["hybrid", "splade"])
def test_spurious_subword_matches_are_dropped(collection, mode):
    texts = [
        "The flu is a terrible disease.",
        "X and Q as a PDF: zq, jv.",
        "Wi-Fi at the zoo",
        "phosphorylated enzymes",
    ]
    collection.add({"id": str(number), "text": text} for number, text in enumerate(texts))
    encode_pending(collection)
    for query in ("xqzjv", "flurble wibzorp", "the asdfgh", "?!"):
        assert get_document_ids(collection.search(query, mode=mode)) == []
    explanation = collection.explain("flurble", "0", mode=mode)
    assert "unrelated subwords" in explanation.summary
    assert (explanation.rank, explanation.splade.rank, explanation.splade.vote) == (None, None, 0)
    assert get_document_ids(collection.search("phosphorylase", mode=mode)) == ["3"]
    collection.ranking_config = RankingConfig(drop_spurious_matches=False)
    assert "0" in get_document_ids(collection.search("flurble", mode=mode))


def test_subwords_from_unrelated_words_do_not_match(collection):
    collection.add([{"id": "cars", "text": "The car is idling and stalling"}])
    encode_pending(collection)
    terms = {term.term: term.kind for term in collection.explain("autoscaling", "cars").splade.terms}
    assert (terms["auto"], terms["##ling"]) == ("expansion", "literal")
    assert collection.search("kubernetes autoscaling").hits == []
