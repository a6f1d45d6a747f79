"""The worker loop, which drains the encoding queue: it schedules collections and records failures."""

import logging
import math
import time
from collections.abc import Callable
from contextlib import AbstractContextManager

from lexpand.encoding.retry_policy import FAILURE_RETRY_SECONDS, OUTAGE_RETRY_SECONDS
from lexpand.errors import DiskFullError, LexpandError, ModelError, StoreUnavailableError
from lexpand.index import Index
from lexpand.model_info import NO_MODEL
from lexpand.schema import WorkerStatus
from lexpand.storage.protocols import Store
from lexpand.storage.records import MODEL_OPTIONS, VECTOR_FIELDS, CollectionState, IndexField
from lexpand_indexer.encoder.download import MissingModelError, ProgressCallback, ignore_progress
from lexpand_indexer.worker.heartbeat import send_heartbeats
from lexpand_indexer.worker.scheduling import Task, select_task
from lexpand_indexer.worker.settings import WorkerSettings
from lexpand_indexer.worker.tasks import TaskRunner
from lexpand_indexer.worker.vector_reuse import register_index

# The poll interval grows with the idle time, between these bounds.
_MIN_POLL_SECONDS = 0.1
_MAX_POLL_SECONDS = 0.5
_MAX_CAUSE_CHARS = 300

_logger = logging.getLogger(__name__)


