"""Progress bars on stderr."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

lazy from rich.console import Console
lazy from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

_ENCODING_LABEL = "Encoding passages"


@contextmanager
def open_progress_bar(label: str) -> Iterator[Callable[[int, int], None]]:
    """Show a progress bar, and yield a function that takes the completed count and the total."""
    with _open_progress_task(label) as update_task:
        yield lambda completed, total: update_task(completed=completed, total=total)


class QueueBar:
    """A progress bar for the worker: the model download, if there is one, and then the encoding queue."""

    def __init__(self, update_task: Callable[..., None]) -> None:
        self._update_task = update_task
        self._completed_count = 0
        self._pending_count = 0

    def show_download(self, megabytes: int) -> None:
        self._update_task(description=f"Loading the model ({megabytes:,} MB downloaded)")

    def show_pending(self, pending_count: int) -> None:
        if pending_count < self._pending_count:
            self._completed_count += self._pending_count - pending_count
            self._update_task(description=_ENCODING_LABEL)
        self._pending_count = pending_count
        self._update_task(completed=self._completed_count, total=self._completed_count + pending_count)


@contextmanager
def open_queue_bar() -> Iterator[QueueBar]:
    with _open_progress_task(_ENCODING_LABEL) as update_task:
        yield QueueBar(update_task)


@contextmanager
def _open_progress_task(label: str) -> Iterator[Callable[..., None]]:
    """Show a bar with the remaining time on stderr, if that is a terminal. Yield a function that updates its fields."""
    console = Console(stderr=True)
    columns = ("{task.description}", BarColumn(), MofNCompleteColumn(), TimeRemainingColumn())
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress:
        yield partial(progress.update, progress.add_task(label, total=None))
