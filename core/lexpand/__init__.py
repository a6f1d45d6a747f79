"""Hybrid search with inference-free SPLADE and BM25, and an explanation for every hit."""

# Lazy, so that importing one submodule does not load NumPy and the tokenizer.
__lazy_modules__ = ["lexpand.collection", "lexpand.schema", "lexpand.transfer.copying", "lexpand.transfer.exporting"]

from lexpand.collection import Collection
from lexpand.errors import (
    ConfigurationError,
    CorruptIndexError,
    DiskFullError,
    InvalidArgumentError,
    LexpandError,
    ModelError,
    NotFoundError,
    StorageError,
    StoreUnavailableError,
    UnsupportedFormatError,
)
from lexpand.schema import DeleteResult, Document, Excerpt, Explanation, Hit, IndexResult, SearchResult, Status
from lexpand.transfer.copying import copy
from lexpand.transfer.exporting import export

__all__ = [
    "Collection",
    "ConfigurationError",
    "CorruptIndexError",
    "DeleteResult",
    "DiskFullError",
    "Document",
    "Excerpt",
    "Explanation",
    "Hit",
    "IndexResult",
    "InvalidArgumentError",
    "LexpandError",
    "ModelError",
    "NotFoundError",
    "SearchResult",
    "Status",
    "StorageError",
    "StoreUnavailableError",
    "UnsupportedFormatError",
    "copy",
    "export",
]
