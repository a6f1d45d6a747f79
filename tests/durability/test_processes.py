"""Several servers and workers on one index."""

import math
import os
import random
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, ExitStack
from itertools import count

import anyio
import psutil
import pytest

from lexpand import Collection
from tests.support.corpus import NOTES
from tests.support.files import write_files
from tests.support.mcp_client import call_tool, create_stdio_client
from tests.support.models import encode_pending
from tests.support.processes import LEXPAND_COMMAND, list_worker_processes, wait_until

pytestmark = pytest.mark.anyio

SERVER_COUNT = 4


def count_workers_with_torch(index_location):
    worker_count = 0
    for process in list_worker_processes(index_location):
        try:
            if any("torch" in mapping.path for mapping in process.memory_maps()):
                worker_count += 1
        except psutil.Error:
            continue
    return worker_count


async def search_document_ids(client, word):
    result = await call_tool(client, "search", query=word, mode="bm25")
    return [hit["document"] for hit in result["hits"]]


@pytest.mark.skipif(sys.platform == "darwin", reason="psutil cannot list a process's memory maps")
@pytest.mark.tiny_model
async def test_concurrent_servers_see_all_writes_and_share_one_worker(index_location, model_name, request):
    duration_seconds = 60 if request.config.getoption("--stress") else 4
    completed_round_counts, observed_worker_counts = [], set()

    async def write_and_read(server_number):
        """Write through one server, and check each write through a random one."""
        generator, document_id, previous_word = random.Random(server_number), f"doc{server_number}", None
        for round_count in count(1):
            word = "".join(generator.choices("bcdfghjklmnpqrtvwxz", k=12))
            documents = [{"id": document_id, "text": f"heart attack {word}"}, {"id": word, "text": "a temporary note"}]
            await call_tool(clients[server_number], "index_documents", documents=documents, wait_seconds=0)
            assert await search_document_ids(generator.choice(clients), word) == [document_id]
            if previous_word:
                assert await search_document_ids(generator.choice(clients), previous_word) == []
            assert (await call_tool(generator.choice(clients), "delete_documents", ids=[word]))["removed"] == 1
            assert (await generator.choice(clients).call_tool("get_document", {"id": word})).is_error
            previous_word, state = word, collection.store.get_state()
            assert state.worker.error is None
            if time.monotonic() > deadline and state.splade.encoded_count:
                completed_round_counts.append(round_count)
                return

    async def compact_and_count_workers():
        while len(completed_round_counts) < SERVER_COUNT:
            observed_worker_counts.add(count_workers_with_torch(index_location))
            await anyio.to_thread.run_sync(collection.compact)
            await anyio.sleep(1)

    async with AsyncExitStack() as stack:
        options = ("--index", index_location, "--model", model_name)
        clients = [await stack.enter_async_context(create_stdio_client(*options)) for _ in range(SERVER_COUNT)]
        collection = stack.enter_context(Collection.open(index_location, start_worker=False))
        deadline = time.monotonic() + duration_seconds
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(compact_and_count_workers)
            for server_number in range(SERVER_COUNT):
                tasks.start_soon(write_and_read, server_number)
        wait_until(lambda: not collection.status().pending)
        observed_worker_counts.add(count_workers_with_torch(index_location))
        assert collection.status().documents == SERVER_COUNT
        assert max(observed_worker_counts) == 1
    print("rounds per server:", completed_round_counts)
    if sys.platform != "win32":  # No file may be accessible to the group or to others.
        modes = {path: path.stat().st_mode for path in [index_location, *index_location.rglob("*")]}
        assert {path.name: oct(mode) for path, mode in modes.items() if mode & 0o77} == {}


async def test_idle_server_starts_worker_after_other_server_is_killed(collection, index_location, root_directory):
    # The first server's worker blocks forever when it imports torch.
    write_files(root_directory, {"torch.py": "import threading\nthreading.Event().wait()"})
    command = [*LEXPAND_COMMAND, "serve", "--index", index_location]
    environment = os.environ | {"PYTHONPATH": str(root_directory)}
    collection.add(NOTES)
    with subprocess.Popen(command, stdin=subprocess.PIPE, env=environment) as first_server:
        wait_until(lambda: collection.status().worker.state == "loading")
        async with create_stdio_client("--index", index_location):
            assert [worker.ppid() for worker in list_worker_processes(index_location)] == [first_server.pid]
            first_server.kill()
            wait_until(lambda: collection.store.get_state().splade.encoded_count == len(NOTES))


def test_search_never_mixes_models_during_model_switch(collection, other_model_directory):
    def get_heart_weight():
        return round(collection.explain("heart", "99").splade.terms[0].doc_weight, 1)

    collection.add({"id": str(number), "text": "heart attack"} for number in range(100))
    encode_pending(collection)
    collection.use_model(other_model_directory)
    old_weight = get_heart_weight()
    observed_weights = {old_weight}
    with ThreadPoolExecutor() as executor:
        encoding, is_encoding = executor.submit(encode_pending, collection), True
        while is_encoding:
            is_encoding = not encoding.done()  # Read first, so that the last iteration sees the final state.
            assert len(collection.search("heart", 100).hits) == 100
            scores = [hit.score for hit in collection.search("cardiac", 100, mode="splade").hits]
            assert scores == pytest.approx(scores[:1] * len(scores), rel=0.02)
            observed_weights.add(get_heart_weight())
    # The weight is 0 while the passage is pending. The other model applies log1p once more.
    assert sorted(observed_weights - {0}) == pytest.approx([math.log1p(old_weight), old_weight], abs=0.1)


async def test_server_switches_model_only_if_no_other_server_uses_it(
    collection, index_location, model_name, other_model_directory
):
    collection.add(NOTES)
    options = ("--index", index_location, "--no-worker", "--model")
    with ExitStack() as earlier_server:  # Simulates a server with the same model that starts first and then exits.
        earlier_server.enter_context(collection.index.locks.acquire_model_lock("default", model_name))
        async with create_stdio_client(*options, model_name) as first_client:
            earlier_server.close()
            async with create_stdio_client(*options, other_model_directory) as second_client:
                for client in (first_client, second_client):
                    assert (await call_tool(client, "index_status"))["model"] == model_name
                notice = (await call_tool(second_client, "index_status"))["notice"]
                assert f"run `lexpand worker --model {other_model_directory}`" in notice
    async with create_stdio_client(*options, other_model_directory) as only_client:
        assert (await call_tool(only_client, "index_status"))["model"] == str(other_model_directory)
