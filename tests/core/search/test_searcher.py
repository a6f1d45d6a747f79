from collections import Counter

import pytest

from lexpand import Collection
from tests.support.backends import ON_EVERY_BACKEND
from tests.support.corpus import generate_documents
from tests.support.models import encode_pending
from tests.support.results import get_document_ids

pytestmark = ON_EVERY_BACKEND

QUERY = "the doctor restored the database"


def test_hybrid_score_is_rrf_of_retriever_ranks(notes):
    expected_scores, retrievers = Counter(), notes.explain(QUERY, "health/visit").retrievers
    assert retrievers["bm25"].weight + retrievers["splade"].weight == pytest.approx(2)
    for mode in ("bm25", "splade"):
        for rank, hit in enumerate(notes.search(QUERY, 100, mode=mode).hits, 1):
            expected_scores[hit.id] += retrievers[mode].weight / (3 + rank)
    hits = notes.search(QUERY, 100).hits
    assert {hit.id: hit.score for hit in hits} == pytest.approx(dict(expected_scores))
    assert [hit.score for hit in hits] == pytest.approx(sorted(expected_scores.values(), reverse=True))


def test_clear_match_by_meaning_outranks_matches_of_one_minor_word(collection):
    clauses = [
        "You may distribute copies of the work in any medium, provided that you keep this notice.",
        "A derivative work is any work that is based on the original work.",
        "The licensor provides the work as is, without warranties of any kind.",
        "Without permission, you must not modify the work.",
    ]
    collection.add({"id": f"license/{number}", "text": text} for number, text in enumerate(clauses))
    collection.add([{"id": "theft", "text": "Report the theft or loss of a notebook computer to security at once."}])
    encode_pending(collection)
    query = "what should I do if my laptop gets stolen at work"
    assert "theft" not in get_document_ids(collection.search(query, mode="bm25"))
    assert get_document_ids(collection.search(query))[0] == "theft"


def test_score_fusion_sums_scores_normalized_by_maximum(notes):
    expected_scores = Counter()
    for mode in ("bm25", "splade"):
        hits = notes.search(QUERY, 100, mode=mode).hits
        for hit in hits:
            expected_scores[hit.id] += hit.score / hits[0].score
    with Collection.open(notes.index.location, fusion="score", start_worker=False) as collection:
        assert {hit.id: hit.score for hit in collection.search(QUERY, 100).hits} == pytest.approx(dict(expected_scores))
        explanation = collection.explain(QUERY, "health/visit")
    assert explanation.score == explanation.bm25.vote + explanation.splade.vote
    assert explanation.score == pytest.approx(expected_scores[explanation.id])


def test_pending_passage_is_not_outranked_by_encoded_passages(collection):
    collection.add(generate_documents(40))
    encode_pending(collection)
    collection.add([{"id": "new", "text": "heart doctor zeppelin"}])
    result = collection.search("heart doctor zeppelin")
    assert get_document_ids(result)[0] == "new"
    assert "1 of 41 passages are not encoded" in result.notice
    assert collection.search("heart doctor zeppelin", mode="bm25").notice is None
    explanation = collection.explain("heart doctor zeppelin", "new")
    assert explanation.score == result.hits[0].score == explanation.bm25.vote + explanation.splade.vote
    assert "BM25 rank is used" in explanation.splade.note


def test_hybrid_order_equals_bm25_order_when_nothing_is_encoded(collection, encoder):
    collection.add(generate_documents(60))
    collection.store.activate_model(encoder.query_encoder)
    for query in ("heart doctor", "river"):
        bm25_ids = get_document_ids(collection.search(query, 50, mode="bm25"))
        assert get_document_ids(collection.search(query, 50)) == bm25_ids
