from unittest.mock import Mock

import pytest

from tests.support.backends import ON_EVERY_BACKEND
from tests.support.corpus import NOTES, generate_documents
from tests.support.models import encode_pending
from tests.support.results import get_document_ids

POISON_DOCUMENT = {"id": "poison", "text": "a cardiac walrus"}


def test_chunked_batch_gives_each_passage_its_own_vector(collection, notes, monkeypatch):
    monkeypatch.setattr("lexpand_indexer.worker.pipeline._CHUNK_SIZE", 4)
    collection.add(NOTES)
    encode_pending(collection)
    for query in ("cardiac", "doctor", "car", "oven", "tag", "backup"):
        actual = [(hit.id, hit.score) for hit in collection.search(query, 1, mode="splade").hits]
        expected = [(hit.id, pytest.approx(hit.score, 0.05)) for hit in notes.search(query, 1, mode="splade").hits]
        assert actual == expected


def test_passage_without_tokens_leaves_queue(collection):
    collection.add([{"id": "empty", "text": ""}, {"id": "blank", "text": " \n"}, {"id": "emoji", "text": "😀"}])
    encode_pending(collection)
    assert collection.status().pending == 0
    assert collection.explain("heart", "empty").summary.startswith("No match")


@ON_EVERY_BACKEND
def test_failing_passage_is_quarantined_until_its_text_changes(collection, encoder, monkeypatch):
    poison_token_id = encoder.query_encoder.tokenizer.encode("walrus").ids[1]
    model_class = type(encoder._model)
    compute_pooled_logits = model_class.compute_pooled_logits

    def fail_on_poison_token(model, batch, **options):
        if any(poison_token_id in token_ids for token_ids in batch):
            raise ZeroDivisionError
        return compute_pooled_logits(model, batch, **options)

    monkeypatch.setattr(model_class, "compute_pooled_logits", fail_on_poison_token)
    collection.add([*NOTES, POISON_DOCUMENT, {"id": "empty", "text": ""}, *generate_documents(10)])
    encode_pending(collection)
    status = collection.status()
    assert (status.pending, status.set_aside, status.worker.error) == (0, ["poison##1"], None)
    assert "failed on, such as poison##1" in status.notice
    assert get_document_ids(collection.search("walrus"))[0] == "poison"
    assert "poison" not in get_document_ids(collection.search("cardiac", 100, mode="splade"))

    collection.add([POISON_DOCUMENT | {"text": "a cardiac seal"}])
    encode_pending(collection)
    assert (collection.status().set_aside, collection.status().notice) == ([], None)


def test_model_that_always_fails_quarantines_nothing(collection, encoder, monkeypatch):
    collection.add(NOTES)
    failing_method = Mock(side_effect=RuntimeError("the device is lost"))
    with monkeypatch.context() as patch:
        patch.setattr(type(encoder._model), "compute_pooled_logits", failing_method)
        for _ in range(6):
            collection.queue.reset_worker_failure()
            encode_pending(collection)
            assert "the device is lost" in collection.status().worker.error
    collection.queue.reset_worker_failure()
    encode_pending(collection)
    assert (collection.status().pending, collection.status().set_aside) == (0, [])
