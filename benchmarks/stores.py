"""Copy an encoded index to Qdrant, and compare the two backends' ranking quality, explanations and speed.

python benchmarks/stores.py BEIR_DIRECTORY INDEX URL
"""

import argparse
import time
from pathlib import Path

from lexpand import Collection, copy
from lexpand_server.evaluation.dataset import read_judged_queries
from lexpand_server.evaluation.report import summarize_run
from lexpand_server.evaluation.runs import create_search_function, run_queries


def compute_max_explanation_error(collection, queries):
    """Return the largest relative difference between a top hit's score and the sum of its explained contributions."""
    return max(
        abs(collection.explain(query.text, hit.id, mode=mode).retrievers[mode].score / hit.score - 1)
        for query in queries
        for mode in ("bm25", "splade")
        for hit in collection.search(query.text, 1, mode=mode).hits
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset_directory", type=Path)
    parser.add_argument("index", help="the index that `lexpand eval BEIR_DIRECTORY --index INDEX` has built")
    parser.add_argument("url")
    options = parser.parse_args()
    queries = read_judged_queries(options.dataset_directory, "test")
    with (
        Collection.open(options.index, create=False, start_worker=False) as embedded,
        Collection.open(options.url, "benchmark", start_worker=False) as qdrant,
    ):
        start_time = time.perf_counter()
        print(f"copied {copy(embedded, qdrant).added:,} documents in {time.perf_counter() - start_time:.1f} s")
        for name, collection in (("embedded", embedded), ("Qdrant", qdrant)):
            # Hybrid runs first, so that its latency includes fetching the uncached document frequencies.
            for mode in ("hybrid", "bm25", "splade"):
                summary = summarize_run(run_queries(create_search_function(collection, mode), queries))
                print(f"{name:9}{mode:7}{summary}", flush=True)
            print(f"{name:9}explanations add up to within {compute_max_explanation_error(collection, queries):.1e}")


if __name__ == "__main__":
    main()
