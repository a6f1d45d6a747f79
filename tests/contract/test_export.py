"""Exports from every backend, for a model with query weights and for one without."""

import json

import pytest

from lexpand import export
from tests.support.backends import ON_EVERY_BACKEND
from tests.support.corpus import NOTES

QUERY = "the cardiac doctor?"
QUERY_TOKENS = ("the", "cardiac", "doctor", "?")


def read_export(collection, export_format):
    return [json.loads(line) for line in export(collection, export_format)]


def compute_score(query_weights, document_weights):
    return sum(query_weights.get(token, 0) * document_weights.get(token, 0) for token in QUERY_TOKENS)


@ON_EVERY_BACKEND
@pytest.mark.parametrize("fixture_name", ["notes", "idf_notes"])
def test_exported_weights_reproduce_splade_scores(fixture_name, backend, request):
    collection = request.getfixturevalue(fixture_name)
    (query_weights,) = read_export(collection, "query-weights")
    anserini_records = read_export(collection, "anserini")
    bulk_lines = read_export(collection, "opensearch")
    bulk_actions, bulk_sources = bulk_lines[::2], bulk_lines[1::2]

    assert [action["index"]["_id"] for action in bulk_actions] == [record["id"] for record in anserini_records]
    assert {source["document"]: source["metadata"] for source in bulk_sources} == {
        note["id"]: note.get("metadata", {}) for note in NOTES
    }
    for record in anserini_records:
        assert all(type(weight) is int and weight > 0 for weight in record["vector"].values())
    for source in bulk_sources:
        assert all("." not in token and weight > 0 for token, weight in source["expansions"].items())

    expected_scores = {hit.id: hit.score for hit in collection.search(QUERY, 100, mode="splade").hits}
    assert expected_scores.keys() >= {"health/heart##1", "health/visit##1"}
    opensearch_scores = {
        source["id"]: compute_score(query_weights, source["expansions"])
        for source in bulk_sources
        if source["id"] in expected_scores
    }
    anserini_scores = {
        record["id"]: compute_score(query_weights, record["vector"]) / 100
        for record in anserini_records
        if record["id"] in expected_scores
    }
    assert opensearch_scores == pytest.approx(expected_scores, abs=1e-3)
    assert anserini_scores == pytest.approx(expected_scores, abs=0.06)
