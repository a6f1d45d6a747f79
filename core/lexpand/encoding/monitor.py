"""One collection's view of the encoding queue: ensuring a worker, waiting for it, and reporting its progress."""

import math
import time
from collections.abc import Callable, Iterable, Sequence

from lexpand.diagnostics.notices import describe_quarantine, describe_queue, join_notices
from lexpand.encoding.retry_policy import FAILURE_RETRY_SECONDS
from lexpand.encoding.supervisor import Supervisor
from lexpand.encoding.urgent_passages import add_urgent_row_ids
from lexpand.index import Index
from lexpand.schema import IndexResult
from lexpand.storage.protocols import Snapshot
from lexpand.storage.records import FINAL_STAGES, CollectionState

_POLL_SECONDS = 0.05


class QueueMonitor:
    """Tracks the encoding queue of a collection. Without a `supervisor`, another process must run the worker."""

    def __init__(self, index: Index, collection_name: str, supervisor: Supervisor | None) -> None:
        self._index = index
        self._collection_name = collection_name
        self._store = index.open_store(collection_name)
        self._supervisor = supervisor
        self._next_retry_time = 0.0

    def ensure_worker(self) -> None:
        """Start a worker in the background if needed. Retry a failed one at most every `FAILURE_RETRY_SECONDS`."""
        if self._supervisor is None:
            return
        if time.monotonic() >= self._next_retry_time:
            self._next_retry_time = time.monotonic() + FAILURE_RETRY_SECONDS
            self.reset_worker_failure()
        self._supervisor.last_error = None
        self._supervisor.request_check()

    def reset_worker_failure(self) -> None:
        """Clear the failed state, in which workers skip the collection to avoid a crash loop."""
        state = self._store.get_state()
        for model_state in (state.splade, state.dense):
            if model_state.worker.state == "failed":
                status = model_state.worker.model_copy(update={"state": "stopped", "retry_at": None})
                self._store.set_worker_status(model_state.field, status)

    def prioritize_passages(self, row_ids: Iterable[int]) -> None:
        """Have the worker encode the documents of these passages first."""
        add_urgent_row_ids(self._index, self._collection_name, row_ids)

    def wait_until_encoded(
        self, timeout: float | None, document_ids: Sequence[str] | None, progress: Callable[[int], None] | None
    ) -> bool:
        """Implement `Collection.wait`."""
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        self.ensure_worker()
        while True:
            with self._store.open_snapshot() as snapshot:
                state = snapshot.state
                pending_count = state.pending_count
                if pending_count and document_ids is not None:
                    pending_row_ids = _find_pending_row_ids(snapshot, document_ids)
                    self.prioritize_passages(pending_row_ids)
                    pending_count = len(pending_row_ids)
            if progress:
                progress(pending_count)
            # With an empty queue, the remaining work is to fit the token table again, which is optional.
            if not pending_count and not (document_ids is None and state.needs_worker and self._has_worker(state)):
                return not state.failure
            is_blocked = not state.needs_worker or (self._supervisor and self._supervisor.last_error)
            if is_blocked or time.monotonic() >= deadline:
                return False
            time.sleep(self._index.get_poll_interval(_POLL_SECONDS))

    def add_queue_status(self, result: IndexResult) -> IndexResult:
        """Set the `pending` and `notice` fields of `result`, and return it."""
        with self._store.open_snapshot() as snapshot:
            state, quarantined_ids = snapshot.state, snapshot.list_quarantined_passages(1)
        result.pending = state.pending_count
        result.notice = join_notices(self.check_queue(state), describe_quarantine(quarantined_ids))
        return result

    def check_queue(self, state: CollectionState) -> str | None:
        """Have the supervisor resume encoding if passages are pending, and return a notice about the queue."""
        blocker = None
        if state.pending_count and (state.needs_worker or not state.failure):
            if self._supervisor:
                self._supervisor.request_check()
                if error := self._supervisor.last_error:
                    blocker = f"No worker can run here: {error.removesuffix('.')}."
            elif not self._index.has_worker(state):
                blocker = "No worker is running; run `lexpand worker`."
        return describe_queue(state, blocker)

    def _has_worker(self, state: CollectionState) -> bool:
        return self._supervisor is not None or self._index.has_worker(state)

    def close(self) -> None:
        if self._supervisor:
            self._supervisor.close()


def _find_pending_row_ids(snapshot: Snapshot, document_ids: Sequence[str]) -> set[int]:
    state, row_ids = snapshot.state, snapshot.get_row_ids(document_ids)
    pending_row_ids: set[int] = set()
    for field, stage in FINAL_STAGES.items():
        pending_count = state.count_pending(field)
        if pending_count == state.passage_count:  # Also while a model is requested, or the token table is missing.
            return set(row_ids)
        if pending_count:
            pending_row_ids |= snapshot.filter_pending(stage, row_ids)
    return pending_row_ids
