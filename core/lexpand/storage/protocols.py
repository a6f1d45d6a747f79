"""The interface of a storage backend, split by job. One class per backend implements `Snapshot`, and one `Store`.

Any method can raise `StorageError`. A `paths` argument selects the absolute paths themselves and everything under
them, and None selects all. The tests in tests/contract run against every backend.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol

from pydantic import JsonValue

from lexpand.analysis.analyzer import AnalyzedDocument
from lexpand.dense.token_table import TokenTableInfo
from lexpand.model_info import DenseModelInfo, ModelInfo
from lexpand.query.filters import DocumentFilter
from lexpand.schema import WorkerStatus
from lexpand.sparse.query_encoder import QueryEncoder
from lexpand.storage.records import (
    CollectionState,
    EncodingStage,
    FileDocument,
    FileRecord,
    IndexField,
    IndexQuery,
    Ranking,
    StoredPassage,
    Vector,
)
from lexpand.subwords import SubwordTokenizer
from lexpand.utils.arrays import FloatArray


class SearchReader(Protocol):
    """The reads that retrievers and the searcher need."""

    @property
    def state(self) -> CollectionState: ...

    def get_query_encoder(self) -> QueryEncoder | None:
        """Return the query side of the active SPLADE model, or None if no model has been activated."""

    def get_dense_tokenizer(self) -> SubwordTokenizer[DenseModelInfo] | None:
        """Return the tokenizer of the active dense model, or None if there is none."""

    def get_token_rows(self, token_ids: Sequence[int]) -> FloatArray:
        """Return the tokens' rows of the token table, which must exist: (tokens, dimension)."""

    def read_table_pages(self, page_numbers: Sequence[int]) -> dict[int, bytes]:
        """Return pages of the token table by number, without caching them."""

    def search(
        self, queries: Mapping[str, IndexQuery], top_k: int, document_filter: DocumentFilter | None
    ) -> dict[str, Ranking]:
        """Run several queries in one round trip.

        Args:
            queries: By arbitrary names. Several can use the same field.
            top_k: The maximum number of passages per query.
            document_filter: Applied before the top-k selection.

        Returns:
            A ranking under each name, in the order of `queries`. It has only passages with a score above 0.
            In a large collection, the ranking of a `DenseQuery` is approximate, and its scores are still exact.

        Raises:
            InvalidArgumentError: The filter has an operator key, or matches more ids than the backend can list.
        """

    def get_passages(self, row_ids: Sequence[int]) -> list[StoredPassage]:
        """Return the passages in the order of `row_ids`, which must come from this snapshot."""

    def filter_pending(self, stage: EncodingStage, row_ids: Sequence[int]) -> set[int]:
        """Return the subset of `row_ids` that waits for `stage`."""

    def sample_texts(self, limit: int) -> tuple[str, ...]:
        """Return the indexed texts of `limit` passages from all over the collection, or of all if it has fewer.

        The sample stays the same while the documents do.
        """


class DocumentReader(Protocol):
    """Lookups of documents by id. A result omits the ids that do not exist."""

    def count_documents(self, paths: Sequence[str] | None = None) -> int:
        """Count the documents that were read from `paths`, or all documents, including inline ones."""

    def iter_passage_counts(self) -> Iterator[tuple[str, int]]:
        """Yield the id and the number of passages of every document."""

    def get_row_ids(self, document_ids: Sequence[str]) -> list[int]:
        """Return the row ids of the documents' passages, sorted by document id and passage number."""

    def get_digests(self, document_ids: Sequence[str]) -> dict[str, bytes]:
        """Return each document's digest, by id."""

    def get_source_files(self, document_ids: Sequence[str]) -> dict[str, str | None]:
        """Return each document's absolute file path, or None for an inline document, by id."""

    def get_metadata(self, document_id: str) -> dict[str, JsonValue]:
        """Return the metadata of a document that exists in this snapshot."""

    def has_metadata_key(self, key: str) -> bool | None:
        """Return whether any document has the dotted `key`, or None if the backend cannot determine that quickly."""

    def list_quarantined_passages(self, limit: int) -> list[str]:
        """Return the ids of at most `limit` passages whose vector is `QUARANTINED_VECTOR`."""


class SyncStateReader(Protocol):
    """What earlier syncs recorded about the file system."""

    def get_file_documents(self, paths: Sequence[str]) -> dict[str, FileDocument]:
        """Return the documents that were read from `paths`, by file."""

    def get_stat_signatures(self, paths: Sequence[str] | None = None) -> dict[str, str]:
        """Return `FileRecord.stat_signature` for each record, by path."""

    def list_skips(self, paths: Sequence[str] | None = None) -> list[tuple[str, str]]:
        """Return `FileRecord.display_path` and `FileRecord.skip` for each record that has a skip."""

    def get_path_rules(self) -> dict[str, bool]:
        """Return the paths that users have named: True if included in syncs, and False if excluded."""

    def get_sync_revision(self) -> int:
        """Return a number that changes when a sync is needed: a new path rule, a move, or a displaced file id."""

    def get_directory_identity(self, path: str) -> str | None:
        """Return the serialized `DirectoryIdentity` that was last recorded for `path`."""

    def list_recorded_directories(self) -> list[str]:
        """Return the roots, named directories and mount points that have a recorded identity."""


