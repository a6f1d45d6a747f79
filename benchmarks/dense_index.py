"""Measure the recall@100 and the speed of the approximate dense index, against exact search.

python benchmarks/dense_index.py INDEX... --queries DATASET [--sizes N...]

The vectors are those of every collection in the encoded indexes. A larger size adds blends of a vector and one of its
near neighbors. The queries are embedded with the first collection's token table.
"""

import argparse
import json
import math
from contextlib import closing
from functools import partial
from itertools import islice
from pathlib import Path
from unittest import mock

import numpy as np
from measuring import time_interleaved

from lexpand.dense.vectors import normalize_vectors, quantize_vectors
from lexpand.index import Index
from lexpand.ranking_config import RankingConfig
from lexpand.search.planner import plan_query
from lexpand.storage.sqlite.dense_scorer import DenseIndexReader, DenseSegmentReader
from lexpand.storage.sqlite.dense_segment import DenseSegment
from lexpand.storage.sqlite.postings import MAX_SEGMENT_SIZE

QUERY_COUNT = 50
TOP_K = 100
NEIGHBOR_POOL_SIZE = 256


def read_vectors_and_queries(index_locations, query_texts):
    vectors, queries = [], []
    for location in index_locations:
        with closing(Index(location)) as index:
            for name in index.list_collections():
                with index.open_store(name).open_snapshot() as snapshot:
                    row_ids = snapshot.get_row_ids(list(dict(snapshot.iter_passage_counts())))
                    vectors += [stored.dense_vector for stored in snapshot.get_passages(row_ids)]
                    plans = (plan_query(snapshot, text, "dense", RankingConfig()) for text in query_texts)
                    queries = queries or [plan.retriever_queries["dense"].index_query for plan in plans]
    return np.array(vectors), queries


def iter_blends(vectors, generator):
    """Yield the real vectors, and then blends, each with the nearest of some random vectors and with noise."""
    yield from vectors
    unit_vectors = normalize_vectors(vectors).astype(np.float32)
    while True:
        originals, pool = generator.choice(unit_vectors, 4096), generator.choice(unit_vectors, NEIGHBOR_POOL_SIZE)
        neighbors, shares = pool[(originals @ pool.T).argmax(1)], generator.uniform(0, 0.5, (len(originals), 1))
        noise = generator.standard_normal(originals.shape, np.float32) * 0.3 / math.sqrt(vectors.shape[1])
        yield from quantize_vectors((1 - shares) * originals + shares * neighbors + noise)


def build_reader(vectors, size):
    rows = (
        (row_id, row_id, row_id, vector.tobytes())
        for row_id, vector in enumerate(islice(iter_blends(vectors, np.random.default_rng(0)), size))
    )
    segments = (DenseSegment.build(islice(rows, MAX_SEGMENT_SIZE)) for _ in range(0, size, MAX_SEGMENT_SIZE))
    return DenseIndexReader([DenseSegmentReader(segment, b"") for segment in segments])


def search_row_ids(reader, max_exact_passages, query):
    with mock.patch("lexpand.storage.sqlite.dense_scorer._MAX_EXACT_PASSAGES", max_exact_passages):
        return set(reader.search_top_k(query, TOP_K, None).row_ids)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("index_locations", nargs="+")
    parser.add_argument("--queries", type=Path, required=True)
    parser.add_argument("--sizes", type=int, nargs="*", default=[200_000, 1_000_000])
    options = parser.parse_args()
    with (options.queries / "queries.jsonl").open(encoding="utf-8") as lines:
        query_texts = [json.loads(line)["text"] for line in islice(lines, QUERY_COUNT)]
    vectors, queries = read_vectors_and_queries(options.index_locations, query_texts)
    print("| Vectors | Exact | Approximate | Recall@100 |")
    for size in [len(vectors), *options.sizes]:
        reader = build_reader(vectors, size)
        exact, approximate = partial(search_row_ids, reader, math.inf), partial(search_row_ids, reader, 0)
        recall = np.mean([len(exact(query) & approximate(query)) / TOP_K for query in queries])
        timings = time_interleaved({"exact": exact, "approximate": approximate}, queries[:20], block_size=5)
        print(f"| {size:,} | {timings['exact']} | {timings['approximate']} | {recall:.3f} |", flush=True)


if __name__ == "__main__":
    main()
