"""A pool of subprocesses that load files.

Parsers are native code, and their input is untrusted. In subprocesses they use several cores, block no search, add
nothing to the server's memory, and a crash skips only one file. `multiprocessing` is not used because it would import
modules from the working directory, which is the user's project.
"""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from enum import Enum
from pathlib import PurePath
from typing import NamedTuple

lazy import psutil

from lexpand import limits
from lexpand.errors import LexpandError
from lexpand_indexer.extractors.registry import get_file_format
from lexpand_indexer.ingest import parser_process
from lexpand_indexer.ingest.loader import LoadRequest, LoadResult

type LoadedBatch = list[tuple[LoadRequest, LoadResult]]
type _Process = subprocess.Popen[bytes]

# A single process writes the results, and more parser processes than this would only wait for it.
_MAX_PROCESS_COUNT = min(os.process_cpu_count() or 1, 4)
# A process takes about 0.25 s to start, and a user who saves one file often saves another soon.
_IDLE_TIMEOUT_SECONDS = 60
# Only Linux enforces a memory limit on a process, so the pool polls the resident set size.
_MEMORY_POLL_SECONDS = 0.2


class _FailureCause(Enum):
    """Why a parser process exited. The value is the skip reason of the file that caused it."""

    CRASH = "crashed its parser; it may be damaged"
    TIMEOUT = f"took over {limits.PARSER_TIMEOUT_SECONDS} s to parse; it may be damaged"
    MEMORY_LIMIT = f"took over {limits.MAX_PARSER_MEMORY_BYTES:,} bytes of memory to parse; split it"


class _ProcessFailure(NamedTuple):
    """A process exited without a reply, after it had started on `started_count` files of its batch."""

    cause: _FailureCause
    started_count: int


class ParserPool:
    """Parser processes that start on demand and stop when idle. The methods are thread-safe."""

    def __init__(self) -> None:
        self._executor = ThreadPoolExecutor(_MAX_PROCESS_COUNT, "lexpand-parser")
        self._lock = threading.Lock()
        self._is_closed = False
        self._processes: set[_Process] = set()
        self._idle_processes: list[_Process] = []
        self._idle_timer: threading.Timer | None = None

    def load_batches(self, batches: Iterable[Sequence[LoadRequest]]) -> Iterator[LoadedBatch]:
        """Load batches of files in parallel.

        Args:
            batches: Consumed lazily, only a few batches ahead of the results.

        Yields:
            For each batch, in order, its requests paired with their results. A file that crashes its parser, or
            exceeds the time or memory limit, has a `skip_reason`.

        Raises:
            LexpandError: The pool is closed, or a process cannot start.
        """
        try:
            yield from self._executor.map(self._load_batch, batches, buffersize=_MAX_PROCESS_COUNT)
        except RuntimeError:  # The executor rejects new tasks after `close`.
            self._check_open()
            raise

    def close(self) -> None:
        """Stop every process. A `load_batches` call that still needs one raises an error."""
        with self._lock:
            self._is_closed = True
            for process in self._processes:
                process.kill()
        self._executor.shutdown()
        self._stop_idle_processes()

    def _load_batch(self, batch: Sequence[LoadRequest]) -> LoadedBatch:
        reply = self._run_in_process(batch)
        if isinstance(reply, _ProcessFailure):
            return self._retry_individually(batch, reply)
        return list(zip(batch, reply, strict=True))

    def _retry_individually(self, batch: Sequence[LoadRequest], failure: _ProcessFailure) -> LoadedBatch:
        """Load each file alone, to isolate the one that caused `failure`, if any. A timeout is not repeated."""
        self._stop_idle_processes()  # An external cause, such as a signal, may have killed them too.
        timed_out_index = failure.started_count - 1 if failure.cause is _FailureCause.TIMEOUT else None
        loaded_batch = []
        for index, request in enumerate(batch):
            reply = failure if index == timed_out_index else self._run_in_process([request])
            if isinstance(reply, _ProcessFailure) and get_file_format(PurePath(request.file)).is_verbatim:
                reply = self._run_in_process([request._replace(as_plain_text=True)])
            result = LoadResult(skip_reason=reply.cause.value) if isinstance(reply, _ProcessFailure) else reply[0]
            loaded_batch.append((request, result))
        return loaded_batch

    def _run_in_process(self, batch: Sequence[LoadRequest]) -> list[LoadResult] | _ProcessFailure:
        process = self._acquire_process()
        reply = _send_batch(process, batch)
        with self._lock:
            if isinstance(reply, _ProcessFailure):
                self._stop_process(process)
                self._check_open()  # If `close` killed the process, no file is at fault.
            else:
                self._idle_processes.append(process)
                self._restart_idle_timer()
        return reply

    def _acquire_process(self) -> _Process:
        with self._lock:
            self._check_open()
            if self._idle_processes:
                return self._idle_processes.pop()
            command = [sys.executable, "-P", "-m", parser_process.__name__]
            process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            self._processes.add(process)
        assert process.stdout
        # Lines that a library printed at import time are discarded.
        if any(line == parser_process.READY_LINE for line in process.stdout):
            return process
        with self._lock:
            self._stop_process(process)
        raise LexpandError("cannot start a parser process. See its error on stderr.")

    def _restart_idle_timer(self) -> None:
        """The caller must hold the lock."""
        if self._idle_timer:
            self._idle_timer.cancel()
        self._idle_timer = threading.Timer(_IDLE_TIMEOUT_SECONDS, self._stop_idle_processes)
        self._idle_timer.daemon = True
        self._idle_timer.start()

    def _stop_idle_processes(self) -> None:
        with self._lock:
            while self._idle_processes:
                self._stop_process(self._idle_processes.pop())

    def _stop_process(self, process: _Process) -> None:
        """The caller must hold the lock."""
        self._processes.remove(process)
        with suppress(OSError), process:  # Closing stdin fails if it has unsent data.
            process.kill()
        process.wait()

    def _check_open(self) -> None:
        if self._is_closed:
            raise LexpandError("indexing was stopped, because the parser pool is closed.")


