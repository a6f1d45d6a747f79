"""The values that stores accept and return.

A row id is the integer that a store assigns to a passage. It is never reused for another text.
"""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, StrEnum, auto
from typing import Any, NamedTuple

from numpy.typing import NDArray

from lexpand.analysis.occurrences import Occurrences
from lexpand.analysis.stemming import DEFAULT_LANGUAGE
from lexpand.chunking import Passage, format_location
from lexpand.dense.token_table import TokenTableInfo
from lexpand.dense.vectors import DenseVector
from lexpand.ids import PASSAGE_NUMBER_BITS, format_passage_id
from lexpand.model_info import (
    DEFAULT_DENSE_MODEL,
    DEFAULT_MODEL,
    NO_MODEL,
    DenseModelInfo,
    ModelInfo,
    SparseModelInfo,
    resolve_target_model,
)
from lexpand.schema import WorkerStatus
from lexpand.scoring import QueryWeights, TermStatistics
from lexpand.sparse.vectors import SparseVector
from lexpand.utils.arrays import FloatArray, IntArray

# No document has this digest, so adding a document again replaces a stored one that has it.
INVALID_DIGEST = bytes(16)


class IndexField(StrEnum):
    """An index over the passages. Backends dispatch on it, never on a retriever. The values are stored."""

    # The analyzer's terms, with BM25 document weights. Written with the document.
    TERMS = "bm25"
    # The model's tokens, with their weights in the sparse vector. Written later by the worker.
    SPARSE_VECTORS = "splade"
    # The dense model's vectors, also written by the worker.
    DENSE_VECTORS = "dense"


# The fields that the worker writes, each with its own model.
VECTOR_FIELDS = (IndexField.SPARSE_VECTORS, IndexField.DENSE_VECTORS)
# A new collection requests these models.
INITIAL_MODELS = {IndexField.DENSE_VECTORS: DEFAULT_DENSE_MODEL}
# The model of a field for which none was ever requested. So a collection from an older format has no dense model.
FALLBACK_MODELS = {IndexField.SPARSE_VECTORS: DEFAULT_MODEL, IndexField.DENSE_VECTORS: NO_MODEL}
# The command-line option that selects each field's model, for messages.
MODEL_OPTIONS = {IndexField.SPARSE_VECTORS: "--model", IndexField.DENSE_VECTORS: "--dense-model"}
# The worker state of a collection is the first of these that one of its fields has.
_WORKER_STATES_BY_PRECEDENCE = ("loading", "expanding", "failed", "idle", "stopped")


class EncodingStage(Enum):
    """A step of the worker. Each has its own part of the encoding queue."""

    # For the passages without any SPLADE vector: an approximation by lookup, which takes almost no time.
    PROVISIONAL = auto()
    # For the passages without a dense vector.
    DENSE = auto()
    # For the passages without a SPLADE vector, or with a provisional one.
    SPLADE = auto()

    @property
    def field(self) -> IndexField:
        return IndexField.DENSE_VECTORS if self is EncodingStage.DENSE else IndexField.SPARSE_VECTORS


# The stage that writes a field's final vectors, and the stage whose passages have no vector in that field.
FINAL_STAGES = {IndexField.SPARSE_VECTORS: EncodingStage.SPLADE, IndexField.DENSE_VECTORS: EncodingStage.DENSE}
FIRST_STAGES = FINAL_STAGES | {IndexField.SPARSE_VECTORS: EncodingStage.PROVISIONAL}

# A `SparseVector` or a `DenseVector`.
type Vector = NDArray[Any]


def get_model_field(model: ModelInfo) -> IndexField:
    return IndexField.DENSE_VECTORS if isinstance(model, DenseModelInfo) else IndexField.SPARSE_VECTORS


class SparseQuery(NamedTuple):
    """A top-k query on an inverted index.

    Attributes:
        weights: The query weights, or a function that the store calls with the statistics of `term_ids`.
        allowed_row_ids: If set, only these passages are ranked.
        excluded_document_hashes: The passages of these documents are not ranked.
        required_term_ids: An optimization: the store may omit passages that lack any of these terms.
    """

    field: IndexField
    term_ids: IntArray
    weights: QueryWeights | Callable[[TermStatistics], QueryWeights]
    allowed_row_ids: Sequence[int] | None = None
    excluded_document_hashes: frozenset[int] = frozenset()
    required_term_ids: IntArray | None = None


