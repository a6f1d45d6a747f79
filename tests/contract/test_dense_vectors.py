"""Dense vectors and the token table, on every backend. The vectors are random, so no model runs."""

import time

import numpy as np
import pytest
from tokenizers import Tokenizer, models

from lexpand.dense.token_table import TokenTableInfo, create_table_version, pack_pages
from lexpand.dense.vectors import quantize_vectors
from lexpand.model_info import DenseModelInfo
from lexpand.query.filters import parse_filter
from lexpand.storage.records import DenseQuery, EncodingStage
from lexpand.subwords import SubwordTokenizer
from tests.support.backends import ON_EVERY_BACKEND

DIMENSION = 64


def activate_model(collection, revision="1", dimension=DIMENSION):
    model = DenseModelInfo(
        name=f"a/{revision}", revision=revision, dimension=dimension, special_tokens=set(), scripts={"LATIN"}
    )
    collection.use_dense_model(model.name)
    collection.store.activate_model(SubwordTokenizer(model, Tokenizer(models.WordLevel({"a": 0}, "a")).to_str()))
    return model


def add_vectors(collection, model, vectors, first_number=0):
    """Add a document for each vector, whose id and text are its number."""
    ids = [str(number) for number in range(first_number, first_number + len(vectors))]
    collection.add({"id": text, "text": text, "metadata": {"third": int(text) % 3}} for text in ids)
    with collection.store.open_snapshot() as snapshot:
        row_ids = snapshot.get_row_ids(ids)
    vectors_by_id = dict(zip(ids, vectors, strict=True))
    collection.store.write_vectors(model, dict(zip(row_ids, map(vectors_by_id.get, sorted(ids)), strict=True)))


def write_table(collection, model, rows, info=None):
    time.sleep(0.002)  # Versions are in milliseconds.
    info = info or TokenTableInfo(
        deletion_revision=collection.store.get_state().deletion_revision,
        version=create_table_version(),
        passage_count=1,
        pending_count=0,
        similarity_range=(0, 1),
    )
    collection.store.write_token_table(model, info, pack_pages(rows))


def search_numbers(collection, vector, top_k, where=None):
    with collection.store.open_snapshot() as snapshot:
        query = DenseQuery(vector / np.linalg.norm(vector))
        (ranking,) = snapshot.search({"dense": query}, top_k, parse_filter(None, where)).values()
        numbers = [int(stored.document_id) for stored in snapshot.get_passages(ranking.row_ids)]
    return dict(zip(numbers, ranking.scores, strict=True))


def compute_expected_scores(vectors, query, numbers, top_k):
    cosines = {
        number: vectors[number] @ query / np.linalg.norm(vectors[number]) / np.linalg.norm(query) for number in numbers
    }
    return dict(sorted(cosines.items(), key=lambda item: -item[1])[:top_k])


@ON_EVERY_BACKEND
def test_ranking_equals_brute_force_after_writes_and_deletions(collection):
    generator, model = np.random.default_rng(0), activate_model(collection)
    vectors = quantize_vectors(generator.normal(size=(300, DIMENSION)))
    for start, end in ((0, 270), (270, 300)):
        add_vectors(collection, model, vectors[start:end], start)
    collection.delete(str(number) for number in range(0, 300, 7))
    live_numbers = [number for number in range(300) if number % 7]
    for query in generator.normal(size=(5, DIMENSION)):
        for where, numbers in ((None, live_numbers), ({"third": 1}, [n for n in live_numbers if n % 3 == 1])):
            actual, expected = (
                search_numbers(collection, query, 10, where),
                compute_expected_scores(vectors, query, numbers, 10),
            )
            assert list(actual) == list(expected)
            assert actual == pytest.approx(expected, abs=1e-12)


def test_approximate_index_respects_filters_and_deletions(collection, monkeypatch):
    monkeypatch.setattr("lexpand.storage.sqlite.dense_scorer._MAX_EXACT_PASSAGES", 0)
    generator, model = np.random.default_rng(0), activate_model(collection)
    centers = generator.normal(size=(40, DIMENSION))
    vectors = quantize_vectors(centers.repeat(75, 0) + generator.normal(size=(3000, DIMENSION)))
    add_vectors(collection, model, vectors)
    for where, deleted_numbers in ((None, []), (None, range(0, 3000, 7)), ({"third": 1}, range(0, 3000, 7))):
        collection.delete(map(str, deleted_numbers))
        numbers = {number for number in range(3000) if not where or number % 3 == 1}.difference(deleted_numbers)
        for query in centers[:5]:
            assert search_numbers(collection, query, 10, where) == pytest.approx(
                compute_expected_scores(vectors, query, numbers, 10)
            )


@ON_EVERY_BACKEND
def test_model_switch_requeues_passages_and_drops_table(collection):
    old_model = activate_model(collection)
    add_vectors(collection, old_model, np.ones((3, DIMENSION), np.int8))
    write_table(collection, old_model, np.ones((1, DIMENSION), np.float32))
    assert collection.status().pending_by_retriever["dense"] == 0
    new_model = activate_model(collection, "2", dimension=8)
    write_table(collection, old_model, np.ones((1, DIMENSION), np.float32))
    assert collection.store.get_state().token_table is None
    row_ids = collection.store.claim_passages(EncodingStage.DENSE, 10)
    collection.store.write_vectors(old_model, dict.fromkeys(row_ids, np.ones(DIMENSION, np.int8)))
    assert (len(row_ids), collection.store.get_state().dense.encoded_count) == (3, 0)
    collection.store.write_vectors(new_model, dict.fromkeys(row_ids, np.ones(8, np.int8)))
    assert search_numbers(collection, np.ones(8), 10).keys() == {0, 1, 2}


@ON_EVERY_BACKEND
def test_token_rows_come_from_newest_table(collection):
    model, token_ids = activate_model(collection), [99, 0, 31, 32, 99]
    for rows in np.random.default_rng(0).normal(size=(2, 100, DIMENSION)).astype(np.float32):
        write_table(collection, model, rows)
        with collection.store.open_snapshot() as snapshot:
            assert snapshot.get_token_rows(token_ids) == pytest.approx(rows[token_ids], abs=0.02)


@ON_EVERY_BACKEND
def test_compact_removes_table_that_was_fitted_to_deleted_text(collection):
    model, rows = activate_model(collection), np.ones((1, DIMENSION), np.float32)
    add_vectors(collection, model, np.ones((2, DIMENSION), np.int8))
    write_table(collection, model, rows)
    info_before_deletion = collection.store.get_state().token_table
    collection.delete("0")
    collection.compact()
    write_table(collection, model, rows, info_before_deletion)
    state = collection.store.get_state()
    assert (state.token_table, state.dense.encoded_count, state.needs_worker) == (None, 1, True)
    write_table(collection, model, rows)
    assert collection.store.get_state().token_table
