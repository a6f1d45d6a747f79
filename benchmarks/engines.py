"""Ranking speed without snippets or serialization, compared with other engines."""

import shutil
from contextlib import closing
from itertools import batched

import bm25s
import numpy as np
import qdrant_edge as edge
import Stemmer
import tantivy
from corpora import read_encoded_passages
from measuring import ResultRow, get_peak_memory_mib, run_in_subprocess, time_interleaved
from rank_bm25 import BM25Okapi

from lexpand import Collection
from lexpand.analysis.occurrences import OFFSET_BITS, count_term_frequencies
from lexpand.ranking_config import RankingConfig
from lexpand.scoring import QueryWeights, compute_bm25_weight, compute_idf_weights, compute_length_norm
from lexpand.search.searcher import Searcher
from lexpand.storage.qdrant.vectors import fold_term_weights
from lexpand.storage.records import IndexField, SparseQuery

CONFIG = RankingConfig()
TOP_K = 10


def rank_passages(collection, query, mode="hybrid"):
    with collection.store.open_snapshot() as snapshot:
        return Searcher(snapshot, query, mode, CONFIG).rank_passages(TOP_K)


def benchmark_hybrid(corpora):
    for size in [None, *corpora.sizes]:
        index, shard_directory = corpora.get_index(size), corpora.work_directory / f"edge-{size or 'dataset'}"
        if not (shard_directory / "built").exists():
            run_in_subprocess(_build_edge_shard, index, shard_directory)
        timings = run_in_subprocess(_time_hybrid, index, shard_directory, corpora.queries).value
        lexpand_mib = run_in_subprocess(_measure_lexpand_memory, index, corpora.queries).value
        edge_mib = run_in_subprocess(_measure_edge_memory, shard_directory).value
        task = f"Both retrievers and fusion, {corpora.describe_size(size)}"
        note = f"The index adds {lexpand_mib:,} against {edge_mib:,} MiB"
        yield ResultRow(task, timings["lexpand"], "Qdrant Edge", timings["edge"], note, is_plotted=True)


def benchmark_bm25(corpora):
    for size in [None, *corpora.sizes[:1]]:
        timings = run_in_subprocess(_time_bm25, corpora.get_index(size), corpora.queries, size is None).value
        lexpand_timing, task = timings.pop("lexpand"), f"BM25, text to top 10, {corpora.describe_size(size)}"
        for name, timing in timings.items():
            yield ResultRow(task, lexpand_timing, name, timing, is_plotted=name == "bm25s")


def benchmark_full_splade(corpora):
    timings = run_in_subprocess(_time_full_splade, corpora.get_index(), corpora.queries).value
    task = f"Hybrid, text to ranked ids, {corpora.describe_size(None)}"
    yield ResultRow(task, timings["lexpand"], "Full SPLADE, BERT-base", timings["full"], is_plotted=True)


def build_bm25s_index(texts):
    engine = bm25s.BM25()
    engine.index(_tokenize_for_bm25s(texts, Stemmer.Stemmer("english")), show_progress=False)
    return engine


def _create_edge_vector(indices, values):
    return edge.SparseVector(indices.tolist(), values.tolist())


def _create_edge_point(row_id, stored_passage, mean_length):
    shifted_term_ids, frequencies = count_term_frequencies(stored_passage.occurrences.copy())
    length_norm = compute_length_norm(len(stored_passage.occurrences), mean_length)
    bm25_weights = compute_bm25_weight(frequencies["count"], frequencies["boost"], length_norm)
    vector = stored_passage.vector[stored_passage.vector["weight"] > 0]
    vectors = {
        "bm25": _create_edge_vector(*fold_term_weights(shifted_term_ids >> OFFSET_BITS, bm25_weights)),
        "splade": _create_edge_vector(vector["token"], vector["weight"]),
    }
    return edge.Point(row_id, vectors)


def _build_edge_shard(index, shard_directory):
    """Build a shard with Lexpand's document weights, optimized into one segment."""
    shutil.rmtree(shard_directory, ignore_errors=True)
    shard_directory.mkdir()
    config = edge.EdgeConfig(
        sparse_vectors=dict.fromkeys(("bm25", "splade"), edge.EdgeSparseVectorParams()),
        optimizers=edge.EdgeOptimizersConfig(default_segment_number=1, indexing_threshold=1, max_segment_size=10**8),
        wal_enabled=False,
    )
    with (
        Collection.open(index, start_worker=False) as collection,
        collection.store.open_snapshot() as snapshot,
        closing(edge.EdgeShard.create(str(shard_directory), config)) as shard,
    ):
        probe = SparseQuery(IndexField.TERMS, np.array([0]), compute_idf_weights)
        mean_length = snapshot.search({"probe": probe}, 1, None)["probe"].mean_length
        all_row_ids = snapshot.get_row_ids([document_id for document_id, _ in snapshot.iter_passage_counts()])
        for row_ids in batched(all_row_ids, 2000, strict=False):
            passages = zip(row_ids, snapshot.get_passages(row_ids), strict=True)
            points = [_create_edge_point(row_id, stored_passage, mean_length) for row_id, stored_passage in passages]
            shard.update(edge.UpdateOperation.upsert_points(points))
        while shard.optimize():
            pass
        shard.flush()
    (shard_directory / "built").touch()