class Snapshot(SearchReader, DocumentReader, SyncStateReader, Protocol):
    """A consistent view of a collection.

    A backend without transactions raises `StaleReadError` instead, if a concurrent write invalidates a read.
    """


class DocumentStore(Protocol):
    """Writes of documents. A write is durable, is atomic per document, and is visible in every later snapshot."""

    def write_documents(self, documents: Sequence[AnalyzedDocument], removed_ids: Sequence[str]) -> set[str]:
        """Add or replace `documents`, and delete `removed_ids`.

        A new passage reuses the final vectors of any stored passage with the same indexed text. Replacing or deleting a
        file's document deletes its `FileRecord`. Even an empty write completes an interrupted earlier one.

        Returns:
            The ids, from both arguments, that existed before.

        Raises:
            DiskFullError: The store has no room.
        """

    def set_language(self, language: str) -> None:
        """Record the analysis language. Stored passages are not analyzed again."""

    def invalidate_damaged_documents(self) -> dict[str, str | None]:
        """Set the digest of each document whose stored text fails its checksum to `INVALID_DIGEST`.

        Returns:
            The source file of each such document, or None for an inline document, by id.
        """

    def compact(self) -> None:
        """Remove all remains of deleted documents, as far as the backend supports that.

        A token table shows which tokens the collection had. So one whose fit began before a deletion is deleted too,
        and is not accepted later.
        """


class SyncStateStore(Protocol):
    """Writes of file documents and of the state that syncs keep."""

    def write_files(
        self, documents: Sequence[AnalyzedDocument], removed_paths: Sequence[str], records: Mapping[str, FileRecord]
    ) -> int:
        """Write the documents of files, like `DocumentStore.write_documents`.

        An inline document takes precedence over a file: a document whose id belongs to an inline document is
        dropped, together with its record. Each backend enforces this atomically.

        Args:
            documents: Each has a `file`.
            removed_paths: The files whose documents and records are deleted.
            records: By path. Written after the deletions.

        Returns:
            The number of documents that `removed_paths` deleted.
        """

    def set_path_rules(self, rules: Mapping[str, bool]) -> None:
        """Replace the rules at and under the paths in `rules`, and change the sync revision, even if it is empty."""

    def set_directory_identity(self, path: str, identity: str) -> None:
        """Record which directory is at `path`."""

    def move_directory(self, source: str, target: str) -> None:
        """Rewrite the paths of the documents, file records, rules and roots at or under `source` to `target`."""


class EncodingQueue(Protocol):
    """The worker's interface. The encoding queue is the set of passages that lack a final vector of an active model."""

    def claim_passages(self, stage: EncodingStage, limit: int, urgent_row_ids: Sequence[int] = ()) -> dict[int, str]:
        """Return the indexed text of at most `limit` passages that wait for `stage`, by row id.

        No other worker holds them. The documents of `urgent_row_ids` come first, then prose, and then all others.
        """

    def write_vectors(self, model: ModelInfo, vectors: Mapping[int, Vector], *, is_provisional: bool = False) -> None:
        """Store vectors by row id, in the field of `model`. A provisional vector never replaces another vector.

        The vectors of deleted passages are dropped, and all are if `model` is not active.
        """

    def write_token_table(self, model: DenseModelInfo, info: TokenTableInfo, pages: Iterable[bytes]) -> None:
        """Replace the token table atomically, unless `model` is not active or `compact` has excluded the table."""

    def request_model(self, field: IndexField, name: str | None) -> None:
        """Select the model that the worker must run, or with None, the active model. Reset its worker status.

        `NO_MODEL` deactivates the dense model at once.
        """

    def activate_model(self, tokenizer: SubwordTokenizer[Any]) -> None:
        """Make the loaded model of `tokenizer` active, unless another has been requested since.

        If it produces different vectors than the field's previous model, every passage returns to the queue.
        """

    def set_worker_status(self, field: IndexField, status: WorkerStatus) -> None:
        """Record the worker's state for `field`, for all processes to read."""

    def record_heartbeat(self, is_alive: bool) -> None:
        """Tell other machines that a worker is running, or that it has stopped."""


class Store(DocumentStore, SyncStateStore, EncodingQueue, Protocol):
    """One collection. It is safe for concurrent use by threads and by processes."""

    def open_snapshot(self) -> AbstractContextManager[Snapshot]:
        """Return a context manager for reading the current contents."""

    def get_state(self) -> CollectionState:
        """Return the state of a new snapshot."""

    def close(self) -> None:
        """Release connections and mapped files."""


class Catalog(Protocol):
    """The collections of one index."""

    def list_collections(self) -> list[str]:
        """Return the names of the collections, in any order."""

    def create_collection(self, name: str) -> None:
        """Create an empty collection. It is not an error if another process has just created it."""

    def open_store(self, name: str) -> Store:
        """Open an existing collection, and migrate it to the current format.

        Raises:
            UnsupportedFormatError: The format is newer, or has no migration. The first read may raise this instead.
        """

    def close(self) -> None:
        """Release connections."""
