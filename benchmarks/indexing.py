"""Indexing throughput: BM25 indexing, its growth with index size, and the worker loop without the model's cost."""

import math
import tempfile
from itertools import islice
from unittest import mock

from corpora import read_encoded_passages
from measuring import ResultRow, Timing, get_disk_usage_bytes, measure_ms, run_in_subprocess, time_interleaved

from lexpand import Collection
from lexpand.chunking import build_indexed_text
from lexpand_indexer.worker.loop import Worker
from lexpand_indexer.worker.settings import WorkerSettings

BASELINE_SIZE = 100_000
WORKER_PASSAGE_COUNT = 50_000
# Enough that no text repeats within one batch of the tokenizer.
WORKER_DISTINCT_TEXT_COUNT = 2000
GPU_BATCH_TOKENS = 32_768


def benchmark_records(corpora):
    documents = [document.model_dump() for document in corpora.documents]
    timings = run_in_subprocess(_time_indexing, documents, corpora.work_directory).value
    task = f"{len(documents):,} records to searchable by BM25"
    yield ResultRow(task, timings["lexpand"], "bm25s, which stores no text", timings["bm25s"])


def benchmark_growth(corpora):
    """Compare the write times that were recorded when the largest index and the baseline index were built."""
    size = [BASELINE_SIZE, *corpora.sizes][-1]
    report, baseline_report = corpora.read_build_report(size), corpora.read_build_report(BASELINE_SIZE)
    memory_note = f"{report['peak_mib']} against {baseline_report['peak_mib']} MiB"
    size_note = f"{get_disk_usage_bytes(corpora.get_index(size)) / size:,.0f} bytes per passage"
    for key, task, note in (
        ("document_ms", "Storing a passage", memory_note),
        ("vector_ms", "Storing its vector", size_note),
    ):
        timing, baseline_timing = Timing(report[key] / size), Timing(baseline_report[key] / BASELINE_SIZE)
        yield ResultRow(f"{task}, {size:,} passages", timing, f"{BASELINE_SIZE:,} passages", baseline_timing, note)


def benchmark_worker(corpora):
    total_ms = run_in_subprocess(_time_worker, corpora.get_index(), corpora.model, corpora.work_directory).value
    note = f"{1000 * WORKER_PASSAGE_COUNT / total_ms:,.0f} passages/s"
    yield ResultRow(
        "The worker loop with cached logits, per passage", Timing(total_ms / WORKER_PASSAGE_COUNT), note=note
    )


def _time_indexing(documents, work_directory):
    from engines import build_bm25s_index

    def index_with_lexpand(_):
        with (
            tempfile.TemporaryDirectory(dir=work_directory) as index,
            Collection.open(index, start_worker=False) as collection,
        ):
            collection.add(documents)

    def index_with_bm25s(_):
        with tempfile.TemporaryDirectory(dir=work_directory) as output_directory:
            texts = [build_indexed_text(document["title"], document["text"]) for document in documents]
            build_bm25s_index(texts).save(output_directory, show_progress=False)

    return time_interleaved({"lexpand": index_with_lexpand, "bm25s": index_with_bm25s}, range(5), block_size=1)


def _time_worker(dataset_index, model_name, work_directory):
    """Time the real loop and encoder, with the neural network replaced by a lookup of its precomputed output."""
    encoder = WorkerSettings(device="cpu").load_encoder(model_name)
    with Collection.open(dataset_index, start_worker=False) as source:
        passages = islice(read_encoded_passages(source), WORKER_DISTINCT_TEXT_COUNT)
        texts = [encoded.stored_passage.passage.text for encoded in passages]
    model = encoder._model
    cached_logits = {
        window.token_ids.tobytes(): model.compute_pooled_logits([window.token_ids], encoder.is_word_token, None)[0]
        for window in encoder.tokenize_windows(texts)
    }
    model.compute_pooled_logits = lambda batch, **_: [cached_logits[token_ids.tobytes()] for token_ids in batch]
    encoder.max_batch_tokens = GPU_BATCH_TOKENS
    with (
        tempfile.TemporaryDirectory(dir=work_directory) as index,
        Collection.open(index, model=model_name, dense_model="none", start_worker=False) as collection,
        mock.patch("lexpand_indexer.worker.scheduling._MIN_BACKLOG", math.inf),  # As on a GPU.
        mock.patch("lexpand_indexer.worker.tasks.find_reusable_vectors", return_value={}),
        mock.patch.object(WorkerSettings, "load_encoder", return_value=encoder),
    ):
        collection.add(
            {"id": str(number), "text": texts[number % len(texts)]} for number in range(WORKER_PASSAGE_COUNT)
        )
        total_ms = measure_ms(Worker(collection.index, WorkerSettings()).run, 0)
        assert not collection.status().pending, collection.status()
    return total_ms
