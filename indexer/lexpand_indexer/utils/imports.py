"""Importing large libraries without output on stdout and without garbage collection."""

import atexit
import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout

# Frozen objects are never finalized, and at exit triton's nanobind extension reports its own as leaks on stderr.
atexit.register(gc.unfreeze)


@contextmanager
def guard_imports() -> Iterator[None]:
    """Redirect stdout to stderr and suspend garbage collection. The imports inside must not be lazy.

    Stdout carries results and the MCP stream, so a library must not print to it. Imports create many long-lived
    objects and little garbage, so the objects are frozen: scanning them would slow start-up and stall later calls.
    """
    gc.disable()
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        gc.freeze()
        gc.enable()
