"""The order of the worker's tasks, and each of them with the default models."""

import json

import pytest

from lexpand import Collection
from lexpand.model_info import DEFAULT_DENSE_MODEL
from lexpand.storage.records import EncodingStage
from lexpand_indexer.encoder.checkpoint import locate_checkpoint
from lexpand_indexer.worker.loop import Worker
from tests.support.backends import ON_EVERY_BACKEND
from tests.support.corpus import NOTES, generate_documents
from tests.support.models import CachedModelSettings, copy_model, encode_pending
from tests.support.results import get_document_ids


def forbid_encoding(monkeypatch, *encoders):
    def fail_on_windows(_, windows, text_count):
        pytest.fail(f"{text_count} passages were encoded")

    for encoder in encoders:
        monkeypatch.setattr(type(encoder), "encode_windows", fail_on_windows)


@pytest.mark.dense
@ON_EVERY_BACKEND
def test_backlog_gets_provisional_then_dense_then_final_vectors(collection, monkeypatch):
    monkeypatch.setattr("lexpand_indexer.worker.scheduling._MIN_BACKLOG", 10)
    collection.add([NOTES[1], *generate_documents(29, max_words=5)])
    observations = []

    def observe_round(_):
        status = collection.status()
        observations.append(
            (status, collection.explain("doctor", "health/visit") if status.provisional == 30 else None)
        )

    Worker(collection.index, CachedModelSettings()).run(0, observe_round)
    status, explanation = next(observation for observation in observations if observation[1])
    assert (status.pending, status.pending_by_retriever) == (30, {"splade": 30, "dense": 30})
    (term,) = explanation.splade.terms
    assert (term.kind, term.source, term.provisional) == ("expansion", "physician", True)
    assert "provisional" in explanation.summary

    status = next(status for status, _ in observations if status.pending_by_retriever["dense"] == 0)
    assert status.pending == status.provisional == 22
    status = collection.status()
    assert (status.pending, status.provisional, status.seconds_left) == (0, 0, 0)
    assert collection.explain("doctor", "health/visit").splade.terms[0].provisional is None


def test_status_gives_time_left_while_worker_runs(collection):
    collection.add(generate_documents(20, max_words=5))
    statuses = []
    Worker(collection.index, CachedModelSettings()).run(0, lambda _: statuses.append(collection.status()))
    assert (statuses[0].seconds_left, statuses[1].pending) == (None, 12)
    assert statuses[1].seconds_left >= 12 / statuses[1].worker.passages_per_second
    assert f"about {statuses[1].seconds_left} s left" in statuses[1].notice


@ON_EVERY_BACKEND
def test_table_is_fitted_again_after_enough_new_passages(dense_notes):
    first_table = dense_notes.store.get_state().token_table
    documents = generate_documents(20, max_words=5)
    dense_notes.add(documents[:2])
    encode_pending(dense_notes)
    assert dense_notes.store.get_state().token_table == first_table
    dense_notes.add(documents)
    encode_pending(dense_notes)
    assert dense_notes.store.get_state().token_table.passage_count == len(NOTES) + 20


def test_table_is_fitted_again_after_compact_without_encoding(dense_notes, encoder, dense_encoder, monkeypatch):
    forbid_encoding(monkeypatch, encoder, dense_encoder)
    dense_notes.delete("travel/road")
    dense_notes.compact()
    assert get_document_ids(dense_notes.search("cardiac"))[0] == "health/heart"
    encode_pending(dense_notes)
    assert get_document_ids(dense_notes.search("doctor", mode="dense"))[0] == "health/visit"


def test_dense_model_switch_keeps_splade_vectors(dense_notes, encoder, tmp_path, monkeypatch):
    forbid_encoding(monkeypatch, encoder)
    source = locate_checkpoint(DEFAULT_DENSE_MODEL, None, include_code=False).directory
    model_directory = copy_model(source, tmp_path / "one-layer")
    config = json.loads((source / "config.json").read_bytes())
    (model_directory / "config.json").write_text(json.dumps(config | {"num_hidden_layers": 1}))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    original_score = dense_notes.search("doctor", mode="dense").hits[0].score
    dense_notes.use_dense_model(model_directory)
    assert dense_notes.search("doctor", mode="dense").hits[0].score == original_score
    encode_pending(dense_notes)
    top_hit = dense_notes.search("doctor", mode="dense").hits[0]
    assert (top_hit.document, dense_notes.status().dense_model) == ("health/visit", str(model_directory))
    assert top_hit.score != pytest.approx(original_score, abs=0.01)


@ON_EVERY_BACKEND
def test_failure_of_dense_model_does_not_stop_splade(collection, tmp_path):
    collection.use_dense_model(tmp_path / "typo")
    for documents in (NOTES[:3], NOTES):
        collection.add(documents)
        encode_pending(collection)
        assert collection.status().pending_by_retriever == {"splade": 0, "dense": len(documents)}
    assert not collection.wait()
    assert "--dense-model none" in collection.status().notice
    collection.use_dense_model("none")
    assert collection.wait()


def test_identical_passages_of_other_index_are_not_encoded(dense_notes, encoder, dense_encoder, tmp_path, monkeypatch):
    encode_pending(dense_notes)  # A worker records where its index is.
    forbid_encoding(monkeypatch, encoder, dense_encoder)
    with Collection.open(tmp_path / "clone", dense_model=DEFAULT_DENSE_MODEL, start_worker=False) as clone:
        clone.add(NOTES)
        encode_pending(clone)
        assert clone.status().pending == 0
        assert clone.search("cardiac", mode="splade").hits == dense_notes.search("cardiac", mode="splade").hits
        assert get_document_ids(clone.search("doctor", mode="dense"))[0] == "health/visit"


@ON_EVERY_BACKEND
def test_claim_prefers_urgent_documents_and_then_prose(collection):
    collection.add([{"id": name, "text": name} for name in ("notes.md", "returned.py", "other.py")])
    with collection.store.open_snapshot() as snapshot:
        urgent_row_ids = snapshot.get_row_ids(["returned.py"])
    assert list(collection.store.claim_passages(EncodingStage.SPLADE, 1, urgent_row_ids).values()) == ["returned.py"]
    assert list(collection.store.claim_passages(EncodingStage.SPLADE, 1).values()) == ["notes.md"]


def test_returned_document_is_encoded_first(collection):
    collection.add([{"id": "oldest.py", "text": "zeppelin"}, *generate_documents(20, max_words=5)])
    collection.search("zeppelin")
    is_encoded = []
    worker = Worker(collection.index, CachedModelSettings())
    worker.run(0, lambda _: is_encoded.append(collection.explain("airship", "oldest.py").splade.score > 0))
    assert is_encoded[:2] == [False, True]
