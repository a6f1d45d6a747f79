"""The encoding queue and model switching, on every backend."""

from lexpand.sparse.query_encoder import QueryEncoder
from lexpand.storage.records import EncodingStage
from tests.support.backends import ON_EVERY_BACKEND
from tests.support.corpus import NOTES
from tests.support.models import encode_pending

pytestmark = ON_EVERY_BACKEND


def encode_claimed(encoder, texts_by_row_id):
    return dict(zip(texts_by_row_id, encoder.encode_passages(list(texts_by_row_id.values())), strict=True))


def test_write_vectors_ignores_replaced_and_deleted_passages(collection, encoder):
    collection.add([{"id": "replaced", "text": "heart attack"}, {"id": "deleted", "text": "heart"}])
    collection.store.activate_model(encoder.query_encoder)
    claimed = collection.store.claim_passages(EncodingStage.SPLADE, 10)
    collection.add([{"id": "replaced", "text": "garden"}])
    collection.delete(["deleted"])
    collection.store.write_vectors(encoder.query_encoder.model, encode_claimed(encoder, claimed))
    assert collection.status().pending == 1
    assert collection.search("cardiac").hits == []


def test_write_vectors_ignores_vectors_of_previous_model(collection, encoder):
    collection.add(NOTES)
    encode_pending(collection)
    old_model = encoder.query_encoder.model
    new_model = old_model.model_copy(update={"name": "new", "revision": "2"})
    collection.use_model("new")
    collection.store.activate_model(QueryEncoder(new_model, encoder.query_encoder.tokenizer_json, None))
    claimed = collection.store.claim_passages(EncodingStage.SPLADE, 10)
    collection.store.write_vectors(old_model, encode_claimed(encoder, claimed))
    assert len(claimed) == collection.status().pending == len(NOTES)
    assert collection.search("cardiac").hits == []


def test_replacing_document_keeps_vectors_of_unchanged_passages(collection):
    text = "".join(f"# Part {number}\n\n" + "The river runs by the garden. " * 55 + "\n" for number in range(3))
    collection.add([{"id": "a", "text": text}])
    encode_pending(collection)
    assert collection.add([{"id": "a", "text": text + "One more line."}]).pending == 1


def test_activate_model_ignores_model_after_another_is_requested(collection, encoder):
    collection.use_model("another/model")
    collection.store.activate_model(encoder.query_encoder)
    assert collection.store.get_state().splade.active_model is None
