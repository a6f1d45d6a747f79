"""Retries of reads that a concurrent write invalidated."""

from collections.abc import Callable
from contextlib import suppress
from functools import wraps

from lexpand.errors import StaleReadError

_MAX_RETRIES = 30


def retry_on_stale_read[**P, T](read: Callable[P, T]) -> Callable[P, T]:
    """Decorate a function without side effects, so that it is retried at once after a `StaleReadError`."""

    @wraps(read)
    def wrapper(*args: P.args, **kwargs: P.kwargs) -> T:
        for _ in range(_MAX_RETRIES):
            with suppress(StaleReadError):
                return read(*args, **kwargs)
        return read(*args, **kwargs)

    return wrapper
