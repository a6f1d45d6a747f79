import math

import pytest
from rank_bm25 import BM25Okapi

from lexpand.analysis.tokenizer import tokenize, tokenize_query
from lexpand.ranking_config import RankingConfig
from tests.support.backends import ON_EVERY_BACKEND
from tests.support.corpus import generate_documents

pytestmark = ON_EVERY_BACKEND


def test_bm25_scores_equal_rank_bm25(collection):
    documents = generate_documents(90)
    for start in range(0, 90, 30):
        collection.add(documents[start : start + 30])
    corpus = [[term for term, _, _ in tokenize(document["text"])] for document in documents]
    reference = BM25Okapi(corpus, k1=1.2, b=0.75)
    for term in reference.idf:
        document_frequency = sum(term in terms for terms in corpus)
        repeat_frequency = sum(terms.count(term) > 1 for terms in corpus)
        burstiness = 0.5 + 1.5 * (repeat_frequency + 1) / (document_frequency + 3)
        idf = math.log(1 + (len(corpus) - document_frequency + 0.5) / (document_frequency + 0.5))
        reference.idf[term] = burstiness * idf
    for query in ["heart", "river stone market", "doctors in winter gardens"]:
        scores = reference.get_scores([term.text for term in tokenize_query(query)])
        expected_scores = {document["id"]: score for document, score in zip(documents, scores, strict=True) if score}
        hits = collection.search(query, 100, mode="bm25").hits
        assert {hit.document: hit.score for hit in hits} == pytest.approx(expected_scores, rel=1e-12)


def test_bm25_boosts_title_and_short_first_line(collection):
    collection.add(
        [
            {"id": "text", "title": "Notes", "text": "On the proxy today."},
            {"id": "title", "title": "Proxy", "text": "On the notes today."},
            {"id": "line", "text": "The proxy\nOn notes today."},
        ]
    )
    hits = collection.search("proxy", mode="bm25").hits
    assert [hit.document for hit in hits] == ["title", "line", "text"]
    for hit, expected_boosts in zip(hits, [{"heading": 0.8}, {"heading": 0.56}, None], strict=True):
        bm25 = collection.explain("proxy", hit.id, mode="bm25").bm25
        assert (bm25.terms[0].boosts, bm25.score) == (expected_boosts, pytest.approx(hit.score))


def test_burstiness_favors_repeated_term_over_equally_rare_term(collection):
    texts = ["caffeine caffeine tea", "whereas hot tea", "caffeine in tea", "whereas in tea", "caffeine caffeine"]
    collection.add({"id": str(number), "text": text} for number, text in enumerate([*texts, "whereas"]))
    caffeine, whereas = collection.explain("caffeine whereas", "0").bm25.terms
    assert (caffeine.burstiness, whereas.burstiness) == (1.25, 0.75)
    assert caffeine.query_weight / whereas.query_weight == pytest.approx(1.25 / 0.75)
    collection.delete("4")
    assert collection.explain("caffeine", "0").bm25.terms[0].burstiness == pytest.approx(1.1)


def test_query_weight_is_idf_without_burstiness(collection):
    collection.add([{"id": "a", "text": "caffeine caffeine"}, {"id": "b", "text": "tea"}])
    collection.ranking_config = RankingConfig(use_burstiness=False)
    (term,) = collection.explain("caffeine", "a").bm25.terms
    assert (term.query_weight, term.burstiness) == (pytest.approx(math.log(3 / 1.5)), None)
