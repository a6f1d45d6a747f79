"""`Collection`, the entry point of the library."""

# A one-shot command needs only some of these.
__lazy_modules__ = [
    "lexpand.diagnostics.suggestions",
    "lexpand.excerpts",
    "lexpand.explain.explainer",
    "lexpand.highlight.hits",
    "lexpand.project.resolver",
    "lexpand.search.searcher",
    "lexpand.writer",
]

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Self

from pydantic import JsonValue

from lexpand import limits
from lexpand.analysis.stemming import normalize_language
from lexpand.diagnostics import notices
from lexpand.diagnostics.skipped_files import decode_omissions, describe_skips
from lexpand.diagnostics.suggestions import describe_unmatched_filter
from lexpand.encoding.monitor import QueueMonitor
from lexpand.encoding.supervisor import Supervisor
from lexpand.errors import CorruptIndexError, InvalidArgumentError, LexpandError
from lexpand.excerpts import read_excerpt, resolve_id
from lexpand.explain.explainer import explain_best_passage
from lexpand.highlight.hits import build_hits
from lexpand.ids import validate_deletable_ids
from lexpand.index import DEFAULT_COLLECTION, Index, normalize_collection_name
from lexpand.model_info import NO_MODEL, normalize_model_name
from lexpand.project.resolver import open_default_index
from lexpand.query.filters import parse_filter
from lexpand.ranking_config import RankingConfig
from lexpand.schema import (
    DEFAULT_FUSION,
    HYBRID_MODE,
    DeleteResult,
    Document,
    Excerpt,
    Explanation,
    FusionMethod,
    IndexResult,
    SearchResult,
    Status,
)
from lexpand.search.searcher import Retrieval, Searcher
from lexpand.storage.protocols import Snapshot
from lexpand.storage.records import VECTOR_FIELDS, IndexField
from lexpand.storage.retry import retry_on_stale_read
from lexpand.utils.validation import validate_range
from lexpand.writer import IndexWriter


