"""Starting and restarting the worker process."""

import subprocess
import sys
import threading
from collections.abc import Mapping

from lexpand.encoding.retry_policy import MAX_WORKER_CRASHES, OUTAGE_RETRY_SECONDS
from lexpand.errors import LexpandError, StoreUnavailableError
from lexpand.index import Index
from lexpand.model_info import NO_MODEL
from lexpand.schema import WorkerStatus
from lexpand.storage.protocols import Store
from lexpand.storage.records import CollectionState

_BUSY_POLL_SECONDS = 0.25
_IDLE_POLL_SECONDS = 2
_REMOTE_IDLE_POLL_SECONDS = 30
# The thread can be blocked on a Qdrant that does not answer.
_JOIN_TIMEOUT_SECONDS = 2


class Supervisor:
    """Starts a worker process when an index has pending passages and no worker.

    Its thread runs only while there is work. A `persistent` one keeps polling, to pick up what other processes queue.

    Attributes:
        last_error: Why the index could not be checked, or why a worker cannot write to it.
    """

    def __init__(self, index: Index, *, persistent: bool = False) -> None:
        self.last_error: str | None = None
        self._index = index
        self._is_persistent = persistent
        self._log_file = index.directory / "worker.log"
        self._thread_lock = threading.Lock()
        self._thread: threading.Thread | None = None
        self._closed = threading.Event()
        self._check_requested = threading.Event()
        self._process: subprocess.Popen[bytes] | None = None
        self._crash_count = 0
        self._last_missing_count = 0.0

    def request_check(self) -> None:
        """Check for pending passages in the background."""
        with self._thread_lock:
            self._check_requested.set()
            if self._thread is None:
                self._thread = threading.Thread(target=self._run_loop, name="lexpand-supervisor", daemon=True)
                self._thread.start()

    def close(self) -> None:
        """Kill the worker that this supervisor started. Its current batch returns to the queue."""
        self._closed.set()
        self._check_requested.set()
        if thread := self._thread:
            thread.join(_JOIN_TIMEOUT_SECONDS)
        self._reap_process()

    def _run_loop(self) -> None:
        is_remote = self._index.capabilities.has_blocking_reads
        while True:
            self._check_requested.clear()
            is_busy = self._poll_index()
            if self._is_persistent and not is_busy and not self._closed.is_set():
                self._check_requested.wait(_REMOTE_IDLE_POLL_SECONDS if is_remote else _IDLE_POLL_SECONDS)
            with self._thread_lock:
                if self._closed.is_set() or not (is_busy or self._is_persistent or self._check_requested.is_set()):
                    self._thread = None
                    return

    def _poll_index(self) -> bool:
        """Check the index once. If it must be checked again soon, wait for the poll interval and return True."""
        try:
            has_work = self._ensure_worker()
        except (LexpandError, OSError) as error:
            self.last_error = str(error)
            return isinstance(error, StoreUnavailableError) and not self._closed.wait(OUTAGE_RETRY_SECONDS)
        is_busy = has_work and not self._closed.wait(self._index.get_poll_interval(_BUSY_POLL_SECONDS))
        self.last_error = None
        return is_busy

    def _ensure_worker(self) -> bool:
        """Start a worker if one is needed, and return whether any collection has work."""
        work = self._index.find_pending_work()
        # A provisional vector counts as half, so that every stage shows progress.
        missing_count = sum(state.missing_vector_count - state.splade.provisional_count / 2 for state in work.values())
        if missing_count < self._last_missing_count:
            self._crash_count = 0
        self._last_missing_count = missing_count
        if self._process and self._process.poll():
            self._check_writable(work)
        is_running = self._process is not None and self._process.poll() is None
        lacks_worker = any(not state.has_live_worker for state in work.values())
        if lacks_worker and not is_running and not self._closed.is_set() and (error := self._restart_worker()):
            for store, state in work.items():
                _record_failure(store, state, error)
            self._crash_count = 0
        return bool(work)

    def _check_writable(self, work: Mapping[Store, CollectionState]) -> None:
        """Raise if a write fails, as on a full disk or with a read-only key. Such an exit does not count as a crash."""
        try:
            for store, state in work.items():
                store.set_worker_status(state.splade.field, state.splade.worker)
        except LexpandError:
            self._crash_count = 0
            raise

    def _restart_worker(self) -> str | None:
        """Start a worker unless another process has one. Return an error message if none can run."""
        if exit_code := self._reap_process():
            self._crash_count += 1
        if self._crash_count >= MAX_WORKER_CRASHES:
            return (
                f"the worker crashed {MAX_WORKER_CRASHES} times in a row (exit code {exit_code}), possibly out of "
                f"memory. See {self._log_file}, then run `lexpand worker`."
            )
        try:
            if not self._index.locks.is_worker_running():
                self._start_process()
        except OSError as error:
            return f"cannot start the worker: {error}. Fix the error, then run `lexpand worker`."
        return None

    def _start_process(self) -> None:
        # -P keeps the working directory, which is the user's project, off the import path. The worker exits when its
        # stdin closes, which happens however this process ends.
        command = [sys.executable, "-P", "-m", "lexpand_indexer", self._index.location]
        priority = getattr(subprocess, "BELOW_NORMAL_PRIORITY_CLASS", 0)
        self._index.directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._log_file.touch(mode=0o600)
        with self._log_file.open("wb") as log:
            self._process = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=log, stderr=log, creationflags=priority
            )

    def _reap_process(self) -> int:
        """Kill the worker if it still runs, and return its exit code, or 0 if there is none."""
        if self._process is None:
            return 0
        with self._process as process:
            process.kill()
        self._process = None
        return process.returncode


def _record_failure(store: Store, state: CollectionState, error: str) -> None:
    """Block the fields that have work. If the dense model was running, SPLADE can continue without it."""
    fields = state.list_runnable_fields()
    if state.dense.field in fields and state.dense.worker.state in ("loading", "expanding"):
        fields = [state.dense.field]
        error += f" To search without a dense model, add `--dense-model {NO_MODEL}`."
    for field in fields:
        store.set_worker_status(field, WorkerStatus(state="failed", error=error))
