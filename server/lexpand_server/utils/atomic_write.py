"""Atomic replacement of files, and temporary directories that are removed on termination signals."""

import shutil
import signal
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NoReturn

# Each platform has only some of these.
_TERMINATION_SIGNALS = [member for member in signal.Signals if member.name in ("SIGTERM", "SIGHUP", "SIGBREAK")]


@contextmanager
def write_atomically(file: Path) -> Iterator[Path]:
    """Yield a temporary file that replaces `file` if the block succeeds. A device or a pipe is written directly."""
    if file.exists() and not file.is_file():
        yield file
        return
    file = file.resolve()
    file.parent.stat()  # If the directory is missing, the error names it instead of the temporary path.
    with create_temporary_directory(file.parent) as temporary_directory:
        temporary_file = temporary_directory / file.name
        yield temporary_file
        if file.exists():
            shutil.copymode(file, temporary_file)
        temporary_file.replace(file)


@contextmanager
def create_temporary_directory(parent: Path | None = None) -> Iterator[Path]:
    """Yield a directory that is removed even on a termination signal, whose default handler skips all cleanup."""
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():  # No other thread can set a handler.
            for signal_number in _TERMINATION_SIGNALS:
                if signal.getsignal(signal_number) == signal.SIG_DFL:
                    signal.signal(signal_number, _exit_on_signal)
                    stack.callback(signal.signal, signal_number, signal.SIG_DFL)
        yield Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="lexpand-", dir=parent)))


def _exit_on_signal(signal_number: int, _frame: object) -> NoReturn:
    sys.exit(128 + signal_number)
