"""Variants of the SPLADE retriever, which measure the cost of inference-free queries and of integer weights."""

import numpy as np

from lexpand import Collection, copy
from lexpand.scoring import QueryWeights
from lexpand.sparse.query_encoder import QueryEncoder
from lexpand.storage.records import EncodingStage, IndexField, SparseQuery
from lexpand.transfer.exporting import (
    compute_query_weights,
    get_export_encoder,
    iter_encoded_passages,
    quantize_weights,
)
from lexpand_indexer.worker.settings import WorkerSettings
from lexpand_server.evaluation.runs import ScoredPassage, SearchFunction, create_search_function

_CLAIM_BATCH_SIZE = 10_000


def create_full_splade_search(collection: Collection, worker_settings: WorkerSettings) -> SearchFunction:
    """Return a search that encodes each query with the model, like a passage. The model runs in this process."""
    model = get_export_encoder(collection).model
    encoder = worker_settings.load_encoder(model.name, model.revision)

    def search(query: str, limit: int) -> list[ScoredPassage]:
        (vector,) = encoder.encode_passages([query])
        vector = vector[vector["weight"] > 0]
        weights = QueryWeights(vector["weight"].astype(np.float64))
        sparse_query = SparseQuery(IndexField.SPARSE_VECTORS, vector["token"].astype(np.int64), weights)
        with collection.store.open_snapshot() as snapshot:
            (ranking,) = snapshot.search({"splade": sparse_query}, limit, None).values()
            document_ids = [stored_passage.document_id for stored_passage in snapshot.get_passages(ranking.row_ids)]
        return list(map(ScoredPassage, document_ids, ranking.scores, strict=True))

    return search


def create_rounded_search(source: Collection, target: Collection, scale: int) -> SearchFunction:
    """Copy `source` to the empty `target` with the integer weights of an export, and return a SPLADE search on it."""
    query_encoder = get_export_encoder(source)
    query_weights = quantize_weights(compute_query_weights(source.store, query_encoder), scale).astype(np.float32)
    copy(source, target)
    # Activating another revision returns every passage of `target` to the encoding queue.
    rounded_model = query_encoder.model.model_copy(update={"revision": "rounded"})
    target.store.activate_model(QueryEncoder(rounded_model, query_encoder.tokenizer_json, query_weights))
    vectors_by_text = {}
    for stored_passage, vector, _ in iter_encoded_passages(source.store, query_encoder.model):
        rounded_vector = vector.copy()
        rounded_vector["weight"] = quantize_weights(vector["weight"], scale)
        vectors_by_text[stored_passage.passage.indexed_text] = rounded_vector
    while texts_by_row_id := target.store.claim_passages(EncodingStage.SPLADE, _CLAIM_BATCH_SIZE):
        vectors = {row_id: vectors_by_text[text] for row_id, text in texts_by_row_id.items()}
        target.store.write_vectors(rounded_model, vectors)
    return create_search_function(target, "splade")