class DenseQuery(NamedTuple):
    """A top-k query for the cosine similarity to `vector`, which has length 1. The rest is as in `SparseQuery`."""

    vector: FloatArray
    allowed_row_ids: Sequence[int] | None = None
    excluded_document_hashes: frozenset[int] = frozenset()


type IndexQuery = SparseQuery | DenseQuery


class Ranking(NamedTuple):
    """The top-k passages for an `IndexQuery`, by descending score and then by ascending sort key.

    Attributes:
        query_weights: The weights that produced the scores, or the vector of a `DenseQuery`.
        mean_length: The mean passage length in tokens. It is meaningful only for `IndexField.TERMS`.
    """

    row_ids: list[int]
    scores: list[float]
    sort_keys: IntArray
    query_weights: QueryWeights
    mean_length: float

    def get_document_hashes(self) -> list[int]:
        document_hashes: list[int] = (self.sort_keys >> PASSAGE_NUMBER_BITS).tolist()
        return document_hashes


class StoredPassage(NamedTuple):
    """A passage as a store returns it. A vector is None until the field's active model has produced it.

    Attributes:
        vector: The SPLADE vector.
        is_provisional: Whether `vector` is from `EncodingStage.PROVISIONAL`.
    """

    document_id: str
    title: str
    passage: Passage
    occurrences: Occurrences
    vector: SparseVector | None
    is_provisional: bool = False
    dense_vector: DenseVector | None = None

    def get_vector(self, field: IndexField) -> Vector | None:
        return self.dense_vector if field is IndexField.DENSE_VECTORS else self.vector

    def get_final_vector(self, field: IndexField) -> Vector | None:
        return None if field is IndexField.SPARSE_VECTORS and self.is_provisional else self.get_vector(field)

    @property
    def id(self) -> str:
        return format_passage_id(self.document_id, self.passage.number)

    @property
    def location(self) -> str:
        return format_location(self.passage, self.passage)

    @property
    def display_heading(self) -> str:
        """The heading path, or an empty string if it equals the title."""
        return "" if self.passage.heading_path == self.title else self.passage.heading_path


class FileRecord(NamedTuple):
    """What the last sync found at a path.

    Attributes:
        stat_signature: Changes when the file changes. If empty, the next sync reads the file.
        skip: Why the path was skipped, or the result of `encode_omissions` for a partly indexed file.
        display_path: The path as shown to users. Set if `skip` is.
    """

    stat_signature: str
    skip: str | None = None
    display_path: str | None = None


class FileDocument(NamedTuple):
    """The document that was read from a file."""

    id: str
    digest: bytes


@dataclass(frozen=True, slots=True, kw_only=True)
class ModelState[M: ModelInfo]:
    """The model of one vector field, and how far it has encoded the collection.

    Attributes:
        active_model: The model that produced the stored vectors.
        requested_model: The name of another model that a user has selected and no worker has loaded yet.
        encoded_count: The number of passages with a vector from `active_model`, including provisional ones.
        worker: What the worker last recorded about this field.
    """

    field: IndexField
    active_model: M | None
    requested_model: str | None
    worker: WorkerStatus
    encoded_count: int
    provisional_count: int = 0

    @property
    def target_model(self) -> str:
        """The name of the model that the worker must run, or `NO_MODEL`."""
        return resolve_target_model(self.active_model, self.requested_model, FALLBACK_MODELS[self.field])

    @property
    def target_revision(self) -> str | None:
        """The revision of `target_model`, or None until it has been loaded."""
        return self.active_model.revision if self.active_model and not self.requested_model else None

    @property
    def is_enabled(self) -> bool:
        return self.target_model != NO_MODEL

    @property
    def is_blocked(self) -> bool:
        """Whether a failure of the worker is too recent for another attempt."""
        return self.worker.state == "failed" and time.time() < (self.worker.retry_at or math.inf)

    def count_pending(self, passage_count: int) -> int:
        """Return how many of `passage_count` passages lack a final vector from `target_model`."""
        if not self.is_enabled:
            return 0
        return passage_count if self.requested_model else passage_count - self.encoded_count + self.provisional_count


