"""Measure nDCG@10 on judged datasets, or run an ablation of the ranking parameters on their dev queries.

python benchmarks/ranking.py DATASET... --index DIRECTORY [--model MODEL] [--dense-model MODEL] [--ablation]

A dataset is a directory that `lexpand eval` reads, or a directory of such subsets, whose queries are then pooled.
"""

import argparse
import re
import tempfile
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from statistics import fmean
from unittest import mock

import numpy as np

from lexpand import Collection, copy
from lexpand.analysis.analyzer import Analyzer
from lexpand.limits import MAX_HITS
from lexpand.ranking_config import RankingConfig
from lexpand.search.fusion import fuse_rankings, normalize_ranking
from lexpand.search.searcher import Searcher
from lexpand.storage.records import DenseQuery, FileRecord
from lexpand_indexer.ingest.loader import LoadRequest, load_file
from lexpand_indexer.worker.loop import Worker
from lexpand_indexer.worker.settings import WorkerSettings
from lexpand_server.evaluation.corpus import add_corpus, open_corpus
from lexpand_server.evaluation.dataset import read_judged_queries
from lexpand_server.evaluation.metrics import compute_p_value
from lexpand_server.evaluation.runs import ScoredPassage, create_search_function, run_queries

SEARCH_VARIANTS = {
    "Defaults": RankingConfig(),
    "RRF k=60": RankingConfig(rrf_k=60),
    "RRF k=10": RankingConfig(rrf_k=10),
    "Score fusion": RankingConfig(fusion="score"),
    "Fixed weights": RankingConfig(use_confidence=False),
    "Dense weight 0": RankingConfig(dense_weight=0),
    "Dense weight 1": RankingConfig(dense_weight=1),
    "20 candidates": RankingConfig(candidate_count=20),
    "No burstiness": RankingConfig(use_burstiness=False),
    "No query term frequency": RankingConfig(bm25_k3=0),
    "No vocabulary coverage weighting": RankingConfig(use_vocabulary_coverage=False),
    "Spurious matches kept": RankingConfig(drop_spurious_matches=False, min_similarity=0, subword_similarity_margin=0),
    "No test file penalty": RankingConfig(test_file_factor=1),
    "No diversity penalty": RankingConfig(unpenalized_passages_per_document=1000),
}
# The usual alternative to Lexpand fuses BM25 with the dense model run on each query. The textbook k=60 would weaken it.
BASELINE_MODE = "baseline"
BASELINE_CONFIG = RankingConfig(rrf_k=10)
# These constants are part of the stored format, so they are not configurable. A variant patches one, and reindexes.
INDEXING_VARIANTS = {
    "No heading boost": ("lexpand.analysis.analyzer.HEADING_BOOST", 0),
    "No file name boost": ("lexpand.analysis.analyzer.FILE_NAME_BOOST", 0),
    "No split between letters and digits": ("lexpand.analysis.tokenizer._MAX_ALPHANUMERIC_PARTS", 0),
    "No word prefixes": ("lexpand.analysis.stemming._PREFIX_LENGTH", 1000),
    "Passages of 1,000 characters": ("lexpand.chunking.MAX_PASSAGE_CHARS", 1000),
    "Passages of 4,000 characters": ("lexpand.chunking.MAX_PASSAGE_CHARS", 4000),
}


def list_subsets(dataset):
    return [dataset] if (dataset / "qrels").exists() else sorted(dataset.iterdir())


@cache
def load_dense_encoder(model_name):
    return WorkerSettings.from_environment().load_dense_encoder(model_name)


def create_baseline_search(collection):
    """Return a search with equal weights for Lexpand's BM25 and for its dense vectors, with the model on each query."""
    encoder = load_dense_encoder(collection.status().dense_model)

    def search(query, limit):
        (vector,) = encoder.embed_queries([encoder.query_encoder.tokenizer.encode(query, add_special_tokens=False).ids])
        with collection.store.open_snapshot() as snapshot:
            lexical_row_ids = list(Searcher(snapshot, query, "bm25", BASELINE_CONFIG).rank_passages(MAX_HITS).scores)
            (dense,) = snapshot.search({"dense": DenseQuery(vector.astype(float))}, MAX_HITS, None).values()
            scores = fuse_rankings(
                normalize_ranking(row_ids, (), 1, BASELINE_CONFIG) for row_ids in (lexical_row_ids, dense.row_ids)
            )
            row_ids = sorted(scores, key=scores.get, reverse=True)[:limit]
            passages = snapshot.get_passages(row_ids)
        return [
            ScoredPassage(stored.document_id, scores[row_id]) for row_id, stored in zip(row_ids, passages, strict=True)
        ]

    return search


