"""Finding subprocesses, and waiting for conditions."""

import sys
import time

import psutil

LEXPAND_COMMAND = [sys.executable, "-m", "lexpand_server"]


def wait_until(condition, timeout=120):
    """Return the first true value of `condition()`. The timeout only keeps a failing test from hanging."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"the condition was not met within {timeout} s"
        time.sleep(0.02)
    return value


def list_worker_processes(index_location):
    """Return the running workers that this test process has started for an index."""
    workers = []
    for process in psutil.Process().children(recursive=True):
        try:
            if process.cmdline()[-2:] == ["lexpand_indexer", str(index_location)]:
                workers.append(process)
        except psutil.Error:
            continue
    return workers


def has_exited(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
