"""Copying a collection, with its vectors, to another collection on any backend."""

from collections.abc import Callable, Sequence

from lexpand.analysis.analyzer import AnalyzedDocument, Analyzer
from lexpand.collection import Collection
from lexpand.dense.token_table import count_pages, create_table_version
from lexpand.errors import InvalidArgumentError, ModelError
from lexpand.model_info import ModelInfo
from lexpand.schema import IndexResult
from lexpand.storage.protocols import Store
from lexpand.storage.reading import StoredDocument, batch_document_ids, read_documents
from lexpand.storage.records import (
    FINAL_STAGES,
    INITIAL_MODELS,
    VECTOR_FIELDS,
    CollectionState,
    FileRecord,
    IndexField,
    get_model_field,
)
from lexpand.storage.retry import retry_on_stale_read
from lexpand.writer import IndexWriter


def copy(
    source: Collection,
    target: Collection,
    *,
    delete: bool = False,
    progress: Callable[[int, int], None] = lambda completed_count, total_count: None,
) -> IndexResult:
    """Add or replace every document of `source` in `target`. Unchanged ones are skipped, so a copy can be resumed.

    Args:
        source: The collection to read.
        target: The collection to write. If it is empty and has no language, it takes that of `source`.
        delete: Whether to remove the documents of `target` that `source` lacks.
        progress: Called after each batch with the number of copied documents and the total.

    Returns:
        The counts of documents, and the length of the target's encoding queue.

    Raises:
        InvalidArgumentError: The collections are the same, or a file would replace an inline document of `target`.
        ModelError: `target` has vectors from another model, or the model of `source` changed during the copy.
    """
    if (source.index.location, source.name) == (target.index.location, target.name):
        raise InvalidArgumentError(f"source and target are both collection {source.name!r}. Choose another target.")
    models = _copy_models(source.store, target.store)
    with source.store.open_snapshot() as snapshot:
        passage_counts, path_rules = dict(snapshot.iter_passage_counts()), snapshot.get_path_rules()
        source_language = snapshot.state.language
    target_state = target.store.get_state()
    if not target_state.passage_count and not target_state.configured_language:
        target.use_language(source_language)
    target_language = target.store.get_state().language
    analyzer = None if target_language == source_language else Analyzer(target_language)

    copier = _DocumentCopier(source.store, target.store, models, analyzer)
    copied_count = 0
    for document_ids in batch_document_ids(passage_counts, passage_counts):
        copier.copy_batch(document_ids)
        copied_count += len(document_ids)
        progress(copied_count, len(passage_counts))
    _copy_token_table(source.store, target.store)
    if path_rules:
        target.store.set_path_rules(path_rules)
    if delete:
        with target.store.open_snapshot() as snapshot:
            extra_ids = list(dict(snapshot.iter_passage_counts()).keys() - passage_counts.keys())
        with source.store.open_snapshot() as snapshot:  # The listing can miss a document that was being replaced.
            source_ids = snapshot.get_digests(extra_ids).keys()
        copier.writer.remove_documents(list(extra_ids - source_ids))
    return target.queue.add_queue_status(copier.writer.result)


def _copy_models(source: Store, target: Store) -> list[ModelInfo]:
    """Give `target` the models of `source`, unless it has its own. Return those that both now have."""
    with source.open_snapshot() as snapshot:
        source_state, tokenizers = snapshot.state, (snapshot.get_query_encoder(), snapshot.get_dense_tokenizer())
    target_state = target.get_state()
    adopted_fields = []
    for field, tokenizer in zip(VECTOR_FIELDS, tokenizers, strict=True):
        target_model_state = target_state.get_model_state(field)
        target_model = target_model_state.active_model
        if not (target_model and target_model_state.encoded_count):
            if field is IndexField.SPARSE_VECTORS or _accepts_dense_model(source_state, target_state):
                adopted_fields.append((field, tokenizer))
        elif tokenizer and not target_model.produces_same_vectors(tokenizer.model):
            raise ModelError(
                f"the target was encoded by {target_model.name}, and the source by {tokenizer.model.name}. "
                "Copy to a new collection."
            )
    for field, tokenizer in adopted_fields:
        if tokenizer:
            target.request_model(field, tokenizer.model.name)
            target.activate_model(tokenizer)
        target.request_model(field, source_state.get_model_state(field).requested_model)
    active_models = (target.get_state().get_model_state(field).active_model for field in VECTOR_FIELDS)
    return [
        tokenizer.model
        for tokenizer, active_model in zip(tokenizers, active_models, strict=True)
        if tokenizer and active_model and active_model.produces_same_vectors(tokenizer.model)
    ]


def _accepts_dense_model(source: CollectionState, target: CollectionState) -> bool:
    """Return whether the target is new and has only the initial request, or has chosen the source's model itself."""
    is_new = not target.passage_count and target.dense.requested_model == INITIAL_MODELS[IndexField.DENSE_VECTORS]
    return is_new or (target.dense.is_enabled and target.dense.target_model == source.dense.target_model)