def _send_batch(process: _Process, batch: Sequence[LoadRequest]) -> list[LoadResult] | _ProcessFailure:
    """Send `batch` to `process`, and wait for the reply under the memory limit."""
    assert process.stdin
    assert process.stdout
    finished, memory_exceeded = threading.Event(), threading.Event()
    threading.Thread(target=_enforce_memory_limit, args=(process, finished, memory_exceeded), daemon=True).start()
    started_count = 0
    try:
        process.stdin.write(pickle.dumps(batch))
        process.stdin.flush()
        started_count = len(process.stdout.read(len(batch)))  # One FILE_STARTED_BYTE per file.
        results: list[LoadResult] = pickle.load(process.stdout)
    except OSError, EOFError, pickle.UnpicklingError:
        process.kill()
        is_timeout = started_count > 0 and process.wait() == parser_process.TIMEOUT_EXIT_CODE
        if memory_exceeded.is_set():
            return _ProcessFailure(_FailureCause.MEMORY_LIMIT, started_count)
        return _ProcessFailure(_FailureCause.TIMEOUT if is_timeout else _FailureCause.CRASH, started_count)
    finally:
        finished.set()
    return results


def _enforce_memory_limit(process: _Process, finished: threading.Event, memory_exceeded: threading.Event) -> None:
    """Until `finished` is set, kill `process` and set `memory_exceeded` if it uses too much memory."""
    while not finished.wait(_MEMORY_POLL_SECONDS):
        with suppress(psutil.Error):
            if _measure_resident_bytes(process.pid) > limits.MAX_PARSER_MEMORY_BYTES:
                memory_exceeded.set()
                process.kill()


def _measure_resident_bytes(pid: int) -> int:
    process = psutil.Process(pid)
    # On Windows, a virtual environment's python.exe is a launcher. The interpreter is its child, and exits with it.
    process_tree = [process, *process.children()] if sys.platform == "win32" else [process]
    return sum(member.memory_info().rss for member in process_tree)
