import pytest
from qdrant_client import models

from lexpand import Collection
from lexpand.errors import InvalidArgumentError, StorageError
from lexpand.storage.qdrant.client import RequestRejectedError
from tests.support.corpus import NOTES
from tests.support.fake_qdrant import CREATE_COLLECTION_ROUTE, CREATE_INDEX_ROUTE, GET_COLLECTION_ROUTE


@pytest.mark.parametrize("vectors", [{}, {"text": models.SparseVectorParams()}])
def test_catalog_never_modifies_foreign_collections(qdrant_server, vectors):
    for name in ("lexpand-default", "notes"):
        qdrant_server.engine.create_collection(name, vectors_config={}, sparse_vectors_config=vectors)
    with pytest.raises(InvalidArgumentError, match="Lexpand did not create"):
        Collection.open(qdrant_server.url)
    assert set(qdrant_server.list_routes()) == {GET_COLLECTION_ROUTE, CREATE_COLLECTION_ROUTE}
    with Collection.open(qdrant_server.url, "notes", start_worker=False) as collection:
        collection.add(NOTES)
        assert collection.status().collections == ["notes"]
    assert "lexpand-notes" in qdrant_server.engine.shards


def test_open_store_completes_interrupted_creation_with_configured_topology(qdrant_server, monkeypatch):
    monkeypatch.setenv("LEXPAND_QDRANT_SHARDS", "6")
    monkeypatch.setenv("LEXPAND_QDRANT_REPLICAS", "3")
    qdrant_server.select_fault = lambda route, _: 400 if route == CREATE_INDEX_ROUTE else None
    with pytest.raises(RequestRejectedError, match="returned 400"):
        Collection.open(qdrant_server.url)
    qdrant_server.clear_fault()
    with Collection.open(qdrant_server.url, start_worker=False) as collection:
        assert collection.add(NOTES).added == 6
    (creation,) = [body for route, body in qdrant_server.requests if route == CREATE_COLLECTION_ROUTE]
    assert (creation["shard_number"], creation["replication_factor"], creation["write_consistency_factor"]) == (6, 3, 2)


def test_create_collection_rejects_old_server(qdrant_server):
    qdrant_server.version = "1.16.3"
    with pytest.raises(StorageError, match=r"1\.16\.3\. Upgrade it to 1\.19"):
        Collection.open(qdrant_server.url)
