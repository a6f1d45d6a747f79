"""Process-wide tuning of the interpreter and the allocator for a long-running server."""

import ctypes
import sys

_SWITCH_INTERVAL_SECONDS = 0.0001


def reduce_switch_interval() -> None:
    """Keep searches fast while another thread indexes.

    A search releases the GIL in each SQLite and NumPy call, and then waits one switch interval to reacquire it.
    """
    sys.setswitchinterval(_SWITCH_INTERVAL_SECONDS)


def release_free_memory() -> None:
    """Return freed heap memory to the system. After a large job, glibc retains a fifth of the server's memory."""
    if sys.platform == "linux" and (malloc_trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        malloc_trim(0)
