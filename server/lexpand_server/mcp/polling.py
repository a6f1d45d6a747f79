"""Waiting on the event loop for a condition that has no event to await."""

from collections.abc import Callable
from itertools import chain, repeat

import anyio

# Most waits end within a few milliseconds, so the first polls are more frequent.
_INITIAL_POLL_COUNT = 10
_INITIAL_POLL_SECONDS = 0.001
_POLL_SECONDS = 0.005


async def wait_until(condition: Callable[[], bool], timeout: float) -> bool:
    """Poll `condition` for at most `timeout` seconds, and return its final value."""
    intervals = chain(repeat(_INITIAL_POLL_SECONDS, _INITIAL_POLL_COUNT), repeat(_POLL_SECONDS))
    with anyio.move_on_after(timeout):
        while not condition():
            await anyio.sleep(next(intervals))
    return condition()
