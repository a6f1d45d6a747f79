"""Paths in the user's data directory, which holds default indexes and the local state of remote ones."""

__lazy_modules__ = ["platformdirs"]

from hashlib import sha256
from pathlib import Path

from platformdirs import user_data_path


def get_data_directory() -> Path:
    return user_data_path("lexpand", appauthor=False).resolve()


def get_data_subdirectory(name: str, identity: bytes) -> Path:
    """Return the subdirectory for `identity`. `name` is a human-readable prefix."""
    return get_data_directory() / f"{name[:40]}-{sha256(identity).hexdigest()[:12]}"
