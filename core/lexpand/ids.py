"""Document ids and passage ids, and the integer keys that are derived from them.

The document hash and the sort key are stored, as `origin` and `tiebreak`. Changing either, or `_TEST_FILE`, requires
a new format version; otherwise old and new passages would rank differently.
"""

import re
from collections.abc import Iterable
from hashlib import blake2b
from typing import NamedTuple

from lexpand import limits
from lexpand.errors import InvalidArgumentError
from lexpand.utils.validation import validate_count, validate_unicode

# A sort key is a document hash followed by this many bits of the passage number.
PASSAGE_NUMBER_BITS = 20
# This bit of a document hash is set if the document is a test file.
TEST_FILE_FLAG = 1
_DOCUMENT_HASH_BITS = 43

_PASSAGE_ID = re.compile(r"(.+)##([0-9]{1,9})")
_TEST_FILE = re.compile(
    r"(?:(?:^|/)(?:tests?/.*|__tests__/.*|test_[^/]*|conftest)|[._](?:test|spec)|[a-z]Tests?)"
    r"\.(?:py|[cm]?[jt]sx?|go|rs|java|kt|scala|cs?|cc|cpp|swift|rb|php|sh|exs|dart|lua)$"
)
# The extensions of documents that are usually prose. Most inline documents have none.
PROSE_EXTENSIONS = frozenset(
    ["", "md", "mdx", "markdown", "rst", "txt", "adoc", "org", "tex", "html", "htm", "pdf", "docx", "pptx", "ipynb"]
)
_MAX_EXTENSION_CHARS = 20


class ParsedId(NamedTuple):
    """`passage_number` is None if the id names a whole document."""

    document_id: str
    passage_number: int | None


def format_passage_id(document_id: str, passage_number: int) -> str:
    return f"{document_id}##{passage_number}"


def parse_id(text: str) -> ParsedId:
    """Parse a document id or a passage id. Raise `InvalidArgumentError` if no document can have it."""
    validate_unicode("id", text)
    match = _PASSAGE_ID.fullmatch(text)
    parsed = ParsedId(match[1], int(match[2])) if match else ParsedId(text, None)
    validate_count("id", len(parsed.document_id), "characters", limits.MAX_ID_CHARS)
    if "\0" in parsed.document_id:  # SQLite would truncate the id at the NUL, and find another document.
        raise InvalidArgumentError(f"id {text!r} contains a NUL character. Use an id from a search.")
    return parsed


def validate_deletable_ids(ids: Iterable[str]) -> None:
    """Reject passage ids, because only whole documents can be deleted."""
    for text in ids:
        parsed = parse_id(text)
        if parsed.passage_number is not None:
            raise InvalidArgumentError(
                f"id {text!r} names a passage, which cannot be deleted alone. "
                f"To delete its document, pass {parsed.document_id!r}."
            )


def get_extension(document_id: str) -> str:
    """Return the text after the last dot, or an empty string. Qdrant stores it."""
    _, dot, extension = document_id.rpartition(".")
    return extension[:_MAX_EXTENSION_CHARS] if dot else ""


def is_prose_document(document_id: str) -> bool:
    """Return whether the worker encodes a document early, because SPLADE gains more on prose than on code or data."""
    return get_extension(document_id) in PROSE_EXTENSIONS


def compute_document_hash(document_id: str) -> int:
    """Return the integer that identifies a document during ranking, with `TEST_FILE_FLAG` set for a test file."""
    digest = blake2b(document_id.encode(), digest_size=8).digest()
    document_hash = int.from_bytes(digest) >> (64 - _DOCUMENT_HASH_BITS)
    return document_hash | TEST_FILE_FLAG if _TEST_FILE.search(document_id) else document_hash & ~TEST_FILE_FLAG


def compute_sort_key(document_hash: int, passage_number: int) -> int:
    """Return the key that breaks ties between equal scores, so that rankings do not depend on the order of writes."""
    return document_hash << PASSAGE_NUMBER_BITS | passage_number % (1 << PASSAGE_NUMBER_BITS)
