"""The indexes for speed benchmarks: one of a BEIR dataset, and larger synthetic ones. They are cached on disk."""

import json
import random
from functools import cached_property
from itertools import batched, cycle, islice

import numpy as np
from measuring import measure_ms, run_in_subprocess

from lexpand import Collection
from lexpand.storage.records import EncodingStage
from lexpand.transfer.exporting import get_export_encoder, iter_encoded_passages
from lexpand_indexer.ingest.records import read_records
from lexpand_indexer.worker.loop import Worker
from lexpand_indexer.worker.settings import WorkerSettings
from lexpand_server.evaluation.dataset import read_judged_queries

_BUILD_REPORT_NAME = "built.json"
_KEEP_PROBABILITY = 0.8


class Corpora:
    """A `size` is a number of synthetic passages, or None for the dataset itself."""

    def __init__(self, options):
        self.dataset_directory = options.dataset_directory
        self.model = options.model
        self.work_directory = options.work
        self.sizes = options.sizes
        self.peer_commands = {"semble": options.semble, "mcp-server-qdrant": options.mcp_server_qdrant}

    @cached_property
    def documents(self):
        return read_records(self.dataset_directory / "corpus.jsonl")

    @cached_property
    def queries(self):
        return [query.text for query in read_judged_queries(self.dataset_directory, "test")]

    def get_index(self, size=None):
        """Return the directory of an index, after building it if necessary."""
        index = self.work_directory / f"lexpand-{size or 'dataset'}"
        if not (index / _BUILD_REPORT_NAME).exists():
            report = {}
            if size:
                durations, peak_mib = run_in_subprocess(_build_synthetic_index, self.get_index(), index, size)
                report = durations | {"peak_mib": peak_mib}
            else:
                with Collection.open(index, model=self.model, dense_model="none", start_worker=False) as collection:
                    collection.add(self.documents)
                    Worker(collection.index, WorkerSettings()).run(0)
            (index / _BUILD_REPORT_NAME).write_text(json.dumps(report))
        return index

    def read_build_report(self, size):
        return json.loads((self.get_index(size) / _BUILD_REPORT_NAME).read_text())

    def open_collection(self, size=None):
        return Collection.open(self.get_index(size), start_worker=False)

    def describe_size(self, size):
        with self.open_collection(size) as collection:
            return f"{collection.status().passages:,} passages"


def read_encoded_passages(collection):
    return iter_encoded_passages(collection.store, get_export_encoder(collection).model)


def _build_synthetic_index(dataset_index, index, size):
    """Repeat the dataset's passages, each without a random fifth of its words and tokens, and with one unique word.

    Return the milliseconds spent on writing documents and on writing vectors, excluding their generation.
    """
    with Collection.open(dataset_index, start_worker=False) as source:
        query_encoder = get_export_encoder(source)
        originals = [
            (stored_passage.title, np.array(stored_passage.passage.text.split(), object), vector)
            for stored_passage, vector, _ in read_encoded_passages(source)
        ]
    random.Random(0).shuffle(originals)
    generator, durations = np.random.default_rng(0), {"document_ms": 0.0, "vector_ms": 0.0}
    with Collection.open(index, model=query_encoder.model.name, dense_model="none", start_worker=False) as collection:
        collection.store.activate_model(query_encoder)
        for batch in batched(enumerate(islice(cycle(originals), size)), 10_000, strict=False):
            documents, vectors_by_word = [], {}
            for number, (title, words, original_vector) in batch:
                unique_word = f"n{number:x}"
                text = " ".join([*words[generator.random(len(words)) < _KEEP_PROBABILITY], unique_word])
                document_id = f"part{number // 1000}/{number}.{'md' if number % 2 else 'txt'}"
                documents.append({"id": document_id, "title": title, "text": text, "metadata": {"team": number % 100}})
                vector = original_vector[generator.random(len(original_vector)) < _KEEP_PROBABILITY]
                vector["weight"] *= generator.uniform(0.7, 1.3, len(vector))
                vectors_by_word[unique_word] = vector
            durations["document_ms"] += measure_ms(collection.add, documents)
            durations["vector_ms"] += measure_ms(_write_vectors, collection.store, query_encoder.model, vectors_by_word)
    return durations


def _write_vectors(store, model, vectors_by_last_word):
    while texts := store.claim_passages(EncodingStage.SPLADE, 2048):
        vectors = {row_id: vectors_by_last_word[text.rsplit(None, 1)[-1]] for row_id, text in texts.items()}
        store.write_vectors(model, vectors)
