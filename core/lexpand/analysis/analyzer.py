"""Index-time analysis: from a document to its passages and their BM25 occurrences."""

import json
import math
import re
from array import array
from collections.abc import Iterable
from hashlib import blake2b
from typing import NamedTuple

import numpy as np
from pydantic import JsonValue

from lexpand.analysis.occurrences import (
    BOOST_BITS,
    OCCURRENCE_DTYPE,
    TERM_ID_SHIFT,
    Occurrences,
    get_offsets,
    get_term_ids,
)
from lexpand.analysis.tokenizer import hash_term, tokenize
from lexpand.chunking import DocumentStructure, Passage, Section, split_passages
from lexpand.schema import Document
from lexpand.scoring import BOOST_UNIT, FILE_NAME_BOOST, HEADING_BOOST
from lexpand.utils.cache import BoundedCache

_SORTED_JSON_ENCODER = json.JSONEncoder(sort_keys=True)
_SHORT_FIRST_LINE = re.compile(r"\s*+[^\n]{1,150}(?=\n\s*+\S)")
# A `bytes.translate` table that maps each ASCII character that no term contains to a space.
_SEPARATORS_TO_SPACES = bytes(
    byte if byte > 127 or chr(byte).isalnum() or chr(byte) in "-./_:+#" else ord(" ") for byte in range(256)
)
_UTF8_CONTINUATION_BYTES = bytes(range(0x80, 0xC0))

# These bound an analyzer's memory. Longer runs rarely repeat.
_MAX_CACHED_RUN_BYTES = 64
_MAX_CACHED_RUNS = 80_000


class AnalyzedPassage(NamedTuple):
    passage: Passage
    occurrences: Occurrences


class AnalyzedDocument(NamedTuple):
    """A document in the form that stores write.

    Attributes:
        file: The absolute path of the source file, or None for an inline document.
        digest: The result of `compute_digest`.
    """

    id: str
    title: str
    metadata: dict[str, JsonValue]
    file: str | None
    digest: bytes
    passages: list[AnalyzedPassage]


def compute_digest(document: Document, structure: DocumentStructure | None = None) -> bytes:
    """Hash everything but the id, to detect changes. Digests are stored, so the serialized form must not change."""
    structure_fields = None
    if structure is not None:
        sections = [(section.start, section.heading_path) for section in structure.sections]
        structure_fields = [sections, structure.unit, structure.unit_starts, structure.is_prose]
    header = _SORTED_JSON_ENCODER.encode([document.title, document.metadata, structure_fields])
    return blake2b((header + document.text).encode(), digest_size=16).digest()


class _TokenCache(BoundedCache[bytes, bytes]):
    """The packed occurrences of each run of characters between separators. About nine in ten lookups hit."""

    def __init__(self, language: str) -> None:
        super().__init__(_MAX_CACHED_RUNS)
        self._language = language

    def __missing__(self, word_run: bytes) -> bytes:
        tokens = tokenize(word_run.decode(), self._language)
        occurrences = [hash_term(term) << TERM_ID_SHIFT | start << BOOST_BITS for term, start, _ in tokens]
        packed = array("q", occurrences).tobytes()
        if len(word_run) <= _MAX_CACHED_RUN_BYTES:
            self.put(word_run, packed)
        return packed


class Analyzer:
    """Analyzes documents in one language. Reuse an instance, because it caches tokenization."""

    def __init__(self, language: str) -> None:
        self._token_cache = _TokenCache(language)

    def analyze_document(
        self, document: Document, structure: DocumentStructure | None = None, file: str | None = None
    ) -> AnalyzedDocument:
        """Chunk and analyze `document`. Without `structure`, it is one section under its title."""
        passages = split_passages(document.text, structure or DocumentStructure([Section(0, document.title)]))
        analyzed_passages = self.analyze_passages(passages, document.id if file else None)
        digest = compute_digest(document, structure)
        return AnalyzedDocument(document.id, document.title, document.metadata, file, digest, analyzed_passages)

    def analyze_passages(self, passages: Iterable[Passage], path: str | None) -> list[AnalyzedPassage]:
        """Analyze passages. A file's `path` is indexed after each text, but not encoded, so renames keep vectors."""
        return [AnalyzedPassage(passage, self._analyze_passage(passage, path)) for passage in passages]

    def find_occurrences(self, text: str) -> Occurrences:
        """Return the unsorted occurrences of the tokens that `tokenize` finds in `text`."""
        spaced_text = f" {text}".encode().translate(_SEPARATORS_TO_SPACES).replace(b". ", b"  ")
        packed_runs = list(map(self._token_cache.__getitem__, spaced_text.split()))
        # With one byte per character, an index into the bytes is a character offset.
        characters = spaced_text if text.isascii() else spaced_text.translate(None, _UTF8_CONTINUATION_BYTES)
        is_space = np.frombuffer(characters, np.uint8) == ord(" ")
        (run_offsets,) = (is_space[:-1] > is_space[1:]).nonzero()
        token_counts = np.fromiter(map(len, packed_runs), np.int64, len(packed_runs)) // OCCURRENCE_DTYPE.itemsize
        relative_occurrences = np.frombuffer(b"".join(packed_runs), np.int64)
        occurrences: Occurrences = relative_occurrences + (run_offsets << BOOST_BITS).repeat(token_counts)
        return occurrences

    def _analyze_passage(self, passage: Passage, path: str | None) -> Occurrences:
        text = passage.indexed_text
        occurrences = self.find_occurrences(f"{text}\n{path}" if path else text)
        if heading_length := _get_heading_length(passage, is_file=bool(path)):
            _add_boost(occurrences, 0, heading_length, HEADING_BOOST)
        if path:
            path_offset = len(text) + 1
            stem_start, extension_start = path.rfind("/") + 1, path.rfind(".")
            stem_end = extension_start if extension_start > stem_start else len(path)
            _add_boost(occurrences, path_offset + stem_start, path_offset + stem_end, FILE_NAME_BOOST)
        occurrences.sort()
        return occurrences


def _get_heading_length(passage: Passage, *, is_file: bool) -> int:
    """Return the length of the heading path. An untitled inline document uses its first line, if that is short."""
    if passage.heading_path or passage.number > 1 or is_file:
        return len(passage.heading_path)
    first_line = _SHORT_FIRST_LINE.match(passage.text)
    return first_line.end() if first_line else 0


def _add_boost(occurrences: Occurrences, start: int, end: int, boost: float) -> None:
    """Add `boost` / sqrt(token count) to one occurrence of each distinct term between the offsets `start` and `end`."""
    offsets = get_offsets(occurrences)
    (indices,) = ((start <= offsets) & (offsets < end)).nonzero()
    last_index_by_term = dict(zip(get_term_ids(occurrences[indices]).tolist(), indices.tolist(), strict=True))
    occurrences[list(last_index_by_term.values())] += round(boost / math.sqrt(len(indices) or 1) / BOOST_UNIT)
