import json

import pytest

from lexpand import Collection
from lexpand.analysis.tokenizer import hash_term
from lexpand.storage.qdrant import statistics
from lexpand.storage.qdrant.frequency_probe import FieldTerm
from lexpand.storage.records import IndexField
from tests.support.backends import QDRANT_SERVER_URL
from tests.support.corpus import NOTES
from tests.support.fake_qdrant import QUERY_ROUTE, RETRIEVE_ROUTE
from tests.support.models import encode_pending
from tests.support.results import get_document_ids


@pytest.mark.parametrize("backend", ["qdrant-edge", *(["qdrant-server"] if QDRANT_SERVER_URL else [])])
def test_frequency_probe_recovers_exact_document_frequencies(collection):
    """This fails if Qdrant changes its IDF formula."""
    expected = {"zebra": 0, "river": 1, "stone": 7, "cloud": 59, "garden": 60}
    collection.add(
        {"id": str(number), "text": " ".join(word for word, frequency in expected.items() if number < frequency)}
        for number in range(60)
    )
    terms = {word: FieldTerm(IndexField.TERMS, hash_term(word)) for word in expected}
    with collection.store.open_snapshot() as snapshot:
        frequencies = snapshot.statistics.get_document_frequencies(terms.values())
    assert {word: frequencies[term] for word, term in terms.items()} == expected


def test_idf_excludes_deleted_points_of_optimized_segment(collection, qdrant_server):
    collection.add({"id": str(number), "text": "river" if number < 50 else "stone"} for number in range(100))
    qdrant_server.engine.shards["lexpand-default"].optimize()
    collection.delete(map(str, range(45)))
    (term,) = collection.explain("river", "49", mode="bm25").bm25.terms
    assert term.query_weight / term.burstiness == pytest.approx(2.3207, abs=1e-4)  # ln(56 / 5.5)


def test_search_does_not_recount_large_collection(collection, qdrant_server, monkeypatch):
    monkeypatch.setattr(statistics, "_MAX_EXACT_COUNT", 3)
    monkeypatch.setattr(statistics, "_MAX_EXACT_IDF_PASSAGES", 3)
    assert collection.add(NOTES).pending > 3
    monkeypatch.setattr(statistics, "_LARGE_COUNT_TTL_SECONDS", 0)
    encode_pending(collection)
    monkeypatch.setattr(statistics, "_LARGE_COUNT_TTL_SECONDS", 600)
    assert get_document_ids(collection.search("cardiac zeppelin"))[0] == "health/heart"
    with Collection.open(qdrant_server.url, start_worker=False) as other_writer:
        assert other_writer.add([{"id": "new", "text": "zeppelin"}]).pending == 1
    qdrant_server.requests.clear()
    assert "new" in get_document_ids(collection.search("cardiac zeppelin"))
    assert set(qdrant_server.list_routes()) == {RETRIEVE_ROUTE, QUERY_ROUTE}
    assert "corpus" not in json.dumps(qdrant_server.requests)
