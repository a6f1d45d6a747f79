"""Defaults for the libraries that take their configuration only from environment variables."""

import os
import sys

# oneDNN, and torch's layer over it, each cache a kernel for the last 1,024 input shapes, which takes over 1 GB with
# passages of every length. One batch needs about ten.
_KERNEL_CACHE_VARIABLES = ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY")
_KERNEL_CACHE_CAPACITY = 32
_TELEMETRY_VARIABLE = "HF_HUB_DISABLE_TELEMETRY"


def configure_libraries() -> None:
    """Limit oneDNN's kernel caches and disable the hub client's telemetry, unless the user has set those variables.

    Call this before a model is downloaded or run. oneDNN reads its variables when it creates its first kernel.
    """
    for variable in _KERNEL_CACHE_VARIABLES:
        os.environ.setdefault(variable, str(_KERNEL_CACHE_CAPACITY))
    if _TELEMETRY_VARIABLE not in os.environ:
        os.environ[_TELEMETRY_VARIABLE] = "1"
        # huggingface_hub copies the variable to a constant on import, and another library may have imported it.
        if hub_constants := sys.modules.get("huggingface_hub.constants"):
            setattr(hub_constants, _TELEMETRY_VARIABLE, True)
