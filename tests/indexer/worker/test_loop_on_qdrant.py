"""Several workers on one Qdrant, and a worker whose Qdrant fails."""

import math
import subprocess
import sys
from collections import Counter
from contextlib import ExitStack, nullcontext
from itertools import chain

import pytest

from lexpand_indexer.worker.loop import Worker
from lexpand_indexer.worker.settings import WorkerSettings
from lexpand_server.cli.main import main
from tests.support.backends import ON_QDRANT
from tests.support.corpus import NOTES, generate_documents
from tests.support.fake_qdrant import UPDATE_ROUTE
from tests.support.models import CachedModelSettings, copy_model, encode_pending
from tests.support.processes import wait_until

pytestmark = ON_QDRANT

# Runs `lexpand worker`, and logs the document ids that it encodes. It starts once all three workers have imported
# torch. Worker 0 kills itself during its third batch.
LOGGING_WORKER_SCRIPT = """
import os, pathlib, sys, time
from lexpand.storage.qdrant import leases
from lexpand_indexer.encoder.splade_encoder import SpladeEncoder
from lexpand_server.cli.main import main

index_location, log_file = sys.argv[1], pathlib.Path(sys.argv[2])
leases.LEASE_SECONDS = 5
tokenize_windows = SpladeEncoder.tokenize_windows
batch_count = 0

def log_and_tokenize(self, texts):
    global batch_count
    with log_file.open("a") as file:
        file.writelines(text.split()[0] + "\\n" for text in texts if text.startswith("doc"))
    batch_count += 1
    if log_file.stem == "0" and batch_count == 3:
        os.kill(os.getpid(), 9)
    return tokenize_windows(self, texts)

SpladeEncoder.tokenize_windows = log_and_tokenize
log_file.touch()
while len(list(log_file.parent.glob("*.log"))) < 3:
    time.sleep(0.05)
sys.exit(main(["worker", "--index", index_location]))
"""


@pytest.fixture
def no_outage_backoff(monkeypatch):
    monkeypatch.setattr("lexpand_indexer.worker.loop.OUTAGE_RETRY_SECONDS", 0)


@pytest.mark.tiny_model
def test_workers_share_queue_and_take_over_from_killed_worker(collection, index_location, root_directory):
    documents = [document | {"text": f"{document['id']} {document['text']}"} for document in generate_documents(1500)]
    collection.add(documents)
    log_files = [root_directory / f"{number}.log" for number in range(3)]
    with ExitStack() as stack:
        processes = [
            stack.enter_context(subprocess.Popen([sys.executable, "-c", LOGGING_WORKER_SCRIPT, index_location, file]))
            for file in log_files
        ]
    assert [process.returncode for process in processes] == [-9, 0, 0]
    assert collection.status().pending == 0
    ids_by_worker = [file.read_text("utf-8").split() for file in log_files]
    encode_counts = Counter(chain.from_iterable(ids_by_worker))
    print(f"encoded twice: {encode_counts.total() - len(documents)}; per worker: {list(map(len, ids_by_worker))}")
    assert all(ids_by_worker)
    assert len(encode_counts) == len(documents) < encode_counts.total() < 1.05 * len(documents)


def test_failed_worker_blocks_no_other_and_keeps_model_request(collection, model_directory, root_directory):
    collection.add(NOTES)
    encode_pending(collection)
    requested_model = copy_model(model_directory, root_directory / "other")
    collection.use_model(requested_model)

    misconfigured_worker = Worker(collection.index, WorkerSettings(precision="none"))
    misconfigured_worker.run(0)
    failure = misconfigured_worker.get_failure(collection.store)
    assert "LEXPAND_PRECISION" in failure
    assert failure in collection.status().notice

    with Worker(collection.index, WorkerSettings()).send_heartbeats():
        wait_until(lambda: collection.store.get_state().needs_worker, 10)
    encode_pending(collection)
    assert (collection.status().pending, collection.status().model) == (0, str(requested_model))
    assert collection.status().notice is None


def test_persistent_worker_resumes_after_outage(collection, qdrant_server, no_outage_backoff, monkeypatch):
    monkeypatch.setattr("lexpand.storage.qdrant.client._INITIAL_BACKOFF_SECONDS", 0.001)
    collection.add(NOTES)
    status_codes = iter([503] * 12)
    qdrant_server.select_fault = lambda route, body: next(status_codes, None)

    def interrupt_when_done(pending_count):
        if not pending_count:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Worker(collection.index, CachedModelSettings()).run(math.inf, interrupt_when_done)
    assert (collection.status().pending, list(status_codes)) == (0, [])


@pytest.mark.parametrize("allowed_update_count", [0, 2, 4])
def test_persistent_worker_resumes_after_quota_is_raised(
    collection, qdrant_server, index_location, no_outage_backoff, monkeypatch, allowed_update_count
):
    monkeypatch.setattr("lexpand_server.cli.commands.worker.WorkerSettings", CachedModelSettings)
    monkeypatch.setattr(Worker, "send_heartbeats", nullcontext)  # Heartbeats would shift the update count.
    monkeypatch.setattr("lexpand.storage.qdrant.leases.LEASE_SECONDS", -1)
    collection.add(NOTES)
    status_codes = iter([None] * allowed_update_count + [507] * 6)
    qdrant_server.select_fault = lambda route, body: next(status_codes, None) if route == UPDATE_ROUTE else None

    def interrupt_when_done(queue_bar, pending_count):
        if not pending_count and not collection.status().pending:
            raise KeyboardInterrupt

    monkeypatch.setattr("lexpand_server.render.progress_bars.QueueBar.show_pending", interrupt_when_done)
    assert main(["worker", "--watch", "--index", index_location]) == 130
    assert (collection.status().pending, list(status_codes)) == (0, [])
