"""Counting the failures in which each passage was being encoded. The counts are in a file, to survive a crash."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self

from lexpand.utils.hashing import hash_text
from lexpand.utils.locks import acquire_first_free_lock

# Existing indexes have files with this name: suspects-0.txt, its lock suspects-0.lock, and so on.
_FILE_NAME_PREFIX = "suspects"


class FailureLog:
    """Failure counts by text. `file` has one line per failure: the hash of `model_revision` and the text, in hex."""

    def __init__(self, file: Path, model_revision: str) -> None:
        self._file = file
        self._model_revision = model_revision
        self._failure_counts = Counter(file.read_text("ascii", "ignore").split() if file.exists() else ())

    @classmethod
    @contextmanager
    def open(cls, directory: Path, model_revision: str) -> Iterator[Self]:
        """Lock and open the first log that no other worker is using. With Qdrant, a machine can run several."""
        with acquire_first_free_lock(directory, _FILE_NAME_PREFIX) as lock_file:
            yield cls(lock_file.with_suffix(".txt"), model_revision)

    def get_failure_count(self, text: str) -> int:
        if not self._failure_counts:  # The usual case, which needs no hashing.
            return 0
        return self._failure_counts[self._compute_key(text)]

    @contextmanager
    def record_attempt(self, texts: Iterable[str]) -> Iterator[None]:
        """Record a failure for each text in advance, and reset their counts if the block completes."""
        keys = set(map(self._compute_key, texts))
        self._failure_counts.update(keys)
        self._save()
        yield
        for key in keys:
            del self._failure_counts[key]
        self._save()

    def clear(self) -> None:
        self._failure_counts.clear()
        self._save()

    def _compute_key(self, text: str) -> str:
        return f"{hash_text(self._model_revision + text):x}"

    def _save(self) -> None:
        with suppress(OSError):  # The store reports a full disk, with a better message.
            self._file.touch(mode=0o600)
            self._file.write_text("\n".join(self._failure_counts.elements()), "ascii")
