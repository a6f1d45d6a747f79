import pytest

from lexpand.errors import InvalidArgumentError
from lexpand.storage.qdrant import filter_translator
from tests.support.corpus import NOTES
from tests.support.fake_qdrant import QUERY_ROUTE
from tests.support.results import get_document_ids


@pytest.mark.parametrize(
    ("scan_limit", "expected"),
    [(3, {"a.b": True, "a": False, "b": False}), (2, {"a.b": True, "b": None})],
    ids=["complete scan", "truncated scan"],
)
def test_has_metadata_key_scans_bounded_number_of_documents(collection, monkeypatch, scan_limit, expected):
    monkeypatch.setattr(filter_translator, "_MAX_SCANNED_DOCUMENTS", scan_limit)
    collection.add({"id": str(number), "text": "river", "metadata": {"a": {"b": number}}} for number in range(3))
    with collection.store.open_snapshot() as snapshot:
        assert {key: snapshot.has_metadata_key(key) for key in expected} == expected


def test_search_accepts_stored_operator_like_key_beyond_scan_limit(collection, monkeypatch):
    monkeypatch.setattr(filter_translator, "_MAX_SCANNED_DOCUMENTS", 0)
    collection.add([{"id": "a", "text": "river", "metadata": {"title": {"lt": "upė"}}}])
    assert get_document_ids(collection.search("river", where={"title": {"lt": "upė"}})) == ["a"]


def test_search_rejects_glob_with_too_many_matches(collection, monkeypatch):
    monkeypatch.setattr(filter_translator, "_MAX_GLOB_MATCH_CHARS", 20)
    collection.add(NOTES)
    with pytest.raises(InvalidArgumentError, match=r"path 'health/\*' matches 2 documents"):
        collection.search("heart", path="health/*")


@pytest.mark.parametrize("arguments", [{"path": "missing/?"}, {"where": {"team": []}}], ids=["path", "where"])
def test_search_sends_no_query_for_unsatisfiable_filter(collection, qdrant_server, arguments):
    collection.add(NOTES)
    assert collection.search("heart").hits  # Caches the document frequency.
    qdrant_server.requests.clear()
    assert not collection.search("heart", **arguments).hits
    assert QUERY_ROUTE not in qdrant_server.list_routes()
