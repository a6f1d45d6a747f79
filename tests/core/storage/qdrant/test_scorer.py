import json

import numpy as np
import pytest

from lexpand.analysis.tokenizer import hash_term
from lexpand.scoring import QueryWeights, compute_burstiness_weights, compute_idf_weights
from lexpand.storage.qdrant.schema import BM25_VECTOR, SPLADE_VECTOR
from lexpand.storage.records import IndexField, SparseQuery
from tests.support.corpus import generate_documents
from tests.support.fake_qdrant import QUERY_ROUTE, SCROLL_ROUTE

TERM_IDS = np.array([hash_term("river"), hash_term("stone")], np.int64)


def test_search_sends_both_retrievers_in_one_request_with_indexed_filters(notes, qdrant_server):
    notes.search("database release", path="ops/*.md", where={"team": "ops"})  # Caches the statistics.
    qdrant_server.requests.clear()
    notes.search("database release", path="ops/**/*.md", where={"team": "ops"})
    (queries,) = [body["searches"] for route, body in qdrant_server.requests if route == QUERY_ROUTE]
    assert [query["using"] for query in queries] == [BM25_VECTOR, SPLADE_VECTOR]
    assert all(f'"key": "{key}"' in json.dumps(queries) for key in ("suffix", "document", "fields"))
    assert SCROLL_ROUTE not in qdrant_server.list_routes()


def test_search_batches_several_queries_on_one_field(collection, qdrant_server):
    collection.add(generate_documents(40))
    queries = {
        "idf": SparseQuery(IndexField.TERMS, TERM_IDS, compute_idf_weights),
        "burstiness": SparseQuery(IndexField.TERMS, TERM_IDS, compute_burstiness_weights),
        "fixed": SparseQuery(IndexField.TERMS, TERM_IDS, QueryWeights(np.array([3.0, 0.5]))),
    }
    with collection.store.open_snapshot() as snapshot:
        qdrant_server.requests.clear()
        rankings = snapshot.search(queries, 10, None)
        assert qdrant_server.list_routes().count(QUERY_ROUTE) == 2  # The frequency probes, and the queries.
        assert list(rankings) == list(queries)
        for name, query in queries.items():
            (expected,) = snapshot.search({"single": query}, 10, None).values()
            assert len(expected.row_ids) == 10
            assert (rankings[name].row_ids, rankings[name].scores) == (expected.row_ids, expected.scores)


def test_search_with_fixed_weights_cancels_qdrant_idf(collection, monkeypatch):
    """The IDF of "stone" is 13 times that of "river", so Qdrant would otherwise select the wrong candidate."""
    monkeypatch.setattr("lexpand.storage.qdrant.scorer._OVERFETCH_COUNT", 0)
    collection.add({"id": str(number), "text": "river" if number else "stone"} for number in range(10))
    query = SparseQuery(IndexField.TERMS, TERM_IDS, QueryWeights(np.array([2.0, 1.0])))
    with collection.store.open_snapshot() as snapshot:
        (ranking,) = snapshot.search({"fixed": query}, 1, None).values()
        (stored,) = snapshot.get_passages(ranking.row_ids)
    assert (stored.passage.text, ranking.scores) == ("river", [pytest.approx(2.0)])
