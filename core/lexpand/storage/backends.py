"""Selection of the backend for an index location, and the ways in which the backends differ."""

# qdrant-client takes over a second to import.
__lazy_modules__ = ["lexpand.storage.qdrant.catalog", "lexpand.storage.qdrant.settings"]

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from lexpand.errors import InvalidArgumentError
from lexpand.storage.protocols import Catalog
from lexpand.storage.qdrant.catalog import QdrantCatalog
from lexpand.storage.qdrant.settings import QdrantSettings
from lexpand.storage.sqlite.catalog import SqliteCatalog
from lexpand.utils.data_directory import get_data_subdirectory
from lexpand.utils.validation import validate_unicode


class Capabilities(NamedTuple):
    """The properties of a backend that callers adapt to.

    Attributes:
        has_blocking_reads: A read waits for the network, so it must not run on an event loop, and polling is costly.
        leases_passages: Workers run concurrently, each with leases on passages. Otherwise one holds the worker lock.
        is_multi_host: Other machines can own indexed files, and can run workers.
        compacts_synchronously: Deleted text is off the disk when `compact` returns.
    """

    has_blocking_reads: bool
    leases_passages: bool
    is_multi_host: bool
    compacts_synchronously: bool


class Backend(NamedTuple):
    """A backend at a normalized `location`. `directory` holds this machine's locks and the worker's log."""

    location: str
    directory: Path
    capabilities: Capabilities
    open_catalog: Callable[[], Catalog]


def resolve_backend(location: str | Path) -> Backend:
    """Select Qdrant for a URL, and the embedded backend for a directory. Nothing is opened or created.

    Raises:
        InvalidArgumentError: `location` is a malformed URL, contains credentials, or is not valid Unicode.
    """
    if "://" in str(location):
        return _resolve_qdrant(_normalize_url(str(location)))
    return _resolve_sqlite(Path(os.path.expanduser(location)).resolve())


def _resolve_sqlite(directory: Path) -> Backend:
    validate_unicode(f"the index path {directory}", str(directory))
    capabilities = Capabilities(
        has_blocking_reads=False, leases_passages=False, is_multi_host=False, compacts_synchronously=True
    )
    return Backend(str(directory), directory, capabilities, lambda: SqliteCatalog(directory))


def _resolve_qdrant(url: str) -> Backend:
    capabilities = Capabilities(
        has_blocking_reads=True, leases_passages=True, is_multi_host=True, compacts_synchronously=False
    )
    directory = get_data_subdirectory("qdrant", url.encode())
    return Backend(url, directory, capabilities, lambda: QdrantCatalog(url, QdrantSettings.from_environment()))


def _normalize_url(url: str) -> str:
    """Validate a Qdrant URL. The messages omit the URL, because it can contain a key."""
    with suppress(ValueError):
        parts = urlsplit(url.strip())
        if "@" in parts.netloc or parts.query:
            raise InvalidArgumentError("the index URL contains a password or a query. Put the key in QDRANT_API_KEY.")
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return f"{parts.scheme}://{parts.netloc}{parts.path.rstrip('/')}"
    raise InvalidArgumentError("the index URL is not a valid Qdrant URL. Use the form http://localhost:6333.")
