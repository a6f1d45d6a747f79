from datetime import datetime
from itertools import count
from types import SimpleNamespace

import pytest

from lexpand import Collection
from lexpand.errors import StorageError
from lexpand.storage.qdrant import versioning
from tests.support.corpus import NOTES, generate_documents
from tests.support.fake_qdrant import UPDATE_ROUTE, Fault
from tests.support.models import encode_pending
from tests.support.results import get_document_ids


def create_version(word):
    """Return a version of the document "a" that has three passages, each with `word`."""
    return {"id": "a", "text": f"The river of {word}.\n\n" * 250}


def is_upsert(route, body):
    return route == UPDATE_ROUTE and "upsert" in body["operations"][0]


def create_fault_selector(failing_index, fault):
    """Inject `fault` into the update request at `failing_index`, and reject all later ones, including its retries."""
    update_indices = count()

    def select_fault(route, body):
        if route != UPDATE_ROUTE:
            return None
        index = next(update_indices)
        if index < failing_index:
            return None
        return fault if index == failing_index else 400

    return select_fault


@pytest.mark.parametrize("fault", [400, Fault.DISCONNECT_AFTER_FIRST_OPERATION])
def test_replacement_interrupted_at_any_request_leaves_one_complete_version(collection, qdrant_server, fault):
    surviving_words = set()
    for failing_index in count():
        collection.add([create_version("stone")])
        qdrant_server.select_fault = create_fault_selector(failing_index, fault)
        try:
            collection.add([create_version("cloud")])
            break
        except StorageError:
            qdrant_server.clear_fault()
        with Collection.open(qdrant_server.url, start_worker=False) as other:
            (word,) = {hit.snippet.split()[3].removesuffix(".") for hit in other.search("river", 100).hits}
            assert other.get("a", count=10).text == create_version(word)["text"]
            assert other.add([create_version(word)]).unchanged == 1  # Any later write completes the interrupted one.
            assert [query for query in ("stone", "cloud") if other.search(query).hits] == [word]
            surviving_words.add(word)
    assert surviving_words == {"stone", "cloud"}


def test_versions_stay_exact_in_qdrant_json_parser_until_2090(collection, monkeypatch):
    monkeypatch.setattr(versioning, "time", SimpleNamespace(time=datetime(2090, 1, 1).timestamp))
    for document in generate_documents(20):
        collection.add([document])
    assert collection.status().documents == 20


def test_recovery_deletes_staged_passages_after_timeout(collection, qdrant_server, count_stored_passages, monkeypatch):
    def reject_publication(route, body):
        return 400 if route == UPDATE_ROUTE and not is_upsert(route, body) else None

    qdrant_server.select_fault = reject_publication
    with pytest.raises(StorageError):
        collection.add([create_version("stone")])
    qdrant_server.clear_fault()
    collection.add(NOTES[:1])
    assert (count_stored_passages("a"), collection.status().passages) == (3, 1)

    monkeypatch.setattr(versioning, "_STAGING_TIMEOUT_SECONDS", -1)
    with Collection.open(qdrant_server.url, start_worker=False) as later_writer:
        later_writer.add(NOTES[1:2])
    assert count_stored_passages("a") == 0


def test_replayed_upserts_revert_nothing(collection, qdrant_server):
    collection.add([create_version("stone"), {"id": "b", "text": "heart"}])
    encode_pending(collection)
    collection.add([create_version("cloud")])
    collection.delete("b")
    for route, body in qdrant_server.requests:
        if is_upsert(route, body):
            assert qdrant_server.execute_request(route, "lexpand-default", body).status_code == 200
    assert get_document_ids(collection.search("stone heart cardiac")) == []
    assert len(collection.search("cloud", 100).hits) == 3
