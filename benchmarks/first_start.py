"""Index a dataset with a real worker process, and print nDCG@10 over time.

python benchmarks/first_start.py BEIR_DIRECTORY [--split SPLIT] [--minutes N]

The worker is suspended during each measurement, and that time is not counted.
"""

import argparse
import os
import tempfile
import time
from pathlib import Path
from statistics import fmean

import psutil

from lexpand import Collection
from lexpand_indexer.ingest.records import read_records
from lexpand_server.evaluation.dataset import read_judged_queries
from lexpand_server.evaluation.runs import create_search_function, run_queries

POLL_SECONDS = 0.5


def print_measurement(collection, queries, elapsed_seconds):
    (worker,) = [child for child in psutil.Process().children() if "lexpand_indexer" in child.cmdline()]
    worker.suspend()
    state = collection.store.get_state()
    bm25, hybrid = (
        fmean(run_queries(create_search_function(collection, mode), queries).compute_metric())
        for mode in ("bm25", "hybrid")
    )
    final_count = state.splade.encoded_count - state.splade.provisional_count
    print(
        f"| {elapsed_seconds:.0f} | {state.splade.provisional_count:,} | {state.dense.encoded_count:,} "
        f"| {final_count:,} | {bm25:.4f} | {hybrid:.4f} |",
        flush=True,
    )
    worker.resume()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset_directory", type=Path)
    parser.add_argument("--split", default="test")
    parser.add_argument("--minutes", type=int, default=10)
    options = parser.parse_args()
    queries = read_judged_queries(options.dataset_directory, options.split)
    with tempfile.TemporaryDirectory() as directory:
        os.environ["XDG_DATA_HOME"] = directory  # Hides other indexes, from which vectors would be copied.
        start_time = time.monotonic()
        with Collection.open(Path(directory, "index")) as collection:
            collection.add(read_records(options.dataset_directory / "corpus.jsonl"))
            print("| Seconds | Provisional | Dense | Final | BM25 | Hybrid |")
            next_minute, is_expanded = 3, False
            while next_minute <= options.minutes and (state := collection.store.get_state()).needs_worker:
                elapsed_seconds = time.monotonic() - start_time
                was_expanded, is_expanded = is_expanded, state.splade.encoded_count == state.passage_count
                if is_expanded != was_expanded or elapsed_seconds >= 60 * next_minute:
                    print_measurement(collection, queries, elapsed_seconds)
                    start_time = time.monotonic() - elapsed_seconds
                    next_minute = max(next_minute, 2 * int(elapsed_seconds // 60))
                time.sleep(POLL_SECONDS)


if __name__ == "__main__":
    main()
