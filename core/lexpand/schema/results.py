"""The results of searching, reading, indexing and deleting, and the status of a collection."""

from typing import Annotated, Literal

from pydantic import Field, JsonValue

from lexpand.schema.base import OMIT_IF_NONE, ResultModel, RoundedFloat


class Expansion(ResultModel):
    """A `term` that the model added to a passage, and the `source` word that caused it."""

    term: str
    source: str


class Hit(ResultModel):
    """A passage that matched a query.

    Attributes:
        trail: The passage's heading path or enclosing symbol. Empty if that equals the title.
        expansions: The query words that matched only through an expansion.
    """

    id: str
    document: str
    title: str
    trail: str
    location: str
    snippet: str
    score: RoundedFloat
    expansions: list[Expansion]


class SearchResult(ResultModel):
    """Hits in descending order of score. `notice` is set if they may be incomplete, and gives the reason."""

    hits: list[Hit]
    notice: str | None = None


class Excerpt(ResultModel):
    """The text of passages `first` to `last` of a document.

    Attributes:
        passages: The number of passages in the document.
        next: The `start` of the following excerpt, or None at the end of the document.
    """

    document: str
    title: str
    metadata: dict[str, JsonValue]
    location: str
    text: str
    first: int
    last: int
    passages: int
    next: int | None


class Skip(ResultModel):
    """A file or directory that was not indexed, or not in full."""

    path: str
    reason: str


class IndexResult(ResultModel):
    """The number of documents that an indexing call added, updated, left unchanged and removed.

    Attributes:
        skipped_by_reason: Counts of all skips. Set only if `skipped` is truncated.
        pending: The number of passages in the collection's encoding queue.
    """

    added: int = 0
    updated: int = 0
    unchanged: int = 0
    removed: int = 0
    skipped: list[Skip] = []
    skipped_by_reason: dict[str, int] | None = None
    pending: int = 0
    notice: str | None = None


class DeleteResult(ResultModel):
    """The number of removed documents, and the ids and paths that matched none.

    Attributes:
        more_not_found: The number of items that were truncated from `not_found`.
    """

    removed: int
    not_found: list[str] = []
    more_not_found: int = Field(default=0, exclude_if=lambda count: not count)


class WorkerStatus(ResultModel):
    """The worker's state for one collection, and its last error.

    Attributes:
        retry_at: The Unix time of the next attempt, after a transient failure.
        downloaded_megabytes: Set while the state is "loading", if the model was not in the cache.
        passages_per_second: The model's recent speed, once it has been measured.
    """

    state: Literal["stopped", "idle", "loading", "expanding", "failed"] = "stopped"
    device: str | None = None
    error: str | None = None
    retry_at: int | None = None
    downloaded_megabytes: Annotated[int | None, OMIT_IF_NONE] = None
    passages_per_second: Annotated[float | None, OMIT_IF_NONE] = None


class Status(ResultModel):
    """The size and health of a collection.

    Attributes:
        collections: The names of all collections in the index.
        pending: The number of passages in the encoding queue, which lack a final vector from either model.
        pending_by_retriever: The same for each retriever that has a model.
        provisional: How many of SPLADE's pending passages have provisional expansions.
        seconds_left: The estimated time until `pending` is 0. None if no worker is running or has measured its speed.
        model: The SPLADE model.
        dense_model: None if the collection has no dense retriever.
        set_aside: The ids of the first quarantined passages. The model failed on them, so only BM25 finds them.
        redactions: The number of redacted credentials per file, for the files with the most.
        redacted_files: The number of files with redactions.
    """

    index: str
    collection: str
    collections: list[str]
    documents: int
    passages: int
    pending: int
    pending_by_retriever: dict[str, int]
    provisional: int
    seconds_left: int | None
    language: str
    model: str
    revision: str | None
    dense_model: str | None
    dense_revision: str | None
    worker: WorkerStatus
    set_aside: list[str]
    skipped: list[Skip]
    skipped_by_reason: dict[str, int] | None
    redactions: dict[str, int]
    redacted_files: int
    notice: str | None = None
