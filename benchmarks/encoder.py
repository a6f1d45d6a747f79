"""Encoding speed on the CPU, compared with sentence-transformers' SparseEncoder. Each runs in its own process."""

import os
from unittest import mock

from measuring import ResultRow, Timing, measure_ms, run_in_subprocess

from lexpand.chunking import build_indexed_text
from lexpand_indexer.encoder.checkpoint import locate_checkpoint
from lexpand_indexer.worker.settings import WorkerSettings

MODEL = "distilbert/distilbert-base-uncased"
DOCUMENT_COUNT = 96
# Limits torch to the instructions of a laptop without bfloat16.
AVX2_ENVIRONMENT = {"ONEDNN_MAX_CPU_ISA": "AVX2", "MKL_ENABLE_INSTRUCTIONS": "AVX2", "ATEN_CPU_CAPABILITY": "avx2"}


def benchmark_encoders(corpora):
    """SparseEncoder truncates a text at 512 tokens. Lexpand encodes all of it, and also finds each token's source."""
    texts = [build_indexed_text(document.title, document.text) for document in corpora.documents[:DOCUMENT_COUNT]]
    task = "Encoding an abstract, DistilBERT"
    rounds = [(run_in_subprocess(_time_lexpand, texts), run_in_subprocess(_time_peer, texts)) for _ in range(3)]
    median_result, median_peer_result = (sorted(results)[1] for results in zip(*rounds, strict=True))
    precision = run_in_subprocess(_get_default_precision).value
    yield _build_row(f"{task}, {precision}", median_result, "defaults", median_peer_result)
    results_by_batch_size = {size: run_in_subprocess(_time_peer, texts, precision, size) for size in (1, 2, 4)}
    batch_size = min(results_by_batch_size, key=lambda size: results_by_batch_size[size].value.median)
    yield _build_row(task, median_result, f"{precision}, batches of {batch_size}", results_by_batch_size[batch_size])
    if precision == "bfloat16":
        with mock.patch.dict(os.environ, AVX2_ENVIRONMENT):
            result, peer_result = run_in_subprocess(_time_lexpand, texts), run_in_subprocess(_time_peer, texts)
        yield _build_row(f"{task}, AVX2 only", result, "defaults", peer_result)


def _build_row(task, result, peer_settings, peer_result):
    baseline, note = f"SparseEncoder, {peer_settings}", f"{result.peak_mib:,} against {peer_result.peak_mib:,} MiB"
    return ResultRow(task, result.value, baseline, peer_result.value, note, is_plotted=peer_settings == "defaults")


def _time_per_text(encode, texts):
    encode(texts[:2])  # Warm-up.
    return Timing(measure_ms(encode, texts) / len(texts))


def _time_lexpand(texts):
    return _time_per_text(WorkerSettings(device="cpu").load_encoder(MODEL).encode_passages, texts)


def _time_peer(texts, precision="float32", batch_size=32):
    from sentence_transformers import SparseEncoder

    model_directory = locate_checkpoint(MODEL, None, include_code=False).directory
    model = SparseEncoder(str(model_directory), device="cpu", model_kwargs={"dtype": precision})
    return _time_per_text(lambda texts: model.encode(texts, batch_size=batch_size), texts)


def _get_default_precision():
    import torch

    from lexpand_indexer.encoder.devices import select_default_dtype

    return str(select_default_dtype(torch.device("cpu"))).removeprefix("torch.")
