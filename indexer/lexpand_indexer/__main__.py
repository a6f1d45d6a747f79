"""The worker process that a supervisor starts: `python -m lexpand_indexer INDEX`."""

import os
import sys
import threading
import time

from lexpand.index import Index
from lexpand_indexer.worker.loop import Worker
from lexpand_indexer.worker.settings import WorkerSettings

# Loading a model takes seconds, so an idle worker waits this long for more passages before it exits.
_IDLE_TIMEOUT_SECONDS = 60
_PARENT_POLL_SECONDS = 0.1
_NICE_INCREMENT = 10


def _exit_with_parent() -> None:
    """Exit when the supervisor's end of the stdin pipe closes.

    The pipe is polled, because on Windows a pending read of stdin blocks the loading of DLLs such as SciPy's. The
    parent's process id is no substitute: in a Windows virtual environment, the parent is the python.exe launcher.
    """
    descriptor = sys.stdin.fileno()
    os.set_blocking(descriptor, False)
    while True:
        try:
            os.read(descriptor, 1)
        except BlockingIOError:
            time.sleep(_PARENT_POLL_SECONDS)
        else:
            os._exit(0)  # Immediately, even during a batch: an interrupted write rolls back.


def main() -> None:
    if hasattr(os, "nice"):
        os.nice(_NICE_INCREMENT)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    index = Index(sys.argv[1])
    # Two supervisors can start a worker at the same time. The one without the lock exits, and is restarted if needed.
    if index.locks.try_acquire_worker_lock():
        Worker(index, WorkerSettings.from_environment()).run(_IDLE_TIMEOUT_SECONDS)


if __name__ == "__main__":
    main()
