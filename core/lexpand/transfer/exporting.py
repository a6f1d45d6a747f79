"""Exporting a collection's sparse vectors in the input formats of other search engines."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from hashlib import sha256
from typing import Any, Literal, NamedTuple, get_args
from urllib.parse import quote

import numpy as np
from numpy.typing import NDArray
from pydantic import JsonValue

from lexpand.collection import Collection
from lexpand.errors import ModelError, NotFoundError
from lexpand.model_info import SparseModelInfo
from lexpand.scoring import compute_idf
from lexpand.sparse.query_encoder import QueryEncoder
from lexpand.sparse.vectors import SparseVector
from lexpand.storage.protocols import Store
from lexpand.storage.reading import batch_document_ids, read_documents
from lexpand.storage.records import StoredPassage
from lexpand.storage.retry import retry_on_stale_read
from lexpand.utils.arrays import IntArray
from lexpand.utils.validation import validate_choice, validate_range

ExportFormat = Literal["anserini", "opensearch", "query-weights"]
# Anserini's own SPLADE collections use this scale. It indexes a term once for each unit of its weight.
DEFAULT_SCALE = 100
_MAX_SCALE = 10_000
_MAX_BULK_ID_BYTES = 512
_WEIGHT_DECIMALS = 4


class EncodedPassage(NamedTuple):
    """A passage that has a vector, with its document's metadata."""

    stored_passage: StoredPassage
    vector: SparseVector
    metadata: dict[str, JsonValue]


def export(collection: Collection, format: ExportFormat, scale: int = DEFAULT_SCALE) -> Iterator[str]:
    """Yield the lines of an export file, each with its newline.

    Args:
        collection: A collection with no pending passages.
        format: "anserini" for a JSON vector collection, "opensearch" for a bulk file, or "query-weights".
        scale: Anserini's weights are multiplied by this, and rounded.

    Raises:
        InvalidArgumentError: `format` or `scale` is invalid.
        NotFoundError: The collection is empty.
        ModelError: Passages are not encoded yet, or the model changed during the export.
    """
    validate_choice("format", format, get_args(ExportFormat))
    validate_scale(scale)
    query_encoder = get_export_encoder(collection)
    tokens_by_id = {token_id: token for token, token_id in query_encoder.tokenizer.get_vocab().items()}
    if format == "query-weights":
        weights = compute_query_weights(collection.store, query_encoder)
        yield _format_line(_map_token_weights(tokens_by_id, np.arange(len(weights)), _round_weights(weights)))
        return
    format_passage = _format_anserini_passage if format == "anserini" else _format_opensearch_passage
    for passage in iter_encoded_passages(collection.store, query_encoder.model):
        weights = passage.vector["weight"]
        converted_weights = quantize_weights(weights, scale) if format == "anserini" else _round_weights(weights)
        yield from format_passage(passage, _map_token_weights(tokens_by_id, passage.vector["token"], converted_weights))


def validate_scale(scale: int) -> None:
    validate_range("scale", scale, 1, _MAX_SCALE)


def escape_whitespace(passage_id: str) -> str:
    """Percent-encode whitespace, which separates the columns of a TREC run."""
    return re.sub(r"\s", lambda match: quote(match[0]), passage_id)


def quantize_weights(weights: NDArray[Any], scale: int) -> IntArray:
    return np.rint(weights.astype(np.float64) * scale).astype(np.int64)


def get_export_encoder(collection: Collection) -> QueryEncoder:
    """Return the query encoder of a collection. Raise unless it has passages, and all of them are encoded."""
    with collection.store.open_snapshot() as snapshot:
        state, query_encoder = snapshot.state, snapshot.get_query_encoder()
    if not state.passage_count:
        raise NotFoundError(f"collection {collection.name!r} is empty. Index something first.")
    pending_count = state.splade.count_pending(state.passage_count)
    if pending_count or not query_encoder:
        raise ModelError(f"{pending_count:,} passages are not encoded yet. Run `lexpand worker` first.")
    return query_encoder


def compute_query_weights(store: Store, query_encoder: QueryEncoder) -> NDArray[np.float32]:
    """Return the query weight of every token id: the model's own, or else the IDF."""
    if query_encoder.query_weights is not None:
        return query_encoder.query_weights
    document_frequencies = np.zeros(query_encoder.vocabulary_size, np.int64)
    passage_count = 0
    for _, vector, _ in iter_encoded_passages(store, query_encoder.model):
        document_frequencies[vector["token"][vector["literal"]]] += 1
        passage_count += 1
    weights = compute_idf(passage_count, document_frequencies).astype(np.float32)
    weights[query_encoder.list_non_content_tokens()] = 0
    return weights


def iter_encoded_passages(store: Store, model: SparseModelInfo) -> Iterator[EncodedPassage]:
    """Yield every passage in order of id. Raise `ModelError` if one lacks a vector from `model`."""
    with store.open_snapshot() as snapshot:
        passage_counts = dict(snapshot.iter_passage_counts())
    for document_ids in batch_document_ids(sorted(passage_counts), passage_counts):
        yield from _read_encoded_passages(store, document_ids, model)


@retry_on_stale_read
def _read_encoded_passages(store: Store, document_ids: Sequence[str], model: SparseModelInfo) -> list[EncodedPassage]:
    with store.open_snapshot() as snapshot:
        documents, active_model = read_documents(snapshot, document_ids), snapshot.state.splade.active_model
    encoded_passages = []
    for document, passages in documents:
        for stored_passage in passages:
            if stored_passage.vector is None or stored_passage.is_provisional or active_model != model:
                raise ModelError("the collection changed during the export. Run `lexpand worker`, then export again.")
            encoded_passages.append(EncodedPassage(stored_passage, stored_passage.vector, document.metadata))
    return encoded_passages


def _format_anserini_passage(passage: EncodedPassage, weights: dict[str, float]) -> Iterator[str]:
    stored_passage = passage.stored_passage
    yield _format_line(
        {"id": escape_whitespace(stored_passage.id), "contents": stored_passage.passage.indexed_text, "vector": weights}
    )


def _format_opensearch_passage(passage: EncodedPassage, weights: dict[str, float]) -> Iterator[str]:
    stored_passage = passage.stored_passage
    id_bytes = stored_passage.id.encode()
    bulk_id = stored_passage.id if len(id_bytes) <= _MAX_BULK_ID_BYTES else sha256(id_bytes).hexdigest()
    yield _format_line({"index": {"_id": bulk_id}})
    fields = {
        "id": stored_passage.id,
        "document": stored_passage.document_id,
        "title": stored_passage.title,
        "trail": stored_passage.display_heading,
        "location": stored_passage.location,
        "text": stored_passage.passage.text,
        "metadata": passage.metadata,
        # Elasticsearch rejects a feature name that contains a dot.
        "expansions": {token: weight for token, weight in weights.items() if "." not in token},
    }
    yield _format_line(fields)


def _round_weights(weights: NDArray[Any]) -> NDArray[Any]:
    return weights.astype(float).round(_WEIGHT_DECIMALS)


def _map_token_weights(
    tokens_by_id: Mapping[int, str], token_ids: NDArray[Any], weights: NDArray[Any]
) -> dict[str, float]:
    """Return the positive weights by token text."""
    pairs = zip(map(tokens_by_id.get, token_ids.tolist()), weights.tolist(), strict=True)
    return {token: weight for token, weight in pairs if token and weight > 0}


def _format_line(value: object) -> str:
    return json.dumps(value, separators=(",", ":")) + "\n"