def _build_edge_request(retrieval):
    """Give Edge the final query weights. Its ranks count from 0, so its RRF constant is one higher."""
    prefetches = []
    for name, query in retrieval.plan.retriever_queries.items():
        weights = np.array(retrieval.rankings[name].query_weights.values)
        vector = _create_edge_vector(*fold_term_weights(query.index_query.term_ids, weights))
        prefetches.append(edge.Prefetch(CONFIG.candidate_count, edge.Query.Nearest(vector, name)))
    return edge.QueryRequest(TOP_K, query=edge.Fusion.Rrf(CONFIG.rrf_k + 1), prefetches=prefetches, with_payload=False)


def _time_hybrid(index, shard_directory, queries):
    """Time retrieval and fusion for queries that both engines have already tokenized."""
    with (
        Collection.open(index, start_worker=False) as collection,
        closing(edge.EdgeShard.load(str(shard_directory))) as shard,
    ):
        with collection.store.open_snapshot() as snapshot:
            searchers = [Searcher(snapshot, query, "hybrid", CONFIG) for query in queries]
            retrievals = [searcher.rank_passages(TOP_K) for searcher in searchers]
        requests = list(map(_build_edge_request, retrievals))
        for retrieval, request in zip(retrievals, requests, strict=True):  # Both must compute the same scores.
            for ranking, prefetch in zip(retrieval.rankings.values(), request.prefetches, strict=True):
                edge_scores = [point.score for point in shard.query(edge.QueryRequest(TOP_K, query=prefetch.query))]
                np.testing.assert_allclose(ranking.scores[:TOP_K], edge_scores, rtol=1e-4)

        def rank_with_lexpand(query_index):
            searcher = searchers[query_index]
            with collection.store.open_snapshot() as searcher.reader:
                searcher.rank_passages(TOP_K)

        functions = {"lexpand": rank_with_lexpand, "edge": lambda query_index: shard.query(requests[query_index])}
        return time_interleaved(functions, list(range(len(queries))) * 3)


def _measure_lexpand_memory(index, queries):
    initial_mib = get_peak_memory_mib()
    with Collection.open(index, start_worker=False) as collection:
        for query in queries:
            rank_passages(collection, query)
    return get_peak_memory_mib() - initial_mib


def _measure_edge_memory(shard_directory):
    initial_mib = get_peak_memory_mib()
    edge.EdgeShard.load(str(shard_directory)).close()
    return get_peak_memory_mib() - initial_mib


def _tokenize_for_bm25s(texts, stemmer, **options):
    return bm25s.tokenize(texts, stopwords="en", stemmer=stemmer, show_progress=False, **options)


def _create_tantivy_search(texts):
    builder = tantivy.SchemaBuilder()
    builder.add_text_field("text", tokenizer_name="en_stem")
    index = tantivy.Index(builder.build())
    writer = index.writer(500_000_000, 1)
    for text in texts:
        writer.add_document(tantivy.Document(text=text))
    writer.commit()
    writer.wait_merging_threads()
    index.reload()
    searcher = index.searcher()
    return lambda query: searcher.search(index.parse_query_lenient(query, ["text"])[0], TOP_K, count=False).hits


def _time_bm25(index, queries, include_rank_bm25):
    stemmer = Stemmer.Stemmer("english")

    def tokenize(texts):
        return _tokenize_for_bm25s(texts, stemmer, return_ids=False)

    with Collection.open(index, start_worker=False) as collection:
        texts = [encoded.stored_passage.passage.indexed_text for encoded in read_encoded_passages(collection)]
        engine = build_bm25s_index(texts)
        functions = {
            "lexpand": lambda query: rank_passages(collection, query, "bm25"),
            "bm25s": lambda query: engine.retrieve(tokenize(query), k=TOP_K, show_progress=False),
            "tantivy": _create_tantivy_search(texts),
        }
        if include_rank_bm25:
            okapi = BM25Okapi(tokenize(texts))
            functions["rank-bm25"] = lambda query: np.argpartition(okapi.get_scores(tokenize(query)[0]), -TOP_K)
        return time_interleaved(functions, queries)


def _time_full_splade(index, queries):
    from sentence_transformers import SparseEncoder

    model = SparseEncoder("google-bert/bert-base-uncased", device="cpu", max_active_dims=40)
    with Collection.open(index, start_worker=False) as collection:

        def search_with_model(query):
            vector = model.encode(query, show_progress_bar=False).coalesce()
            weights = QueryWeights(vector.values().double().numpy())
            sparse_query = SparseQuery(IndexField.SPARSE_VECTORS, vector.indices()[0].numpy(), weights)
            with collection.store.open_snapshot() as snapshot:
                snapshot.search({"splade": sparse_query}, TOP_K, None)

        functions = {"lexpand": lambda query: rank_passages(collection, query), "full": search_with_model}
        return time_interleaved(functions, queries[:100], block_size=100)
