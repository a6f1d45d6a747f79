"""Verification of the stored text against the hashes that were stored with it."""

import json
import sqlite3
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from lexpand.analysis.analyzer import compute_digest
from lexpand.chunking import build_indexed_text
from lexpand.schema import Document
from lexpand.storage.sqlite.schema import PASSAGES_WITH_DOCUMENTS
from lexpand.utils.hashing import hash_text

# Text is read as bytes, because a damaged value may not be valid UTF-8.
_SELECT_PASSAGES = f"""
    SELECT id, file, digest, CAST(title AS BLOB), CAST(metadata AS BLOB),
        fingerprint, CAST(trail AS BLOB), CAST(text AS BLOB)
    FROM {PASSAGES_WITH_DOCUMENTS} ORDER BY document, number
"""


class _PassageRow(NamedTuple):
    """A row of `_SELECT_PASSAGES`."""

    document_id: str
    file: str | None
    digest: bytes
    title: bytes
    metadata: bytes
    text_hash: int
    heading_path: bytes
    text: bytes


def find_damaged_documents(connection: sqlite3.Connection) -> dict[str, str | None]:
    """Return the source file of each document that fails verification, or None for an inline document, by id."""
    rows = map(_PassageRow._make, connection.execute(_SELECT_PASSAGES))
    return {
        document_id: file
        for (document_id, file), passages in groupby(rows, attrgetter("document_id", "file"))
        if not _is_document_intact(list(passages))
    }


def _is_document_intact(passages: list[_PassageRow]) -> bool:
    first_row = passages[0]
    try:
        title, metadata = first_row.title.decode(), json.loads(first_row.metadata)
        heading_paths = [row.heading_path.decode() for row in passages]
        texts = [row.text.decode() for row in passages]
        # The digest of a file also covers its `DocumentStructure`, which is not stored, so it cannot be recomputed.
        if not first_row.file:
            document = Document.model_construct(title=title, metadata=metadata, text="".join(texts))
            if compute_digest(document) != first_row.digest:
                return False
    except ValueError:
        return False
    actual_hashes = map(hash_text, map(build_indexed_text, heading_paths, texts))
    return list(actual_hashes) == [row.text_hash for row in passages]
