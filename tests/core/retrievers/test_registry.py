"""A retriever that is only added to `RETRIEVERS` takes part in search, fusion and explanation."""

import numpy as np
import pytest

from lexpand import Explanation
from lexpand.analysis.tokenizer import QueryTerm, hash_term
from lexpand.query.parser import collect_term_ids
from lexpand.retrievers.base import RetrieverQuery, SkippedQuery
from lexpand.retrievers.bm25 import Bm25Retriever
from lexpand.retrievers.registry import RETRIEVERS
from lexpand.scoring import QueryWeights
from lexpand.storage.records import SparseQuery
from tests.support.backends import ON_EVERY_BACKEND
from tests.support.results import get_document_ids

pytestmark = ON_EVERY_BACKEND

SYNONYMS = {"brot": "bread", "herz": "heart"}


class SynonymRetriever(Bm25Retriever):
    """Searches for the synonyms of the query's terms, each with a query weight of 2."""

    def build_query(self, query, reader, config):
        terms = [
            QueryTerm(hash_term(synonym), synonym, term.start, term.end)
            for term in query.terms
            if (synonym := SYNONYMS.get(term.text))
        ]
        if not terms:
            return SkippedQuery("no term has a synonym")
        weights = QueryWeights(np.full(len(terms), 2.0))
        return RetrieverQuery(terms, SparseQuery(self.field, collect_term_ids(terms), weights), fusion_weight=0.7)


@pytest.fixture(autouse=True)
def register_synonym_retriever(monkeypatch):
    monkeypatch.setitem(RETRIEVERS, "synonyms", SynonymRetriever())


def test_registered_retriever_is_search_mode(notes):
    assert get_document_ids(notes.search("brot", mode="bm25")) == []
    assert get_document_ids(notes.search("brot", mode="synonyms")) == ["kitchen/bread.md"]


def test_registered_retriever_contributes_to_fusion(notes):
    query = "brot database"
    assert notes.explain(query, "kitchen/bread.md").synonyms.vote == pytest.approx(0.7 / (3 + 1))
    hits = notes.search(query, 100).hits
    assert {"kitchen/bread.md", "ops/db/backup.md"} <= {hit.document for hit in hits}
    for hit in hits:
        retrievers = notes.explain(query, hit.id).retrievers.values()
        assert hit.score == pytest.approx(sum(retriever.vote for retriever in retrievers))


def test_registered_retriever_appears_in_explanation(notes):
    (hit,) = notes.search("brot", mode="synonyms").hits
    explanation = notes.explain("brot", hit.id)
    assert list(explanation.retrievers) == ["splade", "bm25", "dense", "synonyms"]
    (term,) = explanation.synonyms.terms
    assert (term.term, term.word, term.query_weight) == ("bread", "brot", 2)
    assert term.contribution == explanation.synonyms.score == pytest.approx(hit.score)
    assert "SYNONYMS rank 1" in explanation.summary
    assert explanation.model_dump()["synonyms"]["score"] == round(hit.score, 6)
    assert Explanation.model_validate_json(explanation.model_dump_json()).synonyms.rank == 1


def test_skipped_retriever_gives_its_reason_in_explanation(notes):
    assert notes.explain("cardiac", "health/heart").synonyms.note == "SYNONYMS did not run: no term has a synonym."
