"""Kill a writer, a worker and a compactor at random times, and verify the index after each round.

Usage: python -m tests.durability.killing INDEX MODEL KILLS

The processes are forked from this one, which has loaded the model, so they are busy when SIGKILL arrives.
"""

import json
import math
import multiprocessing
import random
import signal
import sys
import time
from pathlib import Path

from lexpand import Collection
from lexpand.storage.records import IndexField
from lexpand_indexer.worker.loop import Worker
from lexpand_indexer.worker.settings import WorkerSettings
from tests.support.corpus import WORDS
from tests.support.processes import wait_until

DOCUMENT_IDS = [f"doc{number}" for number in range(60)]
PROCESSES_PER_ROUND = 3


def generate_text(version):
    """Return the text of a document version, or None for the version None, which means deleted."""
    if version is None:
        return None
    generator = random.Random(version)
    lines = (" ".join(generator.choices(WORDS, k=40)) for _ in range(generator.choice([1, 1, 2, 20])))
    return "".join(f"v{version}x {line}\n" for line in lines)


def open_collection(index_directory, model_name):
    return Collection.open(index_directory, model=model_name, start_worker=False)


def run_writer(index_directory, model_name, log, seed):
    """Log each write, as versions by id, before it starts. The next line of the log acknowledges it."""
    collection, generator = open_collection(index_directory, model_name), random.Random(seed)
    while True:
        document_ids = generator.sample(DOCUMENT_IDS, generator.choice([1, 3, 15]))
        is_deletion = generator.random() < 0.2
        versions = {document_id: None if is_deletion else generator.getrandbits(40) for document_id in document_ids}
        log.write(json.dumps(versions).encode() + b"\n")
        if is_deletion:
            collection.delete(document_ids)
        else:
            collection.add(create_documents(versions))


def run_worker(index_directory, model_name):
    Worker(open_collection(index_directory, model_name).index, WorkerSettings()).run(60)


def run_compactor(index_directory, model_name, completion_marker):
    collection = open_collection(index_directory, model_name)
    while True:
        collection.compact()
        completion_marker.touch()
        time.sleep(0.03)


def create_documents(versions):
    return [
        {"id": document_id, "text": generate_text(version)}
        for document_id, version in versions.items()
        if version is not None
    ]


def run_round(index_directory, model_name, round_number, generator):
    """Start and kill the three processes. Return the logged writes, of which the last is not acknowledged."""
    log_file, completion_marker = index_directory.with_name("log"), index_directory.with_name("compacted")
    context = multiprocessing.get_context("fork")
    with log_file.open("wb", buffering=0) as log:
        processes = [
            context.Process(target=run_writer, args=(index_directory, model_name, log, round_number), daemon=True),
            context.Process(target=run_worker, args=(index_directory, model_name), daemon=True),
            context.Process(target=run_compactor, args=(index_directory, model_name, completion_marker), daemon=True),
        ]
        for process in processes:
            process.start()
    if round_number % 5 == 1:  # Every process must make progress, even on a slow machine and after any earlier kill.
        with open_collection(index_directory, model_name) as collection:
            wait_until(lambda: log_file.read_bytes().count(b"\n") > 1)
            wait_until(lambda: collection.store.get_state().splade.encoded_count)
        completion_marker.unlink(missing_ok=True)
        wait_until(completion_marker.exists)
    max_delay = 0.3 if round_number else 0.02  # The first round kills while the collection is being created.
    for process in generator.sample(processes, len(processes)):
        time.sleep(generator.uniform(0, max_delay))
        process.kill()
        process.join()
        assert process.exitcode == -signal.SIGKILL
    complete_lines = log_file.read_bytes().split(b"\n")[:-1]
    return [json.loads(line) for line in complete_lines]


def find_stored_version(collection, document_id, candidate_versions):
    """Assert that the stored text and the postings are of the same candidate version, and return that."""
    with collection.store.open_snapshot() as snapshot:
        passages = snapshot.get_passages(snapshot.get_row_ids([document_id]))
    stored_text = "".join(stored.passage.text for stored in passages) or None
    (stored_version,) = {version for version in candidate_versions if generate_text(version) == stored_text}
    for version in candidate_versions - {None}:
        expected_ids = {stored.id for stored in passages} if version == stored_version else set()
        assert {hit.id for hit in collection.search(f'"v{version}x"', 100, mode="bm25").hits} == expected_ids
    return stored_version


def assert_ranks_like_fresh_index(collection, fresh):
    for opened in (collection, fresh):
        Worker(opened.index, WorkerSettings()).run(0)
        opened.store.set_worker_status(
            IndexField.SPARSE_VECTORS, opened.store.get_state().worker
        )  # Any write removes leftover segment files.
        assert (opened.status().pending, opened.status().set_aside) == (0, [])
    for mode, tolerance in (("bm25", 0), ("splade", 0.02)):  # The low bits of a vector's weights depend on its batch.
        actual_hits = collection.search("cardiac river", 20, mode=mode).hits
        expected_hits = fresh.search("cardiac river", 20, mode=mode).hits
        for actual, expected in zip(actual_hits, expected_hits, strict=True):
            assert abs(actual.score / expected.score - 1) <= tolerance


def main(index_directory, model_name, kill_count):
    encoder = WorkerSettings(device="cpu").load_encoder(model_name)
    WorkerSettings.load_encoder = lambda *_: encoder
    generator, versions, acknowledged_count = random.Random(0), dict.fromkeys(DOCUMENT_IDS), 0
    for round_number in range(math.ceil(kill_count / PROCESSES_PER_ROUND)):
        logged_writes = run_round(index_directory, model_name, round_number, generator)
        interrupted_write = logged_writes.pop() if logged_writes else {}
        for acknowledged_write in logged_writes:
            versions |= acknowledged_write
        acknowledged_count += len(logged_writes)
        with open_collection(index_directory, model_name) as collection:
            for document_id, version in versions.items():
                candidate_versions = {version, interrupted_write.get(document_id, version)}
                versions[document_id] = find_stored_version(collection, document_id, candidate_versions)
            assert collection.status().worker.error is None

    documents = create_documents(versions)
    with (
        open_collection(index_directory, model_name) as collection,
        open_collection(index_directory.with_name("fresh"), model_name) as fresh,
    ):
        fresh.add(documents)
        assert_ranks_like_fresh_index(collection, fresh)
        with collection.store.open_snapshot() as snapshot:
            segment_file_names = set(snapshot._view._segments_by_file_name)
    other_file_names = sorted(file.name for file in index_directory.rglob("*") if file.name not in segment_file_names)
    print(json.dumps({"acknowledged": acknowledged_count, "documents": len(documents), "files": other_file_names}))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], int(sys.argv[3]))
