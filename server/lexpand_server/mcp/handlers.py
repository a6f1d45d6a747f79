"""The implementation of each tool. A handler takes validated arguments, and can raise `LexpandError`."""

import time
from collections.abc import Awaitable, Callable, Sequence

import anyio
from anyio.to_thread import run_sync

from lexpand import Collection, limits
from lexpand.diagnostics.notices import join_notices
from lexpand.schema import DeleteResult, Excerpt, Explanation, IndexResult, SearchResult, Status
from lexpand_indexer.ingest import deletion
from lexpand_server.mcp.arguments import (
    DeleteDocumentsArguments,
    ExplainMatchArguments,
    GetDocumentArguments,
    IndexDocumentsArguments,
    SearchArguments,
    ToolArguments,
)
from lexpand_server.mcp.jobs import IndexingJob
from lexpand_server.mcp.polling import wait_until
from lexpand_server.mcp.state import ServerState

# Sends an MCP progress notification with the progress, the total and a message.
type ProgressReporter = Callable[[float, float | None, str], Awaitable[None]]

_PROGRESS_INTERVAL_SECONDS = 0.5


async def search_passages(state: ServerState, arguments: SearchArguments, _: ProgressReporter) -> SearchResult:
    def run_search(collection: Collection) -> SearchResult:
        result = collection.search(
            arguments.query, arguments.limit, mode=arguments.mode, path=arguments.path, where=arguments.where
        )
        result.notice = join_notices(state.describe_indexing(collection), result.notice)
        return result

    return await state.read_collection(arguments.collection, run_search)


async def explain_match(state: ServerState, arguments: ExplainMatchArguments, _: ProgressReporter) -> Explanation:
    def build_explanation(collection: Collection) -> Explanation:
        explanation = collection.explain(
            arguments.query, arguments.id, mode=arguments.mode, path=arguments.path, where=arguments.where
        )
        explanation.notice = join_notices(state.describe_indexing(collection), explanation.notice)
        return explanation

    return await state.read_collection(arguments.collection, build_explanation)


async def get_document(state: ServerState, arguments: GetDocumentArguments, _: ProgressReporter) -> Excerpt:
    def read_excerpt(collection: Collection) -> Excerpt:
        return collection.get(arguments.id, arguments.start or None, arguments.count)

    return await state.read_collection(arguments.collection, read_excerpt)


async def get_status(state: ServerState, arguments: ToolArguments, _: ProgressReporter) -> Status:
    def read_status(collection: Collection) -> Status:
        status = collection.status()
        status.notice = join_notices(
            state.describe_indexing(collection),
            state.collections.model_arbiter.describe_conflict(collection),
            status.notice,
        )
        return status

    return await state.read_collection(arguments.collection, read_status)


async def delete_documents(
    state: ServerState, arguments: DeleteDocumentsArguments, _: ProgressReporter
) -> DeleteResult:
    paths = [state.roots.resolve_path(path) for path in arguments.paths]

    def run_deletion() -> DeleteResult:
        collection = state.collections.get_collection(arguments.collection)
        return deletion.delete_documents(collection, arguments.ids, paths)

    return await run_sync(run_deletion)


async def index_documents(
    state: ServerState, arguments: IndexDocumentsArguments, report_progress: ProgressReporter
) -> IndexResult:
    """Start a job, then wait for it and for the encoding, in total for at most `limits.CALL_TIMEOUT_SECONDS`."""
    start_time = time.monotonic()
    paths = [state.roots.resolve_path(path) for path in arguments.paths]
    collection = await state.run_store_call(
        lambda: state.collections.get_collection(arguments.collection, create=True, has_files=bool(paths))
    )
    job = IndexingJob(collection, arguments.documents, state.collections.create_file_sync(collection), paths)
    state.jobs.add_job(job)

    async def send_progress(message: str) -> None:
        # MCP requires progress to increase, across both phases, so it is the elapsed time.
        await report_progress(time.monotonic() - start_time, limits.CALL_TIMEOUT_SECONDS, message)

    with anyio.move_on_after(start_time + limits.CALL_TIMEOUT_SECONDS - time.monotonic()):
        while not await wait_until(job.future.done, _PROGRESS_INTERVAL_SECONDS):
            await send_progress(job.describe_progress())
        state.jobs.mark_reported(job)
        job.future.result()  # Raises the job's error.
        document_ids = None if paths else [document.id for document in arguments.documents]
        with anyio.move_on_after(arguments.wait_seconds):
            await _wait_for_encoding(state, collection, document_ids, send_progress)
    result = await state.run_store_call(lambda: collection.queue.add_queue_status(job.get_result()))
    result.notice = join_notices(state.describe_indexing(collection), result.notice)
    return result


async def _wait_for_encoding(
    state: ServerState,
    collection: Collection,
    document_ids: Sequence[str] | None,
    send_progress: Callable[[str], Awaitable[None]],
) -> None:
    """Wait until `document_ids` are encoded, or all passages if it is None, or until the worker has failed."""
    while not await run_sync(collection.wait, _PROGRESS_INTERVAL_SECONDS, document_ids, abandon_on_cancel=True):
        collection_state = await state.run_store_call(collection.store.get_state)
        if not collection_state.needs_worker:
            return
        await send_progress(f"Passages not encoded yet: {collection_state.pending_count:,}.")
