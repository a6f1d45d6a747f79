"""Copying the vectors of identical passages from the user's other embedded collections, such as a second clone's.

The vectors are read from those collections. There is no shared cache, in which deleted text could leave a trace.
"""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

import numpy as np

from lexpand.index import Index
from lexpand.model_info import ModelInfo
from lexpand.project.records import list_index_locations
from lexpand.storage.records import Vector
from lexpand.storage.sqlite.connection import DATABASE_FILE_NAME
from lexpand.storage.sqlite.vector_lookup import read_vectors
from lexpand.utils.data_directory import get_data_directory
from lexpand.utils.hashing import hash_text

# A file with this suffix in the data directory holds the path of an index that is elsewhere.
_LOCATION_SUFFIX = ".location"


def register_index(index: Index) -> None:
    """Let the workers of other indexes find `index`. Those in the data directory need no record."""
    if index.directory.parent != get_data_directory():
        path_bytes = bytes(index.directory)
        location_file = get_data_directory() / (sha256(path_bytes).hexdigest()[:12] + _LOCATION_SUFFIX)
        with suppress(OSError):
            location_file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            location_file.touch(mode=0o600)
            location_file.write_bytes(path_bytes)


def find_reusable_vectors(
    own_directory: Path, model: ModelInfo, texts: Mapping[int, str], failed_vector: Vector
) -> dict[int, Vector]:
    """Return the vectors that `model` has produced for `texts` in any collection but `own_directory`, by row id.

    A `failed_vector` is not copied, because the failure may have been the other worker's.
    """
    text_hashes = {row_id: hash_text(text) for row_id, text in texts.items()}
    packed_vectors: dict[int, bytes] = {}
    for index_directory in _iter_index_directories():
        for database_file in index_directory.glob(f"*/{DATABASE_FILE_NAME}"):
            missing_hashes = [text_hash for text_hash in text_hashes.values() if text_hash not in packed_vectors]
            if missing_hashes and database_file.parent != own_directory:
                packed_vectors |= read_vectors(database_file, model, missing_hashes)
    return {
        row_id: np.frombuffer(packed_vectors[text_hash], failed_vector.dtype)
        for row_id, text_hash in text_hashes.items()
        if text_hash in packed_vectors and packed_vectors[text_hash] != failed_vector.tobytes()
    }


def _iter_index_directories() -> Iterator[Path]:
    """Yield the user's index directories, and remove the records of those that no longer exist."""
    yield from list_index_locations()
    for location_file in get_data_directory().glob(f"*{_LOCATION_SUFFIX}"):
        with suppress(OSError):
            directory = Path(os.fsdecode(location_file.read_bytes()))
            if not directory.is_dir():
                location_file.unlink()
            elif directory.is_absolute():  # The file is empty while another process writes it.
                yield directory