def compute_ndcgs(collections, dataset, mode, splits):
    """Return the nDCG@10 of every query, from the first of `splits` that each subset has."""
    ndcgs = []
    for subset in list_subsets(dataset):
        split = next(split for split in splits if (subset / "qrels" / f"{split}.tsv").exists())
        if mode == BASELINE_MODE:
            search = create_baseline_search(collections[subset])
        else:
            search = create_search_function(collections[subset], mode)
        ndcgs += run_queries(search, read_judged_queries(subset, split)).compute_metric()
    return ndcgs


def encode_pending(collections):
    shared_index = next(iter(collections.values())).index
    Worker(shared_index, WorkerSettings.from_environment()).run(0)


def reanalyze_corpus(collection, subset):
    """Analyze the corpus again in this process, where the patch applies. Unchanged passages keep their vectors."""
    analyzer = Analyzer("english")
    with open_corpus(subset) as corpus:
        if not isinstance(corpus, Path):
            collection.store.write_documents(list(map(analyzer.analyze_document, corpus)), [])
            return
    with collection.store.open_snapshot() as snapshot:
        file_documents = snapshot.get_file_documents([str(corpus)])
    requests = [LoadRequest(file, stored.id, stored.id, None, "english") for file, stored in file_documents.items()]
    documents = [load_file(request, analyzer).document for request in requests]
    collection.store.write_files(documents, [], dict.fromkeys(file_documents, FileRecord("")))


@contextmanager
def open_reindexed_copies(collections):
    with tempfile.TemporaryDirectory() as index, ExitStack() as stack:
        copies = {}
        for subset, collection in collections.items():
            copies[subset] = stack.enter_context(Collection.open(index, collection.name, start_worker=False))
            copy(collection, copies[subset])
            reanalyze_corpus(copies[subset], subset)
        encode_pending(copies)
        yield copies


def run_ablation(collections, datasets, label_pattern):
    def print_row(label, row_collections, mode="hybrid"):
        means = [fmean(compute_ndcgs(row_collections, dataset, mode, ("dev", "train"))) for dataset in datasets]
        print(f"| {label} | {' | '.join(f'{mean:.3f}' for mean in [*means, fmean(means)])} |", flush=True)

    print(f"| | {' | '.join(dataset.name for dataset in datasets)} | Mean |")
    print_row("BM25 alone", collections, "bm25")
    for label, config in SEARCH_VARIANTS.items():
        if re.search(label_pattern, label):
            for collection in collections.values():
                collection.ranking_config = config
            print_row(label, collections)
    for label, (constant, value) in INDEXING_VARIANTS.items():
        if re.search(label_pattern, label):
            with mock.patch(constant, value), open_reindexed_copies(collections) as copies:
                print_row(label, copies)


def print_quality(collections, datasets):
    print("| Dataset | Queries | BM25 | SPLADE | Dense | Baseline | Hybrid | p |")
    for dataset in datasets:
        ndcgs = {
            mode: compute_ndcgs(collections, dataset, mode, ("test", "dev"))
            for mode in ("bm25", "splade", "dense", BASELINE_MODE, "hybrid")
        }
        means = " | ".join(f"{fmean(values):.4f}" for values in ndcgs.values())
        p_value = compute_p_value(np.subtract(ndcgs["hybrid"], ndcgs["bm25"]))
        print(f"| {dataset.name} | {len(ndcgs['bm25']):,} | {means} | {p_value:.3f} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", type=Path, nargs="+")
    parser.add_argument("--model")
    parser.add_argument("--dense-model")
    parser.add_argument("--no-wait", action="store_true", help="measure the index without encoding pending passages")
    parser.add_argument("--index", required=True, help="the directory that caches the encoded datasets between runs")
    parser.add_argument("--ablation", metavar="PATTERN", nargs="?", const="", help="all variants, or those that match")
    options = parser.parse_args()
    collections = {}
    for subset in [*list_subsets(dataset) for dataset in options.datasets]:
        collections[subset] = Collection.open(
            options.index, subset.name, model=options.model, dense_model=options.dense_model, start_worker=False
        )
        with open_corpus(subset) as corpus:
            add_corpus(collections[subset], corpus)
    if not options.no_wait:
        encode_pending(collections)
    if options.ablation is None:
        print_quality(collections, options.datasets)
    else:
        run_ablation(collections, options.datasets, options.ablation)


if __name__ == "__main__":
    main()
