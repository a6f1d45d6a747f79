"""The schema of a collection in Qdrant: its kinds of points, its vectors and its payload indexes.

A passage is a point with an integer id, which is its row id. The first passage of a document is its head, and also
holds the document's digest and metadata. Everything else is a record: a point with a UUID and no vector. The meta
point is the record that holds the collection's settings.
"""

import uuid
from enum import StrEnum
from typing import Any

from qdrant_client import models

from lexpand.model_info import ModelInfo
from lexpand.storage.qdrant import keys

type Payload = dict[str, Any]

FORMAT_VERSION = 4

BM25_VECTOR = "lexpand-bm25"
SPLADE_VECTOR = "lexpand-splade"
# The model tokens that a passage contains literally. It exists only so that Qdrant counts their document frequencies.
LITERAL_VECTOR = "lexpand-literal"
# A collection belongs to Lexpand if it has all of these, so adding one would hide the existing collections.
SPARSE_VECTORS = {
    BM25_VECTOR: models.SparseVectorParams(modifier=models.Modifier.IDF),
    SPLADE_VECTOR: models.SparseVectorParams(),
    LITERAL_VECTOR: models.SparseVectorParams(modifier=models.Modifier.IDF),
}

_PREFIX_INDEX = models.KeywordIndexParams(type=models.KeywordIndexType.KEYWORD, prefix=True)
PAYLOAD_INDEXES: dict[str, models.PayloadFieldSchema] = {
    keys.DOCUMENT_ID: _PREFIX_INDEX,
    keys.FILE: _PREFIX_INDEX,
    keys.KIND: models.PayloadSchemaType.KEYWORD,
    keys.MODEL_TAG: models.PayloadSchemaType.KEYWORD,
    keys.DENSE_MODEL_TAG: models.PayloadSchemaType.KEYWORD,
    keys.METADATA_HASHES: models.PayloadSchemaType.KEYWORD,
    keys.EXTENSION: models.PayloadSchemaType.KEYWORD,
    keys.VERSION: models.PayloadSchemaType.INTEGER,
    keys.NUMBER: models.PayloadSchemaType.INTEGER,
    keys.TOKEN_COUNT: models.PayloadSchemaType.INTEGER,
    keys.TEXT_HASH: models.PayloadSchemaType.INTEGER,
    keys.LEASE_EXPIRY: models.PayloadSchemaType.INTEGER,
    keys.DOCUMENT_HASH: models.PayloadSchemaType.INTEGER,
}

# The model tag of a passage that has never been encoded.
UNENCODED_TAG = ""
PROVISIONAL_TAG_SUFFIX = " provisional"
NO_LEASE = 0
# An encoded passage needs no lease, so the index of lease expiries is reused to find the quarantined passages.
QUARANTINE_LEASE = -1

META_POINT_ID = str(uuid.uuid5(uuid.NAMESPACE_URL, "lexpand/meta"))


class PointKind(StrEnum):
    """What a point represents. The values are stored."""

    # The states of a passage, in order: invisible, visible with its whole document, and without any other version.
    STAGED = "staged"
    PUBLISHED = "published"
    SETTLED = "settled"
    # Records. A file record has the kind `SKIPPED_FILE` if it has a skip, but its id always derives from `FILE`.
    FILE = "file"
    SKIPPED_FILE = "skip"
    PATH_RULE = "choice"
    ROOT = "root"
    QUERY_ENCODER = "vocabulary"
    TABLE_PAGE = "page"


def compute_record_id(kind: PointKind, name: str) -> str:
    return str(uuid.uuid5(uuid.NAMESPACE_URL, f"lexpand/{kind}/{name}"))


def format_model_tag(model: ModelInfo | None, *, is_provisional: bool = False) -> str:
    """Return the tag of the passages that `model` has encoded. Without a model, return a tag that no passage has."""
    tag = model.tag if model else "none"
    return tag + PROVISIONAL_TAG_SUFFIX if is_provisional else tag


def format_dense_vector_name(dimension: int) -> str:
    """Return the name of a dense vector. It is added to a collection with the first model that has `dimension`."""
    return f"lexpand-dense-{dimension}"
