"""Top-k retrieval, on every backend."""

import random
from functools import cache

import numpy as np
import pytest

from lexpand import Collection
from lexpand.analysis.tokenizer import hash_term
from lexpand.scoring import QueryWeights, compute_burstiness_weights
from lexpand.storage.records import EncodingStage, IndexField, SparseQuery
from tests.support.backends import ON_EVERY_BACKEND
from tests.support.corpus import generate_documents
from tests.support.results import get_document_ids

pytestmark = ON_EVERY_BACKEND


def test_search_runs_fixed_and_computed_weights_on_same_field(collection):
    texts = {"a": "river river", "b": "river stone", "c": "stone cloud", "d": "river cloud"}
    collection.add({"id": document_id, "text": text} for document_id, text in texts.items())
    term_ids = np.array([hash_term("river"), hash_term("stone")])
    received_statistics = []

    def compute_weights(statistics):
        received_statistics.append(statistics)
        return compute_burstiness_weights(statistics)

    queries = {
        "fixed": SparseQuery(IndexField.TERMS, term_ids, QueryWeights(np.array([2.0, 0.5]))),
        "computed": SparseQuery(IndexField.TERMS, term_ids, compute_weights),
    }
    with collection.store.open_snapshot() as snapshot:
        rankings = snapshot.search(queries, 10, None)
        document_ids = {
            name: [stored.document_id for stored in snapshot.get_passages(ranking.row_ids)]
            for name, ranking in rankings.items()
        }

    assert list(rankings) == ["fixed", "computed"]
    statistics = received_statistics[-1]
    assert statistics.passage_count == 4
    assert statistics.document_frequencies.tolist() == [3, 2]
    assert statistics.repeat_frequencies.tolist() == [1, 0]
    expected_weights = {"fixed": [2.0, 0.5], "computed": compute_burstiness_weights(statistics).values.tolist()}
    for name, (river, stone) in expected_weights.items():
        # Every passage has the mean length, so BM25's document weight is 1 for one occurrence and 1.375 for two.
        expected_scores = {"a": 1.375 * river, "b": river + stone, "c": stone, "d": river}
        assert rankings[name].query_weights.values.tolist() == [river, stone]
        assert document_ids[name] == sorted(expected_scores, key=expected_scores.get, reverse=True)
        assert rankings[name].scores == pytest.approx(sorted(expected_scores.values(), reverse=True), rel=1e-6)


def test_ranking_after_random_edits_equals_fresh_index(backend, collection, tmp_path, encoder, monkeypatch):
    monkeypatch.setattr("lexpand.storage.sqlite.merge_policy._SMALL_SEGMENT_SIZE", 2)
    monkeypatch.setattr("lexpand.storage.sqlite.merge_policy.MAX_SEGMENT_SIZE", 40)
    generator, documents_by_id = random.Random(backend), {}
    encode_text = cache(lambda text: encoder.encode_passages([text])[0])

    def encode_some_passages(store, count):
        vectors = {
            row_id: encode_text(text) for row_id, text in store.claim_passages(EncodingStage.SPLADE, count).items()
        }
        store.activate_model(encoder.query_encoder)
        store.write_vectors(encoder.query_encoder.model, vectors)

    for step in range(30):
        documents = generator.sample(generate_documents(200, seed=step, max_words=6), generator.choice([1, 3, 30]))
        collection.add(documents)
        documents_by_id |= {document["id"]: document for document in documents}
        deleted_ids = generator.sample(sorted(documents_by_id), generator.randint(0, len(documents_by_id) // 6))
        collection.delete(deleted_ids)
        for document_id in deleted_ids:
            del documents_by_id[document_id]
        encode_some_passages(collection.store, generator.randint(1, 15))
        assert set(get_document_ids(collection.search("heart river", 100))) <= documents_by_id.keys()

    with Collection.open(tmp_path / "fresh", start_worker=False) as fresh:
        fresh.add(documents_by_id.values())
        for store in (collection.store, fresh.store):
            while store.get_state().pending_count:
                encode_some_passages(store, 1000)
        for query in ("heart", "cardiac river stone", "the music"):
            for mode in ("bm25", "splade", "hybrid"):
                actual_hits = collection.search(query, 100, mode=mode).hits
                expected_hits = fresh.search(query, 100, mode=mode).hits
                if backend == "sqlite" or mode == "bm25":
                    assert actual_hits == expected_hits
                else:  # Qdrant sums in single precision, and breaks ties at the top-k boundary in its own way.
                    expected_scores = {hit.id: hit.score for hit in expected_hits[:20]}
                    assert {hit.id: hit.score for hit in actual_hits[:20]} == pytest.approx(expected_scores, rel=1e-6)
