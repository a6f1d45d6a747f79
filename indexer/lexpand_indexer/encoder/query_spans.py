"""Sampling spans of a collection's text that resemble queries. The token table is fitted to them."""

import random
from collections.abc import Sequence

import regex

from lexpand.analysis.words import UNSPACED_CHARACTER

_MIN_WORDS = 2
_MAX_WORDS = 14
_EXCERPT_CHARS = 200
# Passages seldom ask questions, so some spans get an opening. The table then learns that these words carry little.
_QUESTION_FRACTION = 0.25
_QUESTION_OPENINGS = [
    *("how to", "how do I", "how does", "how is", "what is", "what are the", "what happens if", "why does"),
    *("where is the", "which", "can I", "when should I", "is there a way to", "what should I do about my"),
]

# In Chinese, Japanese and Thai, two characters count as a word.
_UNSPACED = rf"[{UNSPACED_CHARACTER}--\p{{Hangul}}]"
_SPACED_WORD = regex.compile(rf"(?V1){_UNSPACED}{{1,2}}\s*|[\S--{_UNSPACED}]+\s*")
# The parts of identifiers, without punctuation: how a query refers to code.
_PLAIN_WORD = regex.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")


def sample_spans(texts: Sequence[str], count: int) -> list[str]:
    """Return `count` spans of `texts`. The result depends only on the arguments, and a span can be empty."""
    generator = random.Random(0)
    return [_sample_span(generator.choice(texts), generator) for _ in range(count)]


def _sample_span(text: str, generator: random.Random) -> str:
    start = max(generator.randint(-_EXCERPT_CHARS // 4, max(len(text) - _EXCERPT_CHARS // 4, 0)), 0)
    excerpt = text[start : start + _EXCERPT_CHARS]
    is_plain = excerpt.isascii() and generator.random() < 0.5
    words = (_PLAIN_WORD if is_plain else _SPACED_WORD).findall(excerpt)
    first_index = 1 if start else 0  # The first word of an excerpt is usually incomplete.
    span = (" " if is_plain else "").join(words[first_index:][: generator.randint(_MIN_WORDS, _MAX_WORDS)])
    if span.isascii() and generator.random() < _QUESTION_FRACTION:
        return f"{generator.choice(_QUESTION_OPENINGS)} {span}{generator.choice(['', '?'])}"
    return span
