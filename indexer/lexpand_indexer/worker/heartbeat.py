"""Heartbeats, which tell the supervisors on all machines that an index has a worker, so that they start none."""

import threading
from collections.abc import Container, Iterator
from contextlib import contextmanager, suppress

from lexpand.errors import LexpandError, UnsupportedFormatError
from lexpand.index import Index
from lexpand.storage.protocols import Store

_INTERVAL_SECONDS = 5
# The thread can be blocked on a Qdrant that does not answer.
_JOIN_TIMEOUT_SECONDS = 5


@contextmanager
def send_heartbeats(index: Index, failed_stores: Container[Store]) -> Iterator[None]:
    """Send heartbeats to the collections of `index` from a thread, and record on exit that the worker has stopped.

    A collection gets no heartbeat while it is in `failed_stores`, so that another machine starts a worker for it.
    """
    stopped = threading.Event()

    def record_heartbeats(*, is_alive: bool) -> None:
        with suppress(LexpandError):  # The worker loop reports storage errors.
            for name in index.list_collections():
                with suppress(UnsupportedFormatError):  # A later release's collection must not affect the others.
                    store = index.open_store(name)
                    if not is_alive or store not in failed_stores:
                        store.record_heartbeat(is_alive)

    def run_loop() -> None:
        record_heartbeats(is_alive=True)
        while not stopped.wait(_INTERVAL_SECONDS):
            record_heartbeats(is_alive=True)
        record_heartbeats(is_alive=False)

    thread = threading.Thread(target=run_loop, name="lexpand-heartbeat", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopped.set()
        thread.join(_JOIN_TIMEOUT_SECONDS)
