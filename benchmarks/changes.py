"""Library search latency with filters, after edits and during encoding, relative to an idle copy of the index."""

import random
import shutil
import tempfile
from functools import partial
from itertools import count
from pathlib import Path

from measuring import ResultRow, Timing, measure_ms, summarize_samples, time_interleaved

from lexpand import Collection
from lexpand.storage.records import EncodingStage

EDIT_COUNT = 10_000
DATASET_FILTERS = {"narrow": {"path": "12"}, "broad": {"path": "[1-5]*"}}
SYNTHETIC_FILTERS = {"narrow": {"path": "part7/"}, "broad": {"path": "*.md"}, "metadata": {"where": {"team": 7}}}


class RandomEditor:
    def __init__(self, collection):
        self._collection = collection
        self._generator = random.Random(0)
        self._edit_numbers = count()
        with collection.store.open_snapshot() as snapshot:
            self._model = snapshot.state.splade.active_model
            self._document_ids = [document_id for document_id, _ in snapshot.iter_passage_counts()]

    def edit_document(self):
        """Change the text of a random document, and write its previous vector in place of the worker."""
        store, document_id = self._collection.store, self._generator.choice(self._document_ids)
        with store.open_snapshot() as snapshot:
            stored_passage, *_ = snapshot.get_passages(snapshot.get_row_ids([document_id]))
        self._collection.add(
            [{"id": document_id, "text": f"{stored_passage.passage.text[:1900]} e{next(self._edit_numbers)}"}]
        )
        store.write_vectors(
            self._model, dict.fromkeys(store.claim_passages(EncodingStage.SPLADE, 10), stored_passage.vector)
        )


def benchmark_changes(corpora):
    for size in [None, *corpora.sizes[:1]]:
        with tempfile.TemporaryDirectory(dir=corpora.work_directory) as temporary_directory:
            index_copy = shutil.copytree(corpora.get_index(size), Path(temporary_directory, "index"))
            with corpora.open_collection(size) as idle, Collection.open(index_copy, start_worker=False) as collection:
                yield from _measure_filters_and_edits(corpora, size, idle, collection)
                yield _measure_during_encoding(corpora, size, collection)


def _measure_filters_and_edits(corpora, size, idle, collection):
    queries, size_label, editor = corpora.queries, corpora.describe_size(size), RandomEditor(collection)
    filters = SYNTHETIC_FILTERS if size else DATASET_FILTERS

    def compare_with_idle(task, search, note):
        timings = time_interleaved({"idle": idle.search, "task": search}, queries)
        return ResultRow(f"{task}, {size_label}", timings["task"], "Idle", timings["idle"], note)

    def measure_after_edits(task, **filter_arguments):
        samples = []
        for query in queries[:100]:
            editor.edit_document()
            samples.append(measure_ms(collection.search, query, **filter_arguments))
        idle_samples = [measure_ms(idle.search, query) for query in queries[:100]]
        return ResultRow(f"{task}, {size_label}", summarize_samples(samples), "Idle", summarize_samples(idle_samples))

    for query in queries:  # Warm-up.
        idle.search(query)
        collection.search(query)
    for name, filter_arguments in filters.items():
        search = partial(collection.search, **filter_arguments)
        first_use = Timing(measure_ms(search, queries[0]))
        yield compare_with_idle(f"A {name} filter", search, f"Its first use takes {first_use}")
    yield measure_after_edits("Right after an edit")
    yield measure_after_edits("The same with the broad filter", **filters["broad"])
    edit_timing = summarize_samples([measure_ms(editor.edit_document) for _ in range(EDIT_COUNT)])
    note = f"An edit with its vector takes {edit_timing}"
    yield compare_with_idle(f"After {EDIT_COUNT:,} edits", collection.search, note)


def _measure_during_encoding(corpora, size, collection):
    idle_timing = summarize_samples([measure_ms(collection.search, query) for query in corpora.queries])
    with Collection.open(collection.index.location) as writer:
        writer.add(
            {"id": f"new {document.id}", "text": f"New: {document.text}"} for document in corpora.documents[:3000]
        )
        initial_pending_count = writer.status().pending
        while writer.status().pending == initial_pending_count:
            writer.wait(0.2)
        timing = summarize_samples([measure_ms(collection.search, query) for query in corpora.queries * 3])
        assert writer.status().pending, "the worker finished before the measurement did"
    return ResultRow(f"While the worker runs, {corpora.describe_size(size)}", timing, "Idle", idle_timing)