class Worker:
    """Encodes the pending passages of every collection in an index. A failure of one model does not stop the other.

    If the backend leases passages, any number of workers run concurrently. Otherwise the one that holds the worker
    lock runs, and the others wait. `on_download` is called with the megabytes of a model downloaded so far.
    """

    def __init__(self, index: Index, settings: WorkerSettings, on_download: ProgressCallback = ignore_progress) -> None:
        self._index = index
        self._runner = TaskRunner(index, settings, on_download)
        self._is_persistent = False
        # Only a store with a failure has an entry.
        self._failure_messages: dict[Store, dict[IndexField, str]] = {}
        self._backoff_deadlines: dict[tuple[str, IndexField], float] = {}

    def run(self, idle_seconds: float, progress: Callable[[int], None] = ignore_progress) -> None:
        """Encode until no passage has been pending for `idle_seconds`.

        A collection's failure is recorded in its worker status, and does not stop the other collections.

        Args:
            idle_seconds: If infinite, the worker is persistent: it also retries after an outage or a full disk.
            progress: Called before each round of batches with the number of vectors left to compute.

        Raises:
            StorageError: The store is unavailable, or a failure cannot be recorded in it.
        """
        self._is_persistent = idle_seconds == math.inf
        register_index(self._index)
        last_busy_time = time.monotonic()
        try:
            while True:
                try:
                    has_work = self._run_round(progress)
                except (StoreUnavailableError, DiskFullError) as error:
                    if not self._is_persistent:
                        raise
                    _logger.warning("Will try again: %s", error)
                    time.sleep(OUTAGE_RETRY_SECONDS)
                    continue
                if has_work:
                    last_busy_time = time.monotonic()
                    continue
                elapsed_seconds = time.monotonic() - last_busy_time
                if elapsed_seconds >= idle_seconds:
                    return
                time.sleep(min(max(elapsed_seconds / 4, _MIN_POLL_SECONDS), _MAX_POLL_SECONDS))
        finally:
            self._index.locks.release_worker_lock()

    def send_heartbeats(self) -> AbstractContextManager[None]:
        """Return a context in which this worker sends heartbeats, except to the collections that it has failed on."""
        return send_heartbeats(self._index, self._failure_messages)

    def get_failure(self, store: Store) -> str | None:
        """Return the error with which this worker, or the holder of the worker lock, failed on a collection."""
        if messages := self._failure_messages.get(store):
            return " ".join(dict.fromkeys(messages.values()))
        return None if self._index.capabilities.leases_passages else store.get_state().failure

    def _run_round(self, progress: Callable[[int], None]) -> bool:
        """Run one task of each scheduled collection. Return whether any collection had a task."""
        states = self._index.get_states()
        for name, state in states.items():
            for field in VECTOR_FIELDS:
                if not state.get_model_state(field).is_enabled:
                    self._clear_failure(self._index.open_store(name), field)
        tasks = {name: task for name, state in states.items() if (task := self._select_task(name, state))}
        progress(sum(states[name].missing_vector_count for name in tasks))
        if tasks and (self._index.capabilities.leases_passages or self._index.locks.try_acquire_worker_lock()):
            # The loaded models' collections are scheduled round-robin. Another model is loaded when they are done.
            has_run = False
            for name, task in tasks.items():
                if not self._runner.must_unload_for(states[name].get_model_state(task.stage.field)):
                    self._run_task(name, task, states[name])
                    has_run = True
            if not has_run:
                name, task = next(iter(tasks.items()))
                self._run_task(name, task, states[name])
        return bool(tasks)

    def _select_task(self, collection_name: str, state: CollectionState) -> Task | None:
        if self._index.capabilities.is_multi_host:
            # A recorded failure can be another machine's, so only this worker's own backoff applies.
            fields = [
                field
                for field in filter(state.has_field_work, VECTOR_FIELDS)
                if time.monotonic() >= self._backoff_deadlines.get((collection_name, field), 0)
            ]
        else:
            fields = state.list_runnable_fields()
        return select_task(state, fields, is_on_cpu=self._runner.is_on_cpu)

    def _run_task(self, collection_name: str, task: Task, state: CollectionState) -> None:
        """Run a task. Record a failure, so that no supervisor restarts a worker only to repeat it."""
        store, field = self._index.open_store(collection_name), task.stage.field
        model_state = state.get_model_state(field)
        try:
            self._runner.run_task(collection_name, task, model_state)
        except StoreUnavailableError:
            raise
        except LexpandError as error:
            self._record_failure(collection_name, field, model_state.target_model, error)
        except Exception as error:
            _logger.info("The worker failed", exc_info=True)
            model_error = _wrap_unexpected_error(error, model_state.target_model)
            self._record_failure(collection_name, field, model_state.target_model, model_error)
        else:
            self._clear_failure(store, field)

    def _clear_failure(self, store: Store, field: IndexField) -> None:
        if (messages := self._failure_messages.get(store)) and messages.pop(field, None) and not messages:
            del self._failure_messages[store]

    def _record_failure(self, collection_name: str, field: IndexField, model_name: str, error: LexpandError) -> None:
        """Store `error` and its fix in the worker status. Cancel a failed model switch on a single-host backend."""
        state = self._index.get_states().get(collection_name)
        if state is None or state.get_model_state(field).target_model != model_name:
            return  # A user has since dropped the collection or requested another model.
        store, model_state = self._index.open_store(collection_name), state.get_model_state(field)
        active_model, option = model_state.active_model, MODEL_OPTIONS[field]
        should_retry = isinstance(error, MissingModelError | DiskFullError)
        if not model_state.requested_model or active_model is None or isinstance(error, DiskFullError):
            fix = "Then run `lexpand worker`."
            if field is IndexField.DENSE_VECTORS and isinstance(error, ModelError):
                fix += f" To search without a dense model, run `lexpand worker {option} {NO_MODEL}`."
        elif self._index.capabilities.is_multi_host:  # Another machine may be able to run the requested model.
            fix = f"To revert, run `lexpand worker {option} {active_model.name}`."
        else:
            store.request_model(field, None)
            fix = f"Then run `lexpand worker {option} {model_name}`. The collection keeps {active_model.name}."
            should_retry = True  # With the active model.
        message = f"{str(error).removesuffix('.')}. {fix}"
        retry_at = math.ceil(time.time() + FAILURE_RETRY_SECONDS) if should_retry else None
        store.set_worker_status(field, WorkerStatus(state="failed", error=message, retry_at=retry_at))
        self._failure_messages.setdefault(store, {})[field] = message
        self._backoff_deadlines[collection_name, field] = time.monotonic() + FAILURE_RETRY_SECONDS
        if self._is_persistent:
            _logger.warning(message)


def _wrap_unexpected_error(error: Exception, model_name: str) -> ModelError:
    first_line, _, _ = str(error).partition("\n")
    cause = f"{type(error).__name__}: {first_line[:_MAX_CAUSE_CHARS]}"
    return ModelError(f"cannot run the model {model_name} ({cause}). Fix that error.")
