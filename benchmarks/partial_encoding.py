"""Measure hybrid nDCG@10 at each stage of the worker's progress, with the vectors of an encoded collection.

python benchmarks/partial_encoding.py BEIR_DIRECTORY --index DIRECTORY --collection NAME [--split SPLIT]
"""

import argparse
import random
import tempfile
from pathlib import Path
from statistics import fmean

from lexpand import Collection
from lexpand.dense.token_table import count_pages
from lexpand.storage.records import EncodingStage
from lexpand_indexer.encoder.provisional_encoder import ProvisionalEncoder
from lexpand_indexer.ingest.records import read_records
from lexpand_indexer.worker.settings import WorkerSettings
from lexpand_server.evaluation.dataset import read_judged_queries
from lexpand_server.evaluation.runs import create_search_function, run_queries

ENCODED_FRACTIONS = [0.1, 0.5, 1]


def compute_mean_ndcg(collection, mode, queries):
    return fmean(run_queries(create_search_function(collection, mode), queries).compute_metric())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset_directory", type=Path)
    parser.add_argument("--index", required=True)
    parser.add_argument("--collection", default="default")
    parser.add_argument("--split", default="test")
    options = parser.parse_args()
    queries = read_judged_queries(options.dataset_directory, options.split)
    with (
        Collection.open(options.index, options.collection, create=False, start_worker=False) as source,
        source.store.open_snapshot() as snapshot,
    ):
        passages = snapshot.get_passages(snapshot.get_row_ids(list(dict(snapshot.iter_passage_counts()))))
        tokenizers, table = (snapshot.get_query_encoder(), snapshot.get_dense_tokenizer()), snapshot.state.token_table
        pages = snapshot.read_table_pages(list(range(count_pages(tokenizers[1].vocabulary_size))))
    passages_by_text = {stored.passage.indexed_text: stored for stored in passages}
    splade_model, dense_model = (tokenizer.model for tokenizer in tokenizers)
    provisional_encoder = ProvisionalEncoder(WorkerSettings().load_encoder(splade_model.name))

    with (
        tempfile.TemporaryDirectory() as index,
        Collection.open(index, model=splade_model.name, dense_model=dense_model.name, start_worker=False) as collection,
    ):
        collection.add(read_records(options.dataset_directory / "corpus.jsonl"))
        store = collection.store
        for tokenizer in tokenizers:
            store.activate_model(tokenizer)
        print(f"| BM25 | {compute_mean_ndcg(collection, 'bm25', queries):.4f} |")
        for stage in EncodingStage:
            if stage is EncodingStage.DENSE:
                store.write_token_table(dense_model, table, (pages[number] for number in sorted(pages)))
            pending = list(store.claim_passages(stage, len(passages)).items())
            random.Random(stage.name).shuffle(pending)
            start = 0
            for fraction in ENCODED_FRACTIONS:
                texts, start = dict(pending[start : round(fraction * len(pending))]), round(fraction * len(pending))
                if stage is EncodingStage.PROVISIONAL:
                    vectors = provisional_encoder.encode_passages(list(texts.values()))
                else:
                    vectors = [passages_by_text[text].get_vector(stage.field) for text in texts.values()]
                store.write_vectors(
                    dense_model if stage is EncodingStage.DENSE else splade_model,
                    dict(zip(texts, vectors, strict=True)),
                    is_provisional=stage is EncodingStage.PROVISIONAL,
                )
                ndcg = compute_mean_ndcg(collection, "hybrid", queries)
                print(f"| {stage.name.lower()} {fraction:.0%} | {ndcg:.4f} |", flush=True)


if __name__ == "__main__":
    main()