class Collection:
    """Documents that are searched together. It is safe to share between threads, and to open in many processes.

    Create one with `open`. Any method can raise `StorageError`. The constructor and the attributes `index`, `store`,
    `queue` and `ranking_config` are for Lexpand's own packages, and are not stable API.
    """

    def __init__(
        self,
        index: Index,
        name: str,
        supervisor: Supervisor | None = None,
        *,
        create: bool = True,
        ranking_config: RankingConfig | None = None,
    ) -> None:
        self.name = normalize_collection_name(name)
        self.index = index
        self.store = index.open_store(name, create=create)
        self.queue = QueueMonitor(index, self.name, supervisor)
        self.ranking_config = ranking_config or RankingConfig()

    @classmethod
    def open(
        cls,
        index: str | Path | None = None,
        collection: str = DEFAULT_COLLECTION,
        *,
        model: str | Path | None = None,
        dense_model: str | Path | None = None,
        language: str | None = None,
        fusion: FusionMethod = DEFAULT_FUSION,
        create: bool = True,
        start_worker: bool = True,
    ) -> Self:
        """Open a collection.

        Args:
            index: A directory or a Qdrant URL. The default is the index of the working directory's project.
            collection: The collection's name.
            model: If set, passed to `use_model`.
            dense_model: If set, passed to `use_dense_model`.
            language: If set, passed to `use_language`.
            fusion: "rrf" for reciprocal rank fusion, or "score" for the sum of normalized scores.
            create: Whether to create the collection if it does not exist.
            start_worker: Whether to start a worker process when needed. If False, another process must encode.

        Raises:
            InvalidArgumentError: An argument is invalid. Nothing is created.
            NotFoundError: The collection does not exist, and `create` is False.
            ConfigurationError: An environment variable for Qdrant is invalid.
        """
        language = normalize_language(language) if language else None
        ranking_config = RankingConfig(fusion=fusion)
        opened_index = Index(index) if index else open_default_index(Path.cwd())
        try:
            supervisor = Supervisor(opened_index) if start_worker else None
            self = cls(opened_index, collection, supervisor, create=create, ranking_config=ranking_config)
            if language:
                self.use_language(language)
            if model:
                self.use_model(model)
            if dense_model:
                self.use_dense_model(dense_model)
        except LexpandError:
            opened_index.close()
            raise
        return self

    def use_model(self, model: str | Path) -> None:
        """Select the SPLADE model by hub name or directory. A different model encodes every passage again."""
        self.select_model(IndexField.SPARSE_VECTORS, model)

    def use_dense_model(self, model: str | Path) -> None:
        """Select the dense model by hub name or directory, or turn dense retrieval off with "none".

        A different model computes every dense vector again. The SPLADE vectors are kept.
        """
        self.select_model(IndexField.DENSE_VECTORS, model)

    def select_model(self, field: IndexField, model: str | Path) -> None:
        """Implement `use_model` and `use_dense_model`. This is not stable API."""
        model_name, model_state = normalize_model_name(model), self.store.get_state().get_model_state(field)
        if model_name == NO_MODEL and field is IndexField.SPARSE_VECTORS:
            raise InvalidArgumentError(
                f"model is {NO_MODEL!r}, which only dense_model accepts. For a directory of that name, pass ./{model}."
            )
        # Choosing no dense model is recorded even if there is none, which ends the suggestions to add one.
        if model_name != model_state.target_model or (model_name == NO_MODEL and not model_state.requested_model):
            self.store.request_model(field, model_name)

    def use_language(self, language: str) -> None:
        """Select the stemmer for the words in the script of `language`.

        Raises:
            InvalidArgumentError: `language` is unknown, or the collection has documents in another language.
        """
        language, state = normalize_language(language), self.store.get_state()
        if not state.passage_count and language != state.configured_language:
            self.store.set_language(language)
        elif language != state.language:
            raise InvalidArgumentError(
                f"language is {language!r}, but collection {self.name!r} is indexed in {state.language}. Use a new "
                f'collection, or copy the documents and vectors to one: lexpand copy "{self.index.location}" --index '
                f'"{self.index.location}" --collection {self.name} --to-collection {language} --language {language}'
            )

    def add(
        self,
        documents: Iterable[Document | Mapping[str, object]],
        progress: Callable[[IndexResult], None] | None = None,
    ) -> IndexResult:
        """Add or replace documents, each atomically. On return they are durable and searchable by BM25.

        Args:
            documents: `Document` objects or mappings with its fields. They are consumed in batches.
            progress: Called with the running counts after each batch.

        Returns:
            The counts of documents, and the length of the encoding queue. Use `wait` to wait for the worker.

        Raises:
            InvalidArgumentError: A document is invalid. Some of the preceding documents can be stored.
        """
        writer = IndexWriter(self.store)

        def on_batch_written() -> None:
            self.queue.ensure_worker()
            if progress:
                progress(writer.result.model_copy())

        writer.add_documents(documents, on_batch_written)
        return self.queue.add_queue_status(writer.result)

    def wait(
        self,
        timeout: float | None = None,
        documents: Sequence[str] | None = None,
        progress: Callable[[int], None] | None = None,
    ) -> bool:
        """Block until the worker has encoded the pending passages.

        Args:
            timeout: The maximum number of seconds to wait. The default is no limit.
            documents: If set, wait only for the documents with these ids.
            progress: Called at each poll with the number of pending passages.

        Returns:
            False if the timeout expired or the worker failed.
        """
        return self.queue.wait_until_encoded(timeout, documents, progress)

    @retry_on_stale_read
    def search(
        self,
        query: str,
        limit: int = limits.DEFAULT_HITS,
        *,
        mode: str = HYBRID_MODE,
        path: str | None = None,
        where: Mapping[str, JsonValue] | None = None,
    ) -> SearchResult:
        """Return the passages with the highest scores.

        Args:
            query: Keywords or a question. A hit must contain every "quoted phrase".
            limit: The maximum number of hits.
            mode: "hybrid", or the name of one retriever: "bm25", "splade" or "dense".
            path: Search only the documents whose id has this prefix or matches this glob.
            where: Search only the documents with these metadata values. A list matches any of its items.

        Raises:
            InvalidArgumentError: An argument is invalid, or exceeds its limit.
        """
        validate_range("limit", limit, 1, limits.MAX_HITS)
        document_filter = parse_filter(path, where)
        with self.store.open_snapshot() as snapshot:
            retrieval = Searcher(snapshot, query, mode, self.ranking_config).rank_passages(limit, document_filter)
            passages = snapshot.get_passages(list(retrieval.scores))
            hits = build_hits(retrieval, passages)
            notice = notices.join_notices(
                notices.describe_weak_hits(retrieval, passages), self._check_completeness(snapshot, retrieval)
            )
            if hits and snapshot.state.pending_count:
                self.queue.prioritize_passages(retrieval.scores)
            if not hits and snapshot.state.passage_count:
                hint = describe_unmatched_filter(snapshot, document_filter) if document_filter else None
                notice = notices.join_notices(hint, notice, describe_skips(snapshot))
        return SearchResult(hits=hits, notice=notice)

    @retry_on_stale_read
    def explain(
        self,
        query: str,
        id: str,
        *,
        mode: str = HYBRID_MODE,
        path: str | None = None,
        where: Mapping[str, JsonValue] | None = None,
    ) -> Explanation:
        """Explain the score that `search` gives a passage with the same `query`, `mode`, `path` and `where`.

        Args:
            id: A hit's id, or a document id to explain that document's best passage. It need not have matched.

        Raises:
            InvalidArgumentError: An argument is invalid, or exceeds its limit.
            NotFoundError: The document or the passage does not exist.
        """
        document_filter = parse_filter(path, where)
        with self.store.open_snapshot() as snapshot:
            document_id, passage_number, row_ids = resolve_id(snapshot, id, self.index, self.name)
            if passage_number is not None:
                row_ids = [row_ids[passage_number - 1]]
            searcher = Searcher(snapshot, query, mode, self.ranking_config)
            explanation, retrieval = explain_best_passage(searcher, document_filter, document_id, row_ids)
            explanation.notice = self._check_completeness(snapshot, retrieval)
        return explanation

    @retry_on_stale_read
    def get(self, id: str, start: int | None = None, count: int = limits.DEFAULT_EXCERPT_PASSAGES) -> Excerpt:
        """Return consecutive passages of a document.

        Args:
            id: A hit's id or a document id.
            start: The first passage number, from 1. By default, center on the hit or start at the beginning.
            count: The maximum number of passages.

        Raises:
            InvalidArgumentError: `start` or `count` is out of range.
            NotFoundError: The document or the passage does not exist.
        """
        with self.store.open_snapshot() as snapshot:
            return read_excerpt(snapshot, resolve_id(snapshot, id, self.index, self.name), start, count)

    def delete(self, ids: str | Iterable[str]) -> DeleteResult:
        """Remove documents. A removed file is excluded from syncs until it is indexed by its own path.

        Raises:
            InvalidArgumentError: One of `ids` is a passage id. Nothing is removed.
        """
        ids = [ids] if isinstance(ids, str) else list(ids)
        validate_deletable_ids(ids)
        removed_ids = IndexWriter(self.store).remove_and_exclude(ids, {})
        missing_ids = [document_id for document_id in ids if document_id not in removed_ids]
        return DeleteResult(removed=len(removed_ids), not_found=missing_ids)

    def compact(self, reload_files: Callable[[Mapping[str, str]], None] | None = None) -> None:
        """Verify the stored text, and rewrite the collection so that no file contains deleted text.

        Searches continue meanwhile, and writes wait. The damaged document of a file is removed, so that the next sync
        reads that file again. A token table that was fitted to deleted text is removed too, and dense retrieval resumes
        when the worker has fitted another.

        Args:
            reload_files: Called before the rewrite with the files of those documents, by id. It can index them.

        Raises:
            CorruptIndexError: After the rewrite, if inline documents are damaged. The message names them.
        """
        damaged_documents = self.store.invalidate_damaged_documents()
        damaged_files = {document_id: file for document_id, file in damaged_documents.items() if file}
        if damaged_files:
            IndexWriter(self.store).remove_documents(list(damaged_files))
            self.store.set_path_rules({})  # The new sync revision makes running servers sync.
        if reload_files:
            reload_files(damaged_files)
        self.store.compact()
        self.queue.ensure_worker()
        if inline_ids := sorted(damaged_documents.keys() - damaged_files.keys()):
            raise CorruptIndexError(
                f"the stored text of {len(inline_ids):,} inline documents in collection {self.name!r} is damaged: "
                f"{', '.join(map(repr, inline_ids))}. Add them again, or delete them."
            )

    def status(self) -> Status:
        """Return the collection's size and models, the worker's state, and the skipped files."""
        with self.store.open_snapshot() as snapshot:
            state, document_count = snapshot.state, snapshot.count_documents()
            omissions = decode_omissions(snapshot.list_skips())
            quarantined_ids = snapshot.list_quarantined_passages(limits.MAX_LISTED_SKIPS)
            suggestion = notices.suggest_dense_model(snapshot, self.name)
        skipped, skipped_by_reason = omissions.summarize_skips()
        worker, has_worker = state.worker.model_copy(), self.index.has_worker(state)
        if not has_worker:
            worker.state = "failed" if state.failure else "stopped"
        worker.error = state.failure or state.splade.worker.error or state.dense.worker.error
        enabled_fields = [field for field in VECTOR_FIELDS if state.get_model_state(field).is_enabled]
        return Status(
            index=self.index.location,
            collection=self.name,
            collections=self.index.list_collections(),
            documents=document_count,
            passages=state.passage_count,
            pending=state.pending_count,
            pending_by_retriever={field.value: state.count_pending(field) for field in enabled_fields},
            provisional=state.splade.provisional_count,
            seconds_left=state.seconds_left if (has_worker and not state.failure) or not state.pending_count else None,
            language=state.language,
            model=state.splade.target_model,
            revision=state.splade.target_revision,
            dense_model=state.dense.target_model if state.dense.is_enabled else None,
            dense_revision=state.dense.target_revision,
            worker=worker,
            set_aside=quarantined_ids,
            skipped=skipped,
            skipped_by_reason=skipped_by_reason,
            redactions=dict(Counter(omissions.redaction_counts).most_common(limits.MAX_LISTED_REDACTED_FILES)),
            redacted_files=len(omissions.redaction_counts),
            notice=notices.join_notices(
                self.queue.check_queue(state),
                notices.describe_quarantine(quarantined_ids),
                notices.describe_previous_index(self.index, self.name),
                suggestion,
            ),
        )

    def close(self) -> None:
        """Release the index, and stop the worker if this object started it."""
        self.queue.close()
        self.index.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _check_completeness(self, snapshot: Snapshot, retrieval: Retrieval) -> str | None:
        """Return the first reason why a search may have missed passages. If it is the queue, resume encoding."""
        if not snapshot.state.passage_count:
            return notices.describe_empty_collection(snapshot, self.index, self.name)
        if notice := notices.describe_retrieval(retrieval):
            return notice
        return self.queue.check_queue(snapshot.state) if retrieval.plan.depends_on_worker else None
