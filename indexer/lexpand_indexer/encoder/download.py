"""Downloading a model from the Hugging Face hub into its local cache.

The functions import huggingface_hub themselves. It raises on import if an HF_* variable is invalid, and that must be
reported as a download failure on every Python version.
"""

__lazy_modules__ = ["httpx2"]

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import httpx2

from lexpand.errors import ModelError

# Receives the megabytes downloaded so far.
type ProgressCallback = Callable[[int], None]

MODEL_FILE_PATTERNS = ["*.json", "*.safetensors", "*vocab.txt", "*merges.txt", "*.model"]
# Downloaded only for a model without safetensors files, such as those that NAVER publishes.
PICKLED_WEIGHTS_PATTERN = "pytorch_model*.bin"
_EXPORT_PATTERNS = ["onnx/*", "openvino/*", "coreml/*"]
# poll() takes a timeout as 32-bit milliseconds, and overflows above 24 days. An hour suffices for any response.
MAX_TIMEOUT_SECONDS = 3600
_PROGRESS_STEP_MEGABYTES = 10
_FIXES_BY_STATUS = {
    401: "Check the name, and set HF_TOKEN if the model is gated or private",
    403: "Accept the model's terms and set HF_TOKEN, or ask your proxy's administrator to allow it",
    404: "Check the name and the revision",
}


class MissingModelError(ModelError):
    """A model's files are unavailable. The cause can be transient and a retry is cheap, so the worker retries."""


def ignore_progress(count: int) -> None:
    """Do nothing. This is the default progress callback."""


def download_model(repository: str, revision: str | None, *, include_code: bool, progress: ProgressCallback) -> Path:
    """Download a model's missing files, and return its cache directory."""

    def download_files(revision: str | None, patterns: list[str]) -> Path:
        from huggingface_hub import snapshot_download

        directory = snapshot_download(
            repository,
            revision=revision,
            allow_patterns=patterns,
            ignore_patterns=_EXPORT_PATTERNS,
            tqdm_class=_create_progress_class(progress),
        )
        return Path(directory)

    try:
        _configure_client()
        directory = download_files(revision, [*MODEL_FILE_PATTERNS, "*.py"] if include_code else MODEL_FILE_PATTERNS)
        if (directory / "config.json").exists() and not any(directory.glob("*.safetensors")):
            download_files(directory.name, [PICKLED_WEIGHTS_PATTERN])
    except Exception as error:  # The hub's client raises its own errors, its HTTP library's, and the disk's.
        raise MissingModelError(
            f"cannot download the model {repository}: {_describe_failure(error)}. Alternatively, choose another model "
            "or a local directory."
        ) from error
    return directory


@cache
def _configure_client() -> None:
    """Add `_limit_timeouts` to the hub's HTTP client, through a factory since a connection error replaces it."""
    from huggingface_hub import get_session, set_client_factory

    hooks = {"request": [*get_session().event_hooks["request"], _limit_timeouts]}
    set_client_factory(lambda: httpx2.Client(event_hooks=hooks, follow_redirects=True, timeout=None))


def _limit_timeouts(request: httpx2.Request) -> None:
    """Keep each timeout within 1 to `MAX_TIMEOUT_SECONDS`. The hub's client sets none on revisions and listings."""
    from huggingface_hub.constants import HF_HUB_ETAG_TIMEOUT

    request.extensions["timeout"] = {
        phase: min(max(seconds or HF_HUB_ETAG_TIMEOUT, 1), MAX_TIMEOUT_SECONDS)
        for phase, seconds in request.extensions["timeout"].items()
    }


def _create_progress_class(progress: ProgressCallback) -> Any:
    """Create a `tqdm_class` for the hub's client that prints nothing, and passes the megabytes to `progress`."""
    from huggingface_hub.utils.tqdm import tqdm

    reported_megabytes = 0

    class DownloadProgress(tqdm):
        def __init__(self, *args: Any, **kwargs: Any) -> None:
            super().__init__(*args, **kwargs | {"disable": True})  # type: ignore[no-untyped-call]
            self._counts_bytes = kwargs.get("unit") == "B"

        def update(self, n: int = 1) -> None:
            nonlocal reported_megabytes
            self.n += n
            megabytes = int(self.n) // 1_000_000
            if self._counts_bytes and megabytes >= reported_megabytes + _PROGRESS_STEP_MEGABYTES:
                reported_megabytes = megabytes
                progress(megabytes)

    return DownloadProgress


def _describe_failure(error: BaseException) -> str:
    """Return the cause of a failed download and its fix, without a final period."""
    from huggingface_hub.errors import HfHubHTTPError, HFValidationError, OfflineModeIsEnabled

    # With nothing in the cache to fall back on, the client wraps the real cause.
    cause = error if isinstance(error, HfHubHTTPError) else error.__cause__ or error
    match cause:
        case HFValidationError():
            return "it is neither a directory nor a hub name. Check the spelling"
        case OfflineModeIsEnabled():
            return "it is not in the cache and HF_HUB_OFFLINE is set. Unset that variable"
        case HfHubHTTPError(response=httpx2.Response(status_code=status_code)):
            return f"the hub returned HTTP {status_code}. {_FIXES_BY_STATUS.get(status_code, 'Try again later')}"
        case httpx2.TimeoutException():
            return "the request to the hub timed out. Check the network and any proxy, or raise HF_HUB_ETAG_TIMEOUT"
        case httpx2.TransportError():
            fix = "Check the network and any proxy"
        case OSError():
            fix = "Check the free space and the permissions of the model cache (HF_HOME)"
        case _:
            fix = "Check the HF_* environment variables"
    return f"{type(cause).__name__}: {cause}. {fix}"
