"""Conversion between the values of the storage protocols and Qdrant's points."""

import json
from base64 import b64decode, b64encode
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray
from qdrant_client import models

from lexpand.analysis.analyzer import AnalyzedDocument
from lexpand.analysis.occurrences import OCCURRENCE_DTYPE, Occurrences
from lexpand.chunking import Passage, build_indexed_text
from lexpand.dense.vectors import DenseVector
from lexpand.ids import compute_document_hash, get_extension
from lexpand.model_info import SparseModelInfo
from lexpand.query.filters import flatten_metadata
from lexpand.sparse.query_encoder import QueryEncoder
from lexpand.sparse.vectors import QUARANTINED_VECTOR, SPARSE_VECTOR_DTYPE
from lexpand.storage.qdrant import keys, schema
from lexpand.storage.qdrant.meta import CollectionMeta
from lexpand.storage.qdrant.schema import Payload, PointKind
from lexpand.storage.qdrant.vectors import build_bm25_vector, build_literal_vector, build_splade_vector
from lexpand.storage.records import FileRecord, StoredPassage
from lexpand.subwords import SubwordTokenizer
from lexpand.utils.hashing import hash_text

ROW_ID_BITS = 63
# The payload keys that `decode_indexed_text` and `decode_document_version` read.
INDEXED_TEXT_KEYS = [keys.HEADING_PATH, keys.TEXT]
DOCUMENT_VERSION_KEYS = [keys.DOCUMENT_ID, keys.VERSION, keys.FILE]


class DocumentVersion(NamedTuple):
    """One stored version of a document. `file` is None for an inline document."""

    document_id: str
    version: int
    file: str | None


def encode_passages(document: AnalyzedDocument, version: int) -> Iterator[tuple[int, Payload]]:
    """Yield the row id and the payload of each passage, staged and without a vector."""
    document_fields = {
        keys.KIND: PointKind.STAGED,
        keys.DOCUMENT_ID: document.id,
        keys.DOCUMENT_HASH: compute_document_hash(document.id),
        keys.VERSION: version,
        keys.PASSAGE_COUNT: len(document.passages),
        keys.TITLE: document.title,
        keys.FILE: document.file,
        keys.EXTENSION: get_extension(document.id),
        keys.METADATA_HASHES: sorted({hash_metadata_pair(*pair) for pair in flatten_metadata(document.metadata)}),
        keys.MODEL_TAG: schema.UNENCODED_TAG,
        keys.DENSE_MODEL_TAG: schema.UNENCODED_TAG,
        keys.LEASE_EXPIRY: schema.NO_LEASE,
    }
    for passage, occurrences in document.passages:
        payload = document_fields | {key: getattr(passage, name) for name, key in keys.PASSAGE_FIELDS.items()}
        payload[keys.TOKEN_COUNT] = len(occurrences)
        payload[keys.TEXT_HASH] = hash_text(passage.indexed_text)
        payload[keys.OCCURRENCES] = encode_array(occurrences.astype(OCCURRENCE_DTYPE))
        if passage.number == 1:
            payload[keys.DIGEST] = document.digest.hex()
            payload[keys.METADATA] = json.dumps(document.metadata, ensure_ascii=False)
        row_id = hash_text(f"{version} {passage.number} {document.id}") % (1 << ROW_ID_BITS)
        yield row_id, payload


def build_passage_point(row_id: int, payload: Payload, mean_length: float) -> models.PointStruct:
    """Return the point with `payload`, and with the vectors that derive from it."""
    vectors: dict[str, models.Vector] = {
        schema.BM25_VECTOR: build_bm25_vector(decode_occurrences(payload), mean_length)
    }
    # A vector of zeros has no cosine.
    if payload.get(keys.DENSE_MODEL_TAG) and (dense_vector := decode_dense_vector(payload)).any():
        vectors[schema.format_dense_vector_name(len(dense_vector))] = dense_vector.astype(float).tolist()
    if payload[keys.MODEL_TAG] != schema.UNENCODED_TAG:
        vector = _decode_array(payload[keys.VECTOR], SPARSE_VECTOR_DTYPE)
        vectors[schema.SPLADE_VECTOR] = build_splade_vector(vector)
        vectors[schema.LITERAL_VECTOR] = build_literal_vector(vector)
        if vector.tobytes() == QUARANTINED_VECTOR.tobytes():
            payload = payload | {keys.LEASE_EXPIRY: schema.QUARANTINE_LEASE}
    return models.PointStruct(id=row_id, vector=vectors, payload=payload)