@retry_on_stale_read
def _copy_token_table(source: Store, target: Store) -> None:
    """Give `target` the table of `source` if it has none, so that it can be searched without a worker."""
    target_state = target.get_state()
    with source.open_snapshot() as snapshot:
        info, tokenizer = snapshot.state.token_table, snapshot.get_dense_tokenizer()
        if target_state.token_table or not (info and tokenizer):
            return
        pages = snapshot.read_table_pages(list(range(count_pages(tokenizer.vocabulary_size))))
    pending_count = target_state.dense.count_pending(target_state.passage_count)
    copied_info = info.model_copy(
        update={
            "version": create_table_version(),
            "deletion_revision": target_state.deletion_revision,
            "pending_count": pending_count,
            "is_copy": True,
        }
    )
    target.write_token_table(tokenizer.model, copied_info, (pages[number] for number in sorted(pages)))


class _DocumentCopier:
    """Copies documents and the final vectors of `models`. With an `analyzer`, BM25 terms are computed again."""

    def __init__(self, source: Store, target: Store, models: Sequence[ModelInfo], analyzer: Analyzer | None) -> None:
        self.writer = IndexWriter(target)
        self._source = source
        self._target = target
        self._models = {get_model_field(model): model for model in models}
        self._analyzer = analyzer

    def copy_batch(self, document_ids: list[str]) -> None:
        with self._target.open_snapshot() as snapshot:
            target_digests, target_files = snapshot.get_digests(document_ids), snapshot.get_source_files(document_ids)
            row_ids = snapshot.get_row_ids(document_ids)
            has_pending = any(snapshot.filter_pending(FINAL_STAGES[field], row_ids) for field in self._models)
        with self._source.open_snapshot() as snapshot:
            source_digests = snapshot.get_digests(document_ids)
        changed_ids = {document_id for document_id, _ in source_digests.items() - target_digests.items()}
        self.writer.result.unchanged += len(source_digests) - len(changed_ids)

        # An interrupted copy can leave unchanged documents without their vectors.
        stored_documents = self._read_source(document_ids if has_pending else sorted(changed_ids))
        documents = [
            self._reanalyze_document(document) for document, _ in stored_documents if document.id in changed_ids
        ]
        file_documents = [document for document in documents if document.file]
        for document in file_documents:
            if document.id in target_files and target_files[document.id] is None:
                raise InvalidArgumentError(
                    f"the file {document.id!r} would replace an inline document of the target. Delete that first."
                )
        self.writer.write_inline_documents([document for document in documents if not document.file], target_digests)
        # With an empty stat signature, the next sync reads the file, and finds its document unchanged.
        if records := {document.file: FileRecord("") for document in documents if document.file}:
            self.writer.write_files(file_documents, [], records, target_digests)
        self._copy_vectors(document_ids, stored_documents)

    def _copy_vectors(self, document_ids: Sequence[str], stored_documents: Sequence[StoredDocument]) -> None:
        for field, model in self._models.items():
            vectors_by_text = {
                stored_passage.passage.indexed_text: vector
                for _, passages in stored_documents
                for stored_passage in passages
                if (vector := stored_passage.get_final_vector(field)) is not None
            }
            if vectors_by_text:
                pending_texts = self._read_pending_texts(field, document_ids)
                vectors = {
                    row_id: vectors_by_text[text] for row_id, text in pending_texts.items() if text in vectors_by_text
                }
                self._target.write_vectors(model, vectors)

    def _reanalyze_document(self, document: AnalyzedDocument) -> AnalyzedDocument:
        if self._analyzer is None:
            return document
        passages = (analyzed.passage for analyzed in document.passages)
        path = document.id if document.file else None
        return document._replace(passages=self._analyzer.analyze_passages(passages, path))

    @retry_on_stale_read
    def _read_source(self, document_ids: Sequence[str]) -> list[StoredDocument]:
        with self._source.open_snapshot() as snapshot:
            documents = read_documents(snapshot, document_ids)
            if any(
                snapshot.state.get_model_state(field).active_model != model for field, model in self._models.items()
            ):
                raise ModelError("the source's model changed during the copy. Copy to a new collection.")
        return documents

    @retry_on_stale_read
    def _read_pending_texts(self, field: IndexField, document_ids: Sequence[str]) -> dict[int, str]:
        """Return the indexed text of the documents' pending passages in the target, by row id."""
        with self._target.open_snapshot() as snapshot:
            row_ids = sorted(snapshot.filter_pending(FINAL_STAGES[field], snapshot.get_row_ids(document_ids)))
            passages = snapshot.get_passages(row_ids)
        return {
            row_id: stored_passage.passage.indexed_text
            for row_id, stored_passage in zip(row_ids, passages, strict=True)
        }
