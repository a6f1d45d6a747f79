"""Parsing of quoted phrases, which a passage must contain to be a hit."""

from itertools import pairwise
from typing import NamedTuple

import regex

from lexpand import limits
from lexpand.analysis.normalization import normalize_text
from lexpand.analysis.words import UNSPACED_CHARACTER, WORD_START, Span
from lexpand.utils.validation import validate_count

# These patterns are compiled on first use, because most queries have no quotation marks.
# A quotation mark opens a phrase only at the start of a word, so `open("a")` and `5" disk` are plain text.
_QUOTED_TEXT = (
    rf'(?V1)(?<![^\s{UNSPACED_CHARACTER}])(?:"(?P<straight>[^"]++)"|[“„](?P<curly>[^"“”„]++)[“”])(?!{WORD_START})'
)
_UNSPACED = f"(?V1){UNSPACED_CHARACTER}"
# The quotation marks of a pasted stack trace or JSON value do not request a phrase.
_PASTED_TEXT = r'\S\s*\n\s*\S|[{\[]\s*"'
_WORD_SEPARATOR = r"\s+|(?<=\p{L})-(?=\p{L})"
_WORD_CHARACTER = rf"(?V1)[{WORD_START}\p{{M}}]"
# Word boundaries at which `get_conn` does not match `get_conn_pool`, and `1.2` does not match `1.2.3`.
_LEFT_BOUNDARY = rf"(?<!{WORD_START}\p{{M}}*_*)(?!(?<=\d\.)\d)"
_RIGHT_BOUNDARY = rf"(?!\p{{M}}|_*{WORD_START}|(?<=\d)\.\d)"


class Phrase(NamedTuple):
    """A phrase as typed, its span in the query, and a pattern that finds it in normalized text."""

    text: str
    span: Span
    pattern: regex.Pattern[str]

    def occurs_in(self, text: str) -> bool:
        return bool(self.pattern.search(normalize_text(text)))


def parse_phrases(query: str) -> list[Phrase]:
    """Return the distinct phrases of `query`. Raise `InvalidArgumentError` if they exceed the limits."""
    if not ('"' in query or "“" in query or "„" in query) or regex.search(_PASTED_TEXT, query):
        return []
    spans = {
        match["straight"] or match["curly"]: match.span()
        for match in regex.finditer(_QUOTED_TEXT, query)
        if _is_phrase(match)
    }
    quoted_length = sum(len(normalize_text(text)) for text in spans)
    validate_count("query", len(spans), "quoted phrases", limits.MAX_PHRASES)
    validate_count("query", quoted_length, "characters in quoted phrases", limits.MAX_PASSAGE_CHARS)
    return [Phrase(text, span, _compile_phrase(text)) for text, span in spans.items()]


def _is_phrase(match: regex.Match[str]) -> bool:
    # Keyboards insert curly quotes automatically, but in Chinese and Japanese they also enclose ordinary names.
    if match["curly"] and regex.search(_UNSPACED, match["curly"]):
        return False
    return any(map(str.isalnum, normalize_text(match[0])))


def _compile_phrase(phrase: str) -> regex.Pattern[str]:
    """Match whole words in order, with any spaces or punctuation between them. Typed punctuation is required."""
    words = [word for word in regex.split(_WORD_SEPARATOR, normalize_text(phrase)) if word]
    pattern = regex.escape(words[0])
    for previous_word, word in pairwise(words):
        pattern += _get_gap_pattern(previous_word, word) + regex.escape(word)
    left_boundary = _LEFT_BOUNDARY if regex.match(_WORD_CHARACTER, words[0]) else ""
    right_boundary = _RIGHT_BOUNDARY if regex.match(_WORD_CHARACTER, words[-1][-1]) else ""
    return regex.compile(f"(?V1){left_boundary}{pattern}{right_boundary}", cache_pattern=False)


def _get_gap_pattern(previous_word: str, word: str) -> str:
    if not word[0].isalnum():
        return r"\s*+"
    return r"[\W_]++" if regex.match(_WORD_CHARACTER, previous_word[-1]) else r"[\W_]*+"
