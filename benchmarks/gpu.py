"""Compare the CUDA encoders' vectors with the CPU's, and their throughput with that of sentence-transformers.

python benchmarks/gpu.py CORPUS.jsonl [--model NAME|DIR] [--dense-model NAME|DIR]
"""

import argparse
import json
import statistics
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import torch
from sentence_transformers import SentenceTransformer, SparseEncoder

from lexpand import Collection
from lexpand.chunking import build_indexed_text
from lexpand.dense.vectors import normalize_vectors
from lexpand.model_info import DEFAULT_DENSE_MODEL, DEFAULT_MODEL
from lexpand_indexer.encoder.checkpoint import locate_checkpoint
from lexpand_indexer.encoder.table_fitting import fit_token_table
from lexpand_indexer.worker.loop import Worker
from lexpand_indexer.worker.settings import WorkerSettings

COMPARED_TEXT_COUNT = 64
WARM_UP_TEXT_COUNT = 500
ROUND_COUNT = 3
BASELINE_BATCH_SIZES = (32, 64, 128)
CPU_SETTINGS = WorkerSettings(device="cpu", precision="float32")
CUDA_SETTINGS = WorkerSettings(device="cuda")


def compare_with_cpu(model_name, texts):
    """Print how far the default CUDA precision is from float32 on the CPU, in weights and in source offsets."""
    expected = CPU_SETTINGS.load_encoder(model_name).encode_passages(texts)
    actual = CUDA_SETTINGS.load_encoder(model_name).encode_passages(texts)
    errors, cosines, source_matches = [], [], []
    for vector_pair in zip(expected, actual, strict=True):
        weights = np.zeros((2, max(vector["token"].max() for vector in vector_pair) + 1))
        sources = np.full(weights.shape, -1)
        for row, vector in enumerate(vector_pair):
            weights[row, vector["token"]] = vector["weight"]
            sources[row, vector["token"]] = vector["source"]
        errors.append(np.abs(weights[0] - weights[1]).max())
        cosines.append(weights[0] @ weights[1] / np.linalg.norm(weights, axis=1).prod())
        source_matches.extend((sources[0] == sources[1])[weights.all(0)])
    print(
        f"CUDA against the CPU, {len(texts)} texts of {len(source_matches) / len(texts):.0f} terms: "
        f"largest weight error {max(errors):.4f}, lowest cosine {min(cosines):.6f}, "
        f"same source for {np.mean(source_matches):.2%} of terms"
    )


def compare_dense_with_cpu(model_name, texts):
    """Print the lowest cosine between the two devices' passage vectors, and between their token tables' rows."""
    encoders = [settings.load_dense_encoder(model_name) for settings in (CUDA_SETTINGS, CPU_SETTINGS)]
    vectors = [normalize_vectors(np.array(encoder.encode_passages(texts))) for encoder in encoders]
    tables = [normalize_vectors(fit_token_table(encoder, texts)) for encoder in encoders]
    row_cosines = np.vecdot(*tables)[tables[0].any(1)]
    print(
        f"Dense, CUDA against the CPU: lowest cosine {np.vecdot(*vectors).min():.6f} for passages, "
        f"{row_cosines.min():.6f} for table rows"
    )


def measure_seconds(function):
    start_time = time.perf_counter()
    function()
    torch.cuda.synchronize()
    return time.perf_counter() - start_time


def time_encoding(encode, texts):
    """Return the median seconds of `encode(texts)`, after a warm-up."""
    encode(texts[:WARM_UP_TEXT_COUNT])
    return statistics.median(measure_seconds(lambda: encode(texts)) for _ in range(ROUND_COUNT))


def time_worker(model_name, texts):
    """Return the median seconds to read `texts` from a collection, encode them and store their vectors."""
    with (
        tempfile.TemporaryDirectory() as index_directory,
        Collection.open(index_directory, model=model_name, dense_model="none", start_worker=False) as collection,
    ):
        worker = Worker(collection.index, CUDA_SETTINGS)
        round_seconds = []
        for round_number in range(1 + ROUND_COUNT):  # The first round loads the model.
            # A prefix keeps the store from reusing an earlier round's vectors.
            collection.add(
                {"id": f"{round_number} {index}", "text": f"{round_number} {text}"} for index, text in enumerate(texts)
            )
            round_seconds.append(measure_seconds(lambda: worker.run(0)))
        assert not collection.status().pending, collection.status()
    return statistics.median(round_seconds[1:])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--dense-model", default=DEFAULT_DENSE_MODEL)
    options = parser.parse_args()
    with options.corpus.open(encoding="utf-8") as lines:
        texts = [build_indexed_text(record["title"], record["text"]) for record in map(json.loads, lines)]

    def print_throughput(label, seconds):
        print(f"{label}: {len(texts) / seconds:,.0f} texts/s, {torch.cuda.max_memory_allocated() >> 20:,} MiB")
        torch.cuda.reset_peak_memory_stats()

    print(torch.cuda.get_device_name(), "with torch", torch.__version__)
    compare_with_cpu(options.model, texts[:COMPARED_TEXT_COUNT])
    encoding_seconds = time_encoding(CUDA_SETTINGS.load_encoder(options.model).encode_passages, texts)
    print_throughput("Lexpand, encoding", encoding_seconds)
    print_throughput("Lexpand, store to store", time_worker(options.model, texts))
    directory = locate_checkpoint(options.model, None, include_code=False).directory
    sparse_encoder = SparseEncoder(str(directory), device="cuda", model_kwargs={"dtype": "float16"})
    for batch_size in BASELINE_BATCH_SIZES:
        seconds = time_encoding(partial(sparse_encoder.encode_document, batch_size=batch_size), texts)
        print_throughput(f"SparseEncoder, float16, batch_size={batch_size}", seconds)

    compare_dense_with_cpu(options.dense_model, texts[:COMPARED_TEXT_COUNT])
    dense_encoder = CUDA_SETTINGS.load_dense_encoder(options.dense_model)
    print(f"Lexpand, token table: {measure_seconds(lambda: fit_token_table(dense_encoder, texts)):.1f} s")
    print_throughput("Lexpand, dense encoding", time_encoding(dense_encoder.encode_passages, texts))
    directory = locate_checkpoint(options.dense_model, None, include_code=False).directory
    transformer = SentenceTransformer(str(directory), device="cuda", model_kwargs={"dtype": "float16"})
    for batch_size in BASELINE_BATCH_SIZES:
        seconds = time_encoding(partial(transformer.encode, batch_size=batch_size), texts)
        print_throughput(f"SentenceTransformer, which truncates, float16, batch_size={batch_size}", seconds)


if __name__ == "__main__":
    main()
