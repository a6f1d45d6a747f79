import time

import pytest

from lexpand import Collection
from lexpand_indexer.worker.loop import Worker
from lexpand_indexer.worker.settings import WorkerSettings
from tests.support.backends import ON_QDRANT
from tests.support.corpus import NOTES, generate_documents
from tests.support.models import copy_model, encode_pending
from tests.support.processes import list_worker_processes, wait_until
from tests.support.results import get_document_ids


def test_supervisor_starts_restarts_and_stops_worker(index_location, model_name):
    documents = [*NOTES, *generate_documents(150)]
    with Collection.open(index_location, model=model_name) as collection:
        collection.add(documents)
        wait_until(lambda: collection.status().pending < len(documents))
        (first_worker,) = list_worker_processes(index_location)
        assert first_worker.nice() > 0
        first_worker.kill()
        assert collection.status().pending > 0
        assert collection.wait(120)
        (second_worker,) = list_worker_processes(index_location)
        assert second_worker.pid != first_worker.pid
        assert get_document_ids(collection.search("cardiac", path="health/"))[0] == "health/heart"
    assert list_worker_processes(index_location) == []


def test_supervisor_stops_restarting_after_repeated_crashes(index_location, model_name, tmp_path, monkeypatch):
    (tmp_path / "torch.py").write_text("import os\nos._exit(9)", encoding="utf-8")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with Collection.open(index_location, model=model_name) as collection:
        collection.add(NOTES)
        assert not collection.wait(120)
        assert "crashed 5 times in a row (exit code 9)" in collection.status().worker.error
        monkeypatch.delenv("PYTHONPATH")
        collection.queue.reset_worker_failure()
        assert collection.wait(120)


def test_supervised_worker_reports_invalid_precision_without_crashing(index_location, monkeypatch):
    monkeypatch.setenv("LEXPAND_PRECISION", "int4")
    with Collection.open(index_location) as collection:
        collection.add(NOTES)
        assert not collection.wait(120)
        status = collection.status()
        assert status.worker.error.startswith("LEXPAND_PRECISION is 'int4'")
        assert status.worker.error in status.notice
        assert len(list_worker_processes(index_location)) == 1


def test_supervisor_resumes_once_missing_model_exists(index_location, model_directory, tmp_path):
    with Collection.open(index_location, model=tmp_path / "model", start_worker=False) as collection:
        collection.add(NOTES)
        encode_pending(collection)
        assert "does not exist" in collection.status().worker.error
    copy_model(model_directory, tmp_path / "model")
    with Collection.open(index_location) as collection:
        assert collection.wait(120)
        assert collection.status().worker.error is None


@ON_QDRANT
def test_supervisor_starts_worker_only_without_heartbeats(collection, index_location):
    with Collection.open(index_location) as supervised:
        with Worker(collection.index, WorkerSettings()).send_heartbeats():
            wait_until(lambda: collection.store.get_state().has_live_worker)
            supervised.add(NOTES)
            assert not supervised.wait(2)
            assert list_worker_processes(index_location) == []
        assert supervised.wait(120)
        assert get_document_ids(supervised.search("cardiac"))[0] == "health/heart"


@ON_QDRANT
def test_supervisor_does_not_restart_worker_with_read_only_key(collection, qdrant_server, index_location, monkeypatch):
    from tests.support.fake_qdrant import UPDATE_ROUTE  # Imports qdrant-client, which most tests here do not need.

    monkeypatch.setattr("lexpand.encoding.supervisor.OUTAGE_RETRY_SECONDS", 0.1)
    collection.add(NOTES)
    qdrant_server.select_fault = lambda route, body: 403 if route == UPDATE_ROUTE else None
    with Collection.open(index_location) as supervised:
        wait_until(lambda: "No worker can run here" in supervised.search("heart").notice)
        for _ in range(20):
            assert list_worker_processes(index_location) == []
            time.sleep(0.1)


@pytest.mark.dense
@pytest.mark.tiny_model
def test_dense_encoding_resumes_after_worker_is_killed(index_location, model_name):
    with Collection.open(index_location, model=model_name) as collection:
        collection.add([*generate_documents(150, max_words=5), *NOTES])
        wait_until(lambda: collection.store.get_state().dense.encoded_count)
        (first_worker,) = list_worker_processes(index_location)
        first_worker.kill()
        assert collection.status().pending_by_retriever["dense"] > 0
        assert collection.wait(120)
        assert get_document_ids(collection.search("recover lost SQL data", mode="dense"))[0] == "ops/db/backup.md"
