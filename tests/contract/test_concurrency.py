"""Reads during writes by other threads and processes, on every backend."""

import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

from tests.support.backends import ON_EVERY_BACKEND

pytestmark = ON_EVERY_BACKEND

WRITER_SCRIPT = """
import sys, lexpand
index_location, id_prefix = sys.argv[1:]
collection = lexpand.Collection.open(index_location, start_worker=False)
for number in range(10):
    collection.add([{"id": f"{id_prefix}{number}", "text": "river"}])
"""


def test_search_sees_writes_of_other_processes(collection, index_location):
    assert collection.search("river").hits == []
    writers = [subprocess.Popen([sys.executable, "-c", WRITER_SCRIPT, index_location, prefix]) for prefix in "abc"]
    hit_counts = []
    while any(writer.poll() is None for writer in writers):
        hit_counts.append(len(collection.search("river", 100).hits))
    assert [writer.returncode for writer in writers] == [0, 0, 0]
    assert hit_counts == sorted(hit_counts)
    assert len(collection.search("river", 100).hits) == 30


def test_reads_see_exactly_one_version_during_concurrent_replacement(collection):
    def write_versions(versions):
        for version in versions:
            collection.add([{"id": "a", "text": f"The river, version v{version}.\n\n" * 200}])

    write_versions([0])
    with ThreadPoolExecutor() as executor:
        writers = [executor.submit(write_versions, range(start, start + 15)) for start in (100, 200)]
        while not all(writer.done() for writer in writers):
            snippets = " ".join(hit.snippet for hit in collection.search("river", 100).hits)
            for text in (snippets, collection.get("a", count=10).text):
                assert len(set(re.findall(r"v\d+\.", text))) == 1
    for writer in writers:
        writer.result()
    status = collection.status()
    assert (status.documents, status.passages) == (1, 3)
