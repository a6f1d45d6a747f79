"""Processes that are killed, and passages that crash the worker."""

import json
import subprocess
import sys

import pytest

from lexpand import Collection
from tests.support.corpus import NOTES
from tests.support.files import create_startup_hook
from tests.support.results import get_document_ids

pytestmark = pytest.mark.tiny_model

CRASH_ON_WALRUS_HOOK = """
if "lexpand_indexer" in sys.orig_argv:
    from lexpand_indexer.encoder.splade_encoder import SpladeEncoder

    tokenize_windows = SpladeEncoder.tokenize_windows

    def crash_on_walrus(self, texts):
        if "walrus" in "".join(texts):
            os._exit(139)
        return tokenize_windows(self, texts)

    SpladeEncoder.tokenize_windows = crash_on_walrus
"""


@pytest.mark.skipif(sys.platform != "linux", reason="forks with a model loaded")
def test_committed_writes_survive_sigkill_without_orphan_files(index_location, model_name, request):
    kill_count = 200 if request.config.getoption("--stress") else 8
    command = [sys.executable, "-m", "tests.durability.killing", index_location, model_name, str(kill_count)]
    result = json.loads(subprocess.check_output(command, cwd=request.config.rootpath))
    print(result)
    assert result["acknowledged"] > 0
    assert result["documents"] > 0
    lock_files = ["create.lock", "suspects-0.lock", "worker.lock"]
    assert set(result["files"]) <= {"default", "collection.db", "default.urgent", "suspects-0.txt", *lock_files}


def test_passage_that_crashes_worker_is_quarantined(index_location, model_name, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", create_startup_hook(tmp_path, CRASH_ON_WALRUS_HOOK))
    with Collection.open(index_location, model=model_name) as collection:
        collection.add([*NOTES, {"id": "poison", "text": "a cardiac walrus"}])
        assert collection.wait(300), collection.status().notice
        assert collection.status().set_aside == ["poison##1"]
        assert get_document_ids(collection.search("cardiac", mode="splade"))[0] == "health/heart"
