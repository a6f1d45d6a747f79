import json

from tests.support.corpus import generate_documents


def test_large_writes_are_batched_and_reads_follow_pages(collection, qdrant_server, monkeypatch):
    monkeypatch.setattr("lexpand.storage.qdrant.points._PAGE_SIZE", 100)
    text = "".join(f"Line {number} река 字.\n" for number in range(120_000))
    short_documents = generate_documents(1200)
    collection.add([{"id": "log", "text": text}, *short_documents])
    assert max(len(json.dumps(request.body)) for request in qdrant_server.requests) < 2_000_000
    assert collection.get("log").passages == collection.status().passages - 1200 > 1000
    assert len(collection.search("heart river stone", 100, path="doc?*").hits) == 100
    assert collection.delete(["log", *(document["id"] for document in short_documents)]).removed == 1201
    assert collection.status().passages == 0
