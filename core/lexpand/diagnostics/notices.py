"""Notices: why a result may be incomplete, and what to do about it. These functions have no side effects."""

__lazy_modules__ = ["lexpand.search.planner", "lexpand.search.searcher"]  # A status needs no search code.

from collections.abc import Sequence
from pathlib import Path

from lexpand.analysis.occurrences import contains_terms
from lexpand.diagnostics.skipped_files import describe_skips
from lexpand.index import DEFAULT_COLLECTION, Index
from lexpand.model_info import DEFAULT_DENSE_MODEL, MULTILINGUAL_DENSE_MODEL
from lexpand.search.planner import is_dense
from lexpand.search.searcher import Retrieval
from lexpand.storage.protocols import SearchReader, SyncStateReader
from lexpand.storage.records import CollectionState, IndexField, StoredPassage
from lexpand.subwords import find_dominant_script
from lexpand.utils.durations import format_duration

# The dominant script is estimated from this many passages.
_SCRIPT_SAMPLE_SIZE = 32


def join_notices(*notices: str | None) -> str | None:
    """Join the notices that are set. Return None if none is."""
    return " ".join(filter(None, notices)) or None


def describe_empty_collection(reader: SyncStateReader, index: Index, collection_name: str) -> str:
    other_names = ", ".join(name for name in index.list_collections() if name != collection_name)
    fix = join_notices(
        describe_skips(reader),
        f"Other collections: {other_names}. To search one, pass its name as collection." if other_names else None,
        describe_previous_index(index, collection_name),
    )
    return f"The collection {collection_name!r} is empty. {fix or 'Index some documents first.'}"


def describe_previous_index(index: Index, collection_name: str) -> str | None:
    if not index.previous_location:
        return None
    return (
        f"An earlier directory at this project's path has its own index, {index.previous_location}, and keeps it if it "
        f'was moved. To take over its documents, run this for each collection: lexpand copy "{index.location}" '
        f'--index "{index.previous_location}" --collection {collection_name}'
    )


def describe_retrieval(retrieval: Retrieval) -> str | None:
    """Return the first reason, apart from the encoding queue, why a search may have missed passages."""
    if not retrieval.is_exhaustive:
        return (
            f"Only the top {retrieval.config.max_phrase_candidates:,} passages with the phrase's words were checked "
            "for it. Add a rarer word to the phrase, or a filter."
        )
    if retrieval.plan.query.phrases and not retrieval.scores:
        return "No passage searched has the quoted words in that order. Try without the quotation marks."
    return retrieval.plan.notice


def describe_weak_hits(retrieval: Retrieval, passages: Sequence[StoredPassage]) -> str | None:
    """Warn if only dense retrieval supports the hits, because it finds the nearest passages even for nonsense."""
    queries, rankings = retrieval.plan.retriever_queries, retrieval.rankings
    sparse_names = [name for name in rankings if not is_dense(name)]
    if not passages or len(sparse_names) == len(rankings):
        return None
    for row_id, stored_passage in zip(retrieval.scores, passages, strict=True):
        post_filters = (queries[name].accepts_candidate for name in sparse_names if row_id in rankings[name].row_ids)
        if any(accepts is None or accepts(stored_passage) for accepts in post_filters):
            return None
        if contains_terms(stored_passage.occurrences, retrieval.plan.query.term_ids).any():
            return None
    return "No hit has a word of the query. These are only the passages closest in meaning, and may be unrelated."


def describe_queue(state: CollectionState, blocker: str | None) -> str | None:
    """Describe the pending passages and the worker. `blocker` says why no worker is running, if none is."""
    failure = f"The worker failed: {state.failure}" if state.failure else None
    if not state.pending_count:
        return failure
    activity = blocker or (_describe_worker_activity(state) if state.needs_worker else None)
    return join_notices(_describe_backlog(state), failure, None if failure and not blocker else activity)


def describe_quarantine(quarantined_ids: Sequence[str]) -> str | None:
    if not quarantined_ids:
        return None
    return (
        f"Only BM25 finds the passages that the model failed on, such as {quarantined_ids[0]}. "
        "Each is retried when its text or the model changes."
    )


def suggest_dense_model(reader: SearchReader, collection_name: str) -> str | None:
    """Suggest a dense model if the collection's own cannot read its text, or if it has none from an older release."""
    dense = reader.state.dense
    if dense.requested_model and (dense.requested_model != DEFAULT_DENSE_MODEL or dense.active_model):
        return None  # The user has just made a choice.
    if dense.active_model and dense.active_model.is_multilingual:
        return None
    option = "" if collection_name == DEFAULT_COLLECTION else f" --collection {collection_name}"
    command = f"lexpand worker{option} --dense-model"
    script = find_dominant_script(reader.sample_texts(_SCRIPT_SAMPLE_SIZE))
    if script not in (dense.active_model.scripts if dense.active_model else ("LATIN",)):
        return (
            f"Most of this collection is in the {script if script == 'CJK' else script.title()} script, which the "
            f"default models cannot read. To search it by meaning, run `{command} {MULTILINGUAL_DENSE_MODEL}`."
        )
    if not dense.is_enabled:
        return f"This collection has no dense retriever. To rank better, run `{command} {DEFAULT_DENSE_MODEL}`."
    return None


def _describe_backlog(state: CollectionState) -> str:
    for model_state in (state.splade, state.dense):
        if model_state.requested_model and model_state.active_model:
            return f"Results come from {model_state.active_model.name} until {model_state.requested_model} has loaded."
    total = f"{state.passage_count:,} passages"
    if unexpanded_count := state.passage_count - state.splade.encoded_count:
        has_dense_vectors = state.count_pending(IndexField.DENSE_VECTORS) < unexpanded_count and state.dense.is_enabled
        consequence = "SPLADE does not find them" if has_dense_vectors else "only BM25 finds them"
        return f"{unexpanded_count:,} of {total} are not encoded yet, so {consequence}."
    return f"{state.pending_count:,} of {total} are not fully encoded yet, so the ranking will still improve."


def _describe_worker_activity(state: CollectionState) -> str:
    if state.worker.state == "expanding":
        time_left = f": about {format_duration(seconds)} left" if (seconds := state.seconds_left) else ""
        return f"The worker is encoding them{time_left}."
    is_dense = state.dense.worker.state == "loading" or not state.count_pending(IndexField.SPARSE_VECTORS)
    model_name = (state.dense if is_dense else state.splade).target_model
    if megabytes := state.worker.downloaded_megabytes:
        return f"The worker is loading {model_name}: {megabytes:,} MB downloaded."
    download_note = "" if Path(model_name).is_absolute() else " The first use downloads it."
    return f"The worker is loading {model_name}.{download_note}"
