import numpy as np
import pytest
import torch
from transformers import AutoModelForMaskedLM, AutoTokenizer, BertConfig, BertForMaskedLM

from lexpand.errors import ModelError
from lexpand.model_info import DEFAULT_MODEL
from lexpand.sparse.vectors import WHOLE_PASSAGE_OFFSET
from tests.support.corpus import generate_documents
from tests.support.encoders import TEXTS, encode_dense, load_cpu_encoder

HAS_GPU = torch.cuda.is_available() or torch.backends.mps.is_available()


def test_bfloat16_vectors_are_close_to_float32(reference_encoder):
    expected = encode_dense(reference_encoder, TEXTS[:3])
    actual = encode_dense(load_cpu_encoder(DEFAULT_MODEL, "bfloat16"), TEXTS[:3])
    cosines = (expected * actual).sum(1) / np.linalg.norm(expected, axis=1) / np.linalg.norm(actual, axis=1)
    assert cosines.min() > 0.999


@pytest.mark.skipif(not HAS_GPU, reason="needs a GPU")
def test_gpu_vectors_are_close_to_cpu(encoder, reference_encoder):
    np.testing.assert_allclose(encode_dense(encoder), encode_dense(reference_encoder), atol=0.05)


def test_approximate_first_pass_loses_no_token(reference_encoder, monkeypatch):
    texts = [document["text"] for document in generate_documents(8, max_words=300)]
    texts += ["def f(x):\n    return {x: [1e-9] * 3}\n" * 9, "Сердечный приступ 心脏病 🙂", "a"]
    actual = encode_dense(reference_encoder, texts)
    monkeypatch.setattr(reference_encoder._model, "_margin", 1000)  # Every token becomes a candidate.
    np.testing.assert_allclose(actual, encode_dense(reference_encoder, texts), atol=1e-5)


def test_source_is_offset_of_word_with_maximum_logit(model_directory, reference_encoder):
    tokenizer = AutoTokenizer.from_pretrained(model_directory)
    inputs = tokenizer(TEXTS[1], return_tensors="pt", return_offsets_mapping=True)
    offsets = [WHOLE_PASSAGE_OFFSET, *inputs["offset_mapping"][0, 1:-1, 0].tolist(), WHOLE_PASSAGE_OFFSET]
    logits = AutoModelForMaskedLM.from_pretrained(model_directory)(inputs["input_ids"]).logits[0].detach()
    logits[[not TEXTS[1][offset : offset + 1].isalnum() for offset in offsets]] = -1000
    max_positions = logits.argmax(0)
    vector = reference_encoder.encode_passages(TEXTS)[1]
    weighted = vector[vector["weight"] > 0]
    assert weighted["source"].tolist() == [offsets[max_positions[token]] for token in weighted["token"].tolist()]
    assert set(vector["token"][vector["literal"]].tolist()) == set(inputs["input_ids"][0, 1:-1].tolist())


def test_padding_is_never_source(reference_encoder, monkeypatch):
    expected = [vector["source"].tolist() for vector in reference_encoder.encode_passages(TEXTS)]
    compute_hidden_states = reference_encoder._model._compute_hidden_states

    def compute_with_larger_padding(padded_ids, is_token):
        """Simulate a matrix product that rounds equal columns differently."""
        states = compute_hidden_states(padded_ids, is_token)
        states[~is_token] *= 1 + 1e-6
        return states

    monkeypatch.setattr(reference_encoder._model, "_compute_hidden_states", compute_with_larger_padding)
    assert [vector["source"].tolist() for vector in reference_encoder.encode_passages(TEXTS)] == expected


def test_model_without_output_layer_is_rejected(tmp_path, model_directory):
    config = BertConfig(hidden_size=32, num_hidden_layers=1, num_attention_heads=2)
    BertForMaskedLM(config).bert.save_pretrained(tmp_path)
    AutoTokenizer.from_pretrained(model_directory).save_pretrained(tmp_path)
    with pytest.raises(ModelError, match="lacks the weights"):
        load_cpu_encoder(tmp_path)
