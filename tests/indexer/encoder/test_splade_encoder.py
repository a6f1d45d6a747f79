import shutil

import numpy as np
import pytest
import torch
from sentence_transformers import SparseEncoder
from transformers import AutoTokenizer, BertConfig, BertForMaskedLM

from lexpand import Collection
from lexpand.model_info import DEFAULT_MODEL
from lexpand.sparse.vectors import WHOLE_PASSAGE_OFFSET
from lexpand_indexer.encoder.checkpoint import Checkpoint
from lexpand_indexer.encoder.presets import PRESETS, Preset
from lexpand_indexer.encoder.splade_encoder import SpladeEncoder
from tests.support.encoders import TEXTS, encode_dense, load_cpu_encoder
from tests.support.models import copy_model, encode_pending

# The hub's files name sentence-transformers modules that have since moved.
IGNORE_DEPRECATIONS = pytest.mark.filterwarnings("ignore::DeprecationWarning")


def assert_same_document_vectors(encoder, sparse_encoder):
    expected = sparse_encoder.encode_document(TEXTS, convert_to_sparse_tensor=False).numpy().copy()
    expected[:, list(encoder.query_encoder.model.special_tokens)] = 0
    assert np.count_nonzero(expected) > 100
    np.testing.assert_allclose(encode_dense(encoder), expected, atol=1e-4)


def test_default_model_gives_its_published_score(encoder):
    assert encoder.query_encoder.model.revision == PRESETS[DEFAULT_MODEL].revision
    assert encoder.score_published_pair() == pytest.approx(17.5307, rel=0.01)


def test_model_without_module_configs_matches_sparse_encoder(tmp_path, model_directory):
    for name in ("config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json"):
        (tmp_path / name).symlink_to(model_directory / name)
    encoder = load_cpu_encoder(tmp_path)
    assert_same_document_vectors(encoder, SparseEncoder(str(tmp_path), device="cpu"))
    assert encoder.query_encoder.query_weights is None


@IGNORE_DEPRECATIONS
@pytest.mark.parametrize("activation", [None, "log1p_relu"], ids=["unchanged", "log1p_relu"])
def test_default_model_matches_sparse_encoder(tmp_path, model_directory, activation):
    directory = copy_model(model_directory, tmp_path / "model", activation)
    encoder = load_cpu_encoder(directory)
    sparse_encoder = SparseEncoder(str(directory), device="cpu")
    assert encoder.query_encoder.model.activation == (activation or "relu")
    assert_same_document_vectors(encoder, sparse_encoder)

    query = "Which doctor saw the cardiac patient?"
    expected_scores = sparse_encoder.encode_document(TEXTS).to_dense() @ sparse_encoder.encode_query(query).to_dense()
    with Collection.open(tmp_path / "index", model=directory, start_worker=False) as collection:
        collection.add({"id": str(number), "text": text} for number, text in enumerate(TEXTS))
        encode_pending(collection, "float32")
        scores = [collection.explain(query, str(number)).splade.score for number in range(len(TEXTS))]
    assert scores == pytest.approx(expected_scores.tolist(), abs=1e-3)


@IGNORE_DEPRECATIONS
def test_model_saved_by_sparse_encoder_loads(tmp_path, model_directory, reference_encoder):
    SparseEncoder(str(model_directory), device="cpu").save(str(tmp_path))
    encoder = load_cpu_encoder(tmp_path)
    np.testing.assert_allclose(encode_dense(encoder), encode_dense(reference_encoder), atol=1e-5)
    assert np.array_equal(encoder.query_encoder.query_weights, reference_encoder.query_encoder.query_weights)


def test_preset_sets_activation_and_unit_query_weights(tmp_path, model_directory, reference_encoder):
    directory = copy_model(model_directory, tmp_path / "model")
    shutil.rmtree(directory / "query_0_SparseStaticEmbedding")
    (directory / "idf.json").unlink()
    preset = Preset("log1p_relu", has_unit_query_weights=True)
    encoder = SpladeEncoder(Checkpoint("name", "1", directory, preset), "cpu", "float32")
    np.testing.assert_allclose(encode_dense(encoder), np.log1p(encode_dense(reference_encoder)), atol=1e-6)
    assert encoder.query_encoder.encode_query("heart attack").weights.tolist() == [1, 1]


def test_encode_passages_reads_beyond_first_window(encoder):
    text = "1 2 3 " * 300 + "heart attack"
    (vector,) = encoder.encode_passages([text])
    (element,) = vector[vector["token"] == encoder.query_encoder.tokenizer.token_to_id("heart")]
    assert element["weight"] > 0
    assert element["source"] == text.index("heart")


def test_encode_passages_shrinks_batch_when_out_of_memory(model_name):
    encoder, texts = load_cpu_encoder(model_name), TEXTS[:1] * 20
    expected = encode_dense(encoder, texts)

    def exhaust_memory_on_large_batch(module, args, kwargs):
        if len(kwargs["input_ids"]) > 3:
            torch.empty(2**60, dtype=torch.uint8)

    encoder._model._backbone.register_forward_pre_hook(exhaust_memory_on_large_batch, with_kwargs=True)
    np.testing.assert_allclose(encode_dense(encoder, texts), expected, atol=1e-4)
    assert encoder.max_batch_tokens <= 12


def test_plain_masked_language_model_gets_top_k_activation(tmp_path, model_directory):
    torch.manual_seed(0)
    plain_model = BertForMaskedLM(BertConfig(hidden_size=32, num_hidden_layers=1, num_attention_heads=2)).eval()
    plain_model.save_pretrained(tmp_path)
    tokenizer = AutoTokenizer.from_pretrained(model_directory)
    tokenizer.save_pretrained(tmp_path)
    logits = plain_model(**tokenizer(TEXTS[1], return_tensors="pt")).logits[0].amax(0).detach()
    logits[tokenizer.all_special_ids] = -torch.inf
    expected = (logits - logits.topk(257).values[-1]).relu().log1p()
    (weights,) = encode_dense(load_cpu_encoder(tmp_path), TEXTS[1:2])
    assert np.count_nonzero(weights) == 256
    np.testing.assert_allclose(weights, expected, atol=1e-5)


def test_source_of_expansion_is_word(encoder):
    code = "def f(x):\n    return {k: v[0] for k, v in x.items() if v} or None"
    (vector, punctuation_vector) = encoder.encode_passages([code, "?!"])
    assert all(code[offset].isalnum() for offset in vector["source"][~vector["literal"]])
    assert set(punctuation_vector["source"][~punctuation_vector["literal"]]) == {WHOLE_PASSAGE_OFFSET}
