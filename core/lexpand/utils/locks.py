"""File locks between the processes of one machine. The operating system releases them when a process exits."""

__lazy_modules__ = ["filelock"]  # A search takes no lock, so it skips this import.

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path

from filelock import BaseFileLock, FileLock


def create_lock(file: Path, *, thread_local: bool = True) -> BaseFileLock:
    return FileLock(file, mode=0o600, thread_local=thread_local)


def is_locked(file: Path, timeout: float = 0) -> bool:
    """Return whether another holder still has the lock after `timeout` seconds."""
    try:
        with create_lock(file).acquire(timeout=timeout):
            return False
    except TimeoutError:
        return True


@contextmanager
def acquire_first_free_lock(directory: Path, name: str) -> Iterator[Path]:
    """Hold the first free lock among NAME-0.lock, NAME-1.lock and so on, and yield its path."""
    directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    with ExitStack() as stack:
        for file in (directory / f"{name}-{number}.lock" for number in count()):
            with suppress(TimeoutError):
                stack.enter_context(create_lock(file, thread_local=False).acquire(blocking=False))
                break
        yield file
