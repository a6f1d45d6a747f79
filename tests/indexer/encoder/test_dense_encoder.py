import json

import numpy as np
import pytest
from sentence_transformers import SentenceTransformer

from lexpand import ModelError
from lexpand.dense.vectors import normalize_vectors
from lexpand.model_info import DEFAULT_DENSE_MODEL, DEFAULT_MODEL
from lexpand_indexer.encoder.checkpoint import locate_checkpoint
from lexpand_indexer.encoder.query_spans import sample_spans
from lexpand_indexer.encoder.table_fitting import fit_token_table
from lexpand_indexer.worker.settings import WorkerSettings
from tests.support.corpus import NOTES
from tests.support.encoders import TEXTS
from tests.support.models import copy_model


def get_model_directory():
    return locate_checkpoint(DEFAULT_DENSE_MODEL, None, include_code=False).directory


@pytest.mark.parametrize("prompt", ["", "passage: "])
def test_vectors_equal_those_of_sentence_transformers(prompt, tmp_path):
    directory = copy_model(get_model_directory(), tmp_path / "model")
    (directory / "config_sentence_transformers.json").write_text(json.dumps({"prompts": {"document": prompt}}))
    encoder = WorkerSettings(device="cpu", precision="float32").load_dense_encoder(str(directory))
    expected = SentenceTransformer(str(directory), device="cpu").encode_document(TEXTS[:3])
    actual = normalize_vectors(np.array(encoder.encode_passages(TEXTS[:3])))
    assert np.vecdot(actual, expected).min() > 0.9998


def test_end_of_long_passage_counts(dense_encoder):
    start = "The committee discussed the budget for the coming year. " * 27
    texts = [start, start + "Whales migrate across the ocean to breed. " * 20, "whale migration", ""]
    without_end, with_end, query, empty = normalize_vectors(np.array(dense_encoder.encode_passages(texts)))
    assert with_end @ query > without_end @ query + 0.2
    assert not empty.any()


def test_splade_model_is_rejected_as_dense_model():
    with pytest.raises(ModelError, match="needs Transformer and Pooling"):
        WorkerSettings().load_dense_encoder(DEFAULT_MODEL)


def test_fitting_brings_table_closer_to_model(dense_encoder):
    texts = [note["text"] for note in NOTES]
    queries = ["restore the previous release", "who examined the patient", "bake the dough", "the parked automobile"]
    token_sequences = [
        dense_encoder.query_encoder.tokenizer.encode(query, add_special_tokens=False).ids for query in queries
    ]
    expected = dense_encoder.embed_queries(token_sequences)

    def compute_mean_cosine(rows):
        return np.vecdot(normalize_vectors(np.array([rows[ids].sum(0) for ids in token_sequences])), expected).mean()

    unfitted, fitted = (compute_mean_cosine(fit_token_table(dense_encoder, sample)) for sample in ([], texts))
    assert fitted > max(unfitted + 0.05, 0.8)


def test_spans_are_short_in_script_without_spaces():
    spans = sample_spans(["数据库连接在高峰时段经常超时" * 30], 50)
    assert all(2 <= len(span) <= 28 for span in spans)
