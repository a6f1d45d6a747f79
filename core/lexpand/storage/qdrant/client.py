"""The adapter around qdrant-client: its configuration, the classification of its errors, and retries.

Two undocumented behaviors of the client are used here and nowhere else: the side effect of `cloud_inference`, and its
`AssertionError` for a response without a result.
"""

import json
import random
import time
import warnings
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus
from typing import NamedTuple
from urllib.parse import urlsplit

from qdrant_client import QdrantClient
from qdrant_client.common.client_exceptions import QdrantException
from qdrant_client.http.exceptions import ResponseHandlingException, UnexpectedResponse

from lexpand.errors import DiskFullError, StorageError, StoreUnavailableError
from lexpand.storage.qdrant.settings import API_KEY_VARIABLE, QdrantSettings

# These two bound the retries of a request, so that a tool call still ends before its own timeout.
_MAX_ATTEMPTS = 5
_RETRY_TIMEOUT_SECONDS = 15
_INITIAL_BACKOFF_SECONDS = 0.2
_RETRYABLE_STATUS_CODES = {408, 429, 500, 502, 503, 504}
_MAX_QUOTED_CHARS = 200
_LOOPBACK_HOSTS = {"localhost", "127.0.0.1", "::1"}
_REQUEST_ERRORS = (
    UnexpectedResponse,
    QdrantException,
    ResponseHandlingException,
    TimeoutError,
    json.JSONDecodeError,
    AssertionError,
)


class RequestRejectedError(StorageError):
    """Qdrant rejected a request, and would reject a retry too."""

    def __init__(self, message: str, status_code: int | None) -> None:
        super().__init__(message)
        self.status_code = status_code


class _TransientFailure(NamedTuple):
    """A failure that a retry can fix. `cause` continues the sentence "Qdrant at URL ..."."""

    cause: str
    retry_after_seconds: float = 0


class QdrantConnection:
    """A client for one Qdrant server or cluster."""

    def __init__(self, url: str, settings: QdrantSettings) -> None:
        self.url = url
        self.client = _create_client(url, settings)
        self._api_key = settings.api_key

    def call[**P, T](self, request: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Call `request`, which must be idempotent, and retry transient failures with exponential backoff.

        Raises:
            StoreUnavailableError: Qdrant is unreachable, is overloaded, or rejects the API key.
            DiskFullError: Qdrant is at its disk or memory quota, where the only write it accepts is deleting points.
            RequestRejectedError: Qdrant responded with any other error.
        """
        deadline = time.monotonic() + _RETRY_TIMEOUT_SECONDS
        attempt = 1
        while True:
            try:
                return request(*args, **kwargs)
            except _REQUEST_ERRORS as error:
                failure = self._classify_error(error)
            # Raised outside the handler, because the text of the original error can contain the API key.
            if isinstance(failure, StorageError):
                raise failure
            delay_seconds = max(_compute_backoff(attempt), failure.retry_after_seconds)
            if attempt == _MAX_ATTEMPTS or time.monotonic() + delay_seconds > deadline:
                raise StoreUnavailableError(
                    f"Qdrant at {self.url} {failure.cause} on attempt {attempt}. "
                    "Check the URL, and that the server is running and not overloaded."
                )
            time.sleep(delay_seconds)
            attempt += 1

    def _classify_error(self, error: Exception) -> _TransientFailure | StorageError:
        """Return a `_TransientFailure` if the request should be retried, and otherwise the error to raise."""
        match error:
            case UnexpectedResponse():
                return self._classify_response(error)
            case QdrantException():  # The client raises this for a 429 response with a Retry-After header.
                return _TransientFailure(
                    f"returned 429 ({self._quote(str(error))})", getattr(error, "retry_after_s", 0)
                )
            case ResponseHandlingException(source=source):
                return _TransientFailure(
                    f"sent no valid response ({type(source).__name__}: {self._quote(str(source))})"
                )
            case TimeoutError():
                return _TransientFailure("did not complete a write before the timeout")
            case _:  # The response is not JSON, or has no result.
                return StoreUnavailableError(f"Qdrant at {self.url} sent a non-Qdrant response. Check the URL.")

    def _classify_response(self, response: UnexpectedResponse) -> _TransientFailure | StorageError:
        status_code = response.status_code
        cause = f"returned {status_code} ({self._quote(_extract_error_message(response))})"
        if status_code in _RETRYABLE_STATUS_CODES:
            return _TransientFailure(cause)
        message = f"Qdrant at {self.url} {cause}."
        match status_code:
            case HTTPStatus.UNAUTHORIZED | HTTPStatus.FORBIDDEN:
                return StoreUnavailableError(f"{message} Set {API_KEY_VARIABLE} to a key that permits this request.")
            case HTTPStatus.INSUFFICIENT_STORAGE:
                return DiskFullError(f"{message} Delete documents or raise its disk or memory quota, and try again.")
            case HTTPStatus.NOT_FOUND:
                fix = "Check the URL, or restart this program if the collection was dropped."
                return RequestRejectedError(f"{message} {fix}", status_code)
            case _:
                return RequestRejectedError(message, status_code)

    def _quote(self, message: str) -> str:
        """Shorten a remote message to one line, and redact the API key, because a proxy can echo request headers."""
        if self._api_key:
            message = message.replace(self._api_key, "…")
        return " ".join(message.split())[:_MAX_QUOTED_CHARS]


def _create_client(url: str, settings: QdrantSettings) -> QdrantClient:
    with warnings.catch_warnings():
        # The client warns about an API key without TLS, which is no risk on the loopback interface.
        if urlsplit(url).hostname in _LOOPBACK_HOSTS:
            warnings.simplefilter("ignore")
        return QdrantClient(
            url,
            api_key=settings.api_key,
            timeout=settings.timeout_seconds,
            check_compatibility=False,
            cloud_inference=True,  # Otherwise the client inspects every point for text to embed, which is slow.
        )


def _compute_backoff(attempt: int) -> float:
    """Return the seconds to wait after the failed `attempt`, which counts from 1, with random jitter."""
    return _INITIAL_BACKOFF_SECONDS * 2.0 ** (attempt - 1) * random.uniform(0.5, 1)


def _extract_error_message(response: UnexpectedResponse) -> str:
    with suppress(ValueError, LookupError, TypeError):
        return str(json.loads(response.content)["status"]["error"])
    return response.content.decode(errors="replace") or response.reason_phrase