def decode_passage(payload: Payload, meta: CollectionMeta) -> StoredPassage:
    """Decode a passage, without the vectors of models that are not active."""
    passage = Passage(**{name: payload[key] for name, key in keys.PASSAGE_FIELDS.items()})
    has_vector = payload[keys.MODEL_TAG] in meta.splade.encoded_tags
    return StoredPassage(
        payload[keys.DOCUMENT_ID],
        payload[keys.TITLE],
        passage,
        decode_occurrences(payload),
        vector=_decode_array(payload[keys.VECTOR], SPARSE_VECTOR_DTYPE) if has_vector else None,
        is_provisional=has_vector and payload[keys.MODEL_TAG] != meta.splade.tag,
        dense_vector=decode_dense_vector(payload) if payload.get(keys.DENSE_MODEL_TAG) == meta.dense.tag else None,
    )


def decode_dense_vector(payload: Payload) -> DenseVector:
    return _decode_array(payload[keys.DENSE_VECTOR], np.int8)


def decode_occurrences(payload: Payload) -> Occurrences:
    return _decode_array(payload[keys.OCCURRENCES], OCCURRENCE_DTYPE)


def decode_indexed_text(payload: Payload) -> str:
    return build_indexed_text(payload[keys.HEADING_PATH], payload[keys.TEXT])


def decode_document_version(payload: Payload) -> DocumentVersion:
    return DocumentVersion(payload[keys.DOCUMENT_ID], payload[keys.VERSION], payload.get(keys.FILE))


def hash_metadata_pair(key: str, value: str) -> str:
    """Return a short keyword for a metadata key and one value, so that one payload index serves every key."""
    return f"{hash_text(json.dumps([key, value])):x}"


def build_file_point(path: str, record: FileRecord) -> models.PointStruct:
    payload = {
        keys.KIND: PointKind.SKIPPED_FILE if record.skip else PointKind.FILE,
        keys.FILE: path,
        keys.STAT_SIGNATURE: record.stat_signature,
        keys.SKIP: record.skip,
        keys.DISPLAY_PATH: record.display_path,
    }
    return models.PointStruct(id=schema.compute_record_id(PointKind.FILE, path), vector={}, payload=payload)


def build_path_rule_point(path: str, is_included: bool) -> models.PointStruct:
    return build_record_point(PointKind.PATH_RULE, path, {keys.FILE: path, keys.IS_INCLUDED: is_included})


def build_root_point(root: str, identity: str) -> models.PointStruct:
    return build_record_point(PointKind.ROOT, root, {keys.FILE: root, keys.ROOT_IDENTITY: identity})


def build_tokenizer_point(tokenizer: SubwordTokenizer[Any]) -> models.PointStruct:
    payload = {
        keys.TOKENIZER: tokenizer.tokenizer_json,
        keys.QUERY_WEIGHTS: b64encode(tokenizer.serialize_weights() or b"").decode(),
    }
    return build_record_point(PointKind.QUERY_ENCODER, tokenizer.model.tag, payload)


def decode_query_encoder(model: SparseModelInfo, payload: Payload) -> QueryEncoder:
    return QueryEncoder.deserialize(model, payload[keys.TOKENIZER], b64decode(payload[keys.QUERY_WEIGHTS]))


def encode_array(array: NDArray[Any]) -> str:
    return b64encode(array.tobytes()).decode()


def _decode_array(text: str, dtype: DTypeLike) -> NDArray[Any]:
    return np.frombuffer(b64decode(text), dtype)


def build_record_point(kind: PointKind, name: str, payload: Payload) -> models.PointStruct:
    return models.PointStruct(id=schema.compute_record_id(kind, name), vector={}, payload={keys.KIND: kind, **payload})