class CollectionState(NamedTuple):
    """The encoding progress and the settings of a collection.

    Attributes:
        dense_only_pending_count: The number of passages that have a final SPLADE vector and no dense vector.
        token_table: None until one has been fitted for the active dense model.
        encoded_since_fit: The number of dense vectors that were written since `token_table`.
        deletion_revision: Grows with each deletion or replacement of a document. It is always 0 on Qdrant.
        configured_language: None if the user has set no language.
        has_live_worker: Whether a worker, possibly on another machine, has recently sent a heartbeat.
    """

    passage_count: int
    splade: ModelState[SparseModelInfo]
    dense: ModelState[DenseModelInfo]
    dense_only_pending_count: int
    token_table: TokenTableInfo | None
    encoded_since_fit: int
    configured_language: str | None
    has_live_worker: bool = False
    deletion_revision: int = 0

    def get_model_state(self, field: IndexField) -> ModelState[Any]:
        return self.dense if field is IndexField.DENSE_VECTORS else self.splade

    def count_pending(self, field: IndexField) -> int:
        """Return the number of passages that wait for a model. Without a token table, dense retrieval finds none."""
        if field is IndexField.DENSE_VECTORS and self.dense.is_enabled and not self.token_table:
            return self.passage_count
        return self.get_model_state(field).count_pending(self.passage_count)

    @property
    def language(self) -> str:
        return self.configured_language or DEFAULT_LANGUAGE

    @property
    def pending_count(self) -> int:
        """The length of the encoding queue: the number of passages that wait for either model."""
        splade_count, dense_count = map(self.count_pending, VECTOR_FIELDS)
        if dense_count in (0, self.passage_count):
            return max(splade_count, dense_count)
        return min(splade_count + self.dense_only_pending_count, self.passage_count)

    @property
    def missing_vector_count(self) -> int:
        """The number of final vectors left to compute. Unlike `pending_count`, it falls with either model's work."""
        return self.splade.count_pending(self.passage_count) + self.dense.count_pending(self.passage_count)

    @property
    def seconds_left(self) -> int | None:
        """The estimated time until the queue is empty, or None if the speed of a model is not known yet."""
        seconds = 0.0
        for model_state in (self.splade, self.dense):
            if pending_count := model_state.count_pending(self.passage_count):
                if not model_state.worker.passages_per_second:
                    return None
                seconds += pending_count / model_state.worker.passages_per_second
        return math.ceil(seconds)

    @property
    def worker(self) -> WorkerStatus:
        """The status of the field that says most about the worker."""
        statuses = [model_state.worker for model_state in (self.splade, self.dense) if model_state.is_enabled]
        return min(statuses, key=lambda status: _WORKER_STATES_BY_PRECEDENCE.index(status.state))

    @property
    def failure(self) -> str | None:
        """The errors of the fields on which the worker has failed."""
        errors = (status.error or "" for status in (self.splade.worker, self.dense.worker) if status.state == "failed")
        return " ".join(dict.fromkeys(errors)) or None

    def has_field_work(self, field: IndexField) -> bool:
        """Return whether passages wait for the field's model, or the token table is outdated."""
        if field is IndexField.DENSE_VECTORS and self.token_table and self.passage_count:
            return self.count_pending(field) > 0 or self.token_table.is_outdated(self.encoded_since_fit)
        return self.count_pending(field) > 0

    def list_runnable_fields(self) -> list[IndexField]:
        """Return the fields that have work which no worker failure blocks."""
        return [
            field
            for field in filter(self.has_field_work, VECTOR_FIELDS)
            if self.has_live_worker or not self.get_model_state(field).is_blocked
        ]

    @property
    def needs_worker(self) -> bool:
        return bool(self.list_runnable_fields())
