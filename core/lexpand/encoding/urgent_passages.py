"""Priority hints for the local worker: it first encodes the documents of the passages that a search has returned.

The row ids are in a file, because a search must not write to the store. They are only a hint, so the file needs no
lock, and a failure to read or write it is ignored.
"""

import os
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path

from lexpand.index import Index

_MAX_ROW_IDS = 200
_ROW_ID_BYTES = 8


def add_urgent_row_ids(index: Index, collection_name: str, row_ids: Iterable[int]) -> None:
    all_row_ids = list(dict.fromkeys([*row_ids, *read_urgent_row_ids(index, collection_name)]))[:_MAX_ROW_IDS]
    opener = partial(os.open, mode=0o600)
    with suppress(OSError), open(_get_file(index, collection_name), "wb", opener=opener) as file:
        file.write(b"".join(row_id.to_bytes(_ROW_ID_BYTES) for row_id in all_row_ids))


def read_urgent_row_ids(index: Index, collection_name: str) -> list[int]:
    try:
        content = _get_file(index, collection_name).read_bytes()
    except OSError:
        return []
    return [int.from_bytes(content[start : start + _ROW_ID_BYTES]) for start in range(0, len(content), _ROW_ID_BYTES)]


def _get_file(index: Index, collection_name: str) -> Path:
    return index.directory / f"{collection_name}.urgent"
