import math

import pytest

from lexpand import Collection
from lexpand.storage.records import FALLBACK_MODELS, IndexField
from tests.support.corpus import NOTES
from tests.support.models import encode_pending
from tests.support.results import get_document_ids


def get_heart_weight(collection):
    return collection.explain("heart", "health/heart").splade.terms[0].doc_weight


def test_model_switch_replaces_every_vector(collection, other_model_directory, model_name):
    collection.add(NOTES)
    encode_pending(collection)
    original_weight = get_heart_weight(collection)
    collection.use_model(other_model_directory)
    assert get_heart_weight(collection) == original_weight
    assert f"Results come from {model_name}" in collection.search("cardiac").notice
    encode_pending(collection)
    assert get_heart_weight(collection) == pytest.approx(math.log1p(original_weight), abs=1e-3)
    assert (collection.status().model, collection.status().pending) == (str(other_model_directory), 0)


def test_switch_to_missing_model_keeps_active_model(collection, model_name, tmp_path):
    collection.add(NOTES)
    encode_pending(collection)
    collection.use_model(tmp_path / "typo")
    encode_pending(collection)
    status = collection.status()
    assert (status.model, status.pending) == (model_name, 0)
    assert "typo does not exist" in status.worker.error
    assert get_document_ids(collection.search("cardiac"))[0] == "health/heart"


def test_worker_encodes_collections_with_different_models(collection, index_location, other_model_directory):
    with Collection.open(index_location, "other", model=other_model_directory, start_worker=False) as other:
        collection.add(NOTES)
        other.add(NOTES)
        encode_pending(collection)
        assert get_heart_weight(other) == pytest.approx(math.log1p(get_heart_weight(collection)), abs=1e-3)
        assert get_heart_weight(other) > 0


def test_collection_keeps_active_model_when_default_changes(index_location, monkeypatch):
    with Collection.open(index_location, start_worker=False) as collection:
        collection.add(NOTES[:1])
        encode_pending(collection)
        active_model = collection.status().model
    monkeypatch.setitem(FALLBACK_MODELS, IndexField.SPARSE_VECTORS, "another/default")
    with Collection.open(index_location, start_worker=False) as collection:
        collection.add(NOTES)
        encode_pending(collection)
        assert (collection.status().model, collection.status().pending) == (active_model, 0)
