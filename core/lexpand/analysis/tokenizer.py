"""The BM25 tokenizer: words, identifiers and their parts, and character n-grams for scripts without spaces."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from hashlib import blake2b
from typing import NamedTuple

import regex

from lexpand.analysis.normalization import normalize_text
from lexpand.analysis.stemming import DEFAULT_LANGUAGE, analyze_word
from lexpand.analysis.stop_words import is_stop_word
from lexpand.analysis.words import (
    EMOJI,
    UNSPACED_ALPHABETIC_SCRIPTS,
    UNSPACED_CHARACTER,
    WORD_CONTINUATION,
    WORD_START,
    Span,
)

TERM_ID_BITS = 41

_WORD_PATTERN = rf"{WORD_START}{WORD_CONTINUATION}*+"
_UNSPACED_RUN_PATTERN = rf"{UNSPACED_CHARACTER}[{UNSPACED_CHARACTER}\p{{M}}]*+"
# What extends a word to an identifier, as in `a.b`, `a::b`, `a_b`, `C++` and `C#`.
_IDENTIFIER_TAIL_PATTERN = rf"(?:(?:[-./]|::|_+){_WORD_PATTERN})++|\+\+|#(?!{WORD_START})"

_LEXEME = regex.compile(
    rf"(?V1)(?P<unspaced>{_UNSPACED_RUN_PATTERN}|{EMOJI})|{_WORD_PATTERN}({_IDENTIFIER_TAIL_PATTERN})?"
)
_WORD = regex.compile(rf"(?V1){_WORD_PATTERN}")
_WORD_OR_UNSPACED_RUN = regex.compile(rf"(?V1)(?P<unspaced>{_UNSPACED_RUN_PATTERN})|{_WORD_PATTERN}")

# `lib/v1.2/load_row.py` contains the identifiers `load_row.py`, `load_row` and `1.2`.
_IDENTIFIER_SEPARATORS = frozenset("/:._")
_NESTED_IDENTIFIERS = [
    regex.compile(pattern) for pattern in (r"[^/:]+", r"[^/:._](?:[^/:.]*[^/:._])?", r"\d+(?:\.\d+)*")
]
_CAMEL_CASE_BOUNDARY = regex.compile(
    r"(?<=(?:\p{Ll}\p{M}*){2}\p{N}*)(?=\p{Lu})|(?<=(?:\p{Lu}\p{M}*){2})(?=\p{Lu}(?:\p{M}*\p{Ll}){2})"
)
_DIGIT_OR_LETTER_RUN = regex.compile(r"\d+|\D+")
# A word with more runs of digits and letters is a hash, whose parts have no meaning.
_MAX_ALPHANUMERIC_PARTS = 4

_CHARACTER_WITH_MARKS = regex.compile(r".\p{M}*")
_HAN = regex.compile(r"\p{Han}")
_HANGUL = regex.compile(r"\p{Hangul}")
_UNSPACED_ALPHABETIC = regex.compile(f"[{UNSPACED_ALPHABETIC_SCRIPTS}]")

# A term, and its start and end offsets. A plain tuple, because indexing creates millions.
type Token = tuple[str, int, int]


class QueryTerm(NamedTuple):
    """A BM25 term or a model token of a query, with its id in the inverted index and its span in the query."""

    term_id: int
    text: str
    start: int
    end: int


def tokenize(text: str, language: str = DEFAULT_LANGUAGE) -> list[Token]:
    """Return every token of `text`. An identifier is followed by its parts."""
    tokens, start = [], 0
    for word_run in text.split(" "):
        if word_run.isascii() and word_run.isalnum():  # The common case needs no regular expression.
            tokens += _tokenize_word(word_run, start, language)
        elif word_run:
            for lexeme in _LEXEME.finditer(text, start, start + len(word_run)):
                tokens += _tokenize_lexeme(text, lexeme, language)
        start += len(word_run) + 1
    return tokens


def tokenize_query(
    query: str, language: str = DEFAULT_LANGUAGE, quoted_spans: Sequence[Span] = ()
) -> dict[QueryTerm, int]:
    """Return the distinct terms of `query`, each at its first occurrence and with its number of occurrences.

    English stop words are removed, unless they are inside `quoted_spans` or the query has no other words.
    """
    tokens = tokenize(query, language)
    content_tokens = [
        (term, start, end)
        for term, start, end in tokens
        if language != "english"
        or not is_stop_word(query, start, end)
        or (quoted_spans and any(quote_start <= start < quote_end for quote_start, quote_end in quoted_spans))
    ]
    distinct_terms: dict[str, QueryTerm] = {}
    counts: dict[QueryTerm, int] = {}
    for term, start, end in content_tokens or tokens:
        if term in distinct_terms:
            counts[distinct_terms[term]] += 1
        else:
            query_term = distinct_terms[term] = QueryTerm(hash_term(term), term, start, end)
            counts[query_term] = 1
    return counts


def iter_required_terms(phrase: str, language: str) -> Iterator[str]:
    """Yield the terms that every passage containing `phrase` has, regardless of case, punctuation and context."""
    for match in _WORD_OR_UNSPACED_RUN.finditer(phrase):
        if not match["unspaced"]:
            yield analyze_word(match[0], language)[0]
            continue
        # In the passage, combining marks can follow the last character.
        characters = _CHARACTER_WITH_MARKS.findall(normalize_text(match["unspaced"]))[:-1]
        if len(characters) > 1:
            yield from map(str.__add__, characters, characters[1:])
        else:
            yield from filter(_HAN.fullmatch, characters)


@lru_cache(maxsize=4096)
def hash_term(term: str) -> int:
    """Return the term id. It is stored, so changing it requires a new format version."""
    return int.from_bytes(blake2b(term.encode(), digest_size=6).digest()) >> (48 - TERM_ID_BITS)


def _tokenize_lexeme(text: str, lexeme: regex.Match[str], language: str) -> Iterable[Token]:
    start, end = lexeme.span()
    if not lexeme.lastindex:
        return _tokenize_word(text[start:end], start, language)
    if unspaced_run := lexeme["unspaced"]:
        return _iter_character_ngrams(unspaced_run, start)
    identifier_spans = _find_identifier_spans(text, start, end)
    tokens = [(normalize_text(text[first:last]), first, last) for first, last in identifier_spans]
    for word in _WORD.finditer(text, start, end):
        tokens += _tokenize_word(word[0], word.start(), language)
    return tokens


def _find_identifier_spans(text: str, start: int, end: int) -> list[Span]:
    """Return the span of the identifier `text[start:end]`, followed by those of its nested identifiers."""
    if _IDENTIFIER_SEPARATORS.isdisjoint(text[start:end]):
        return [(start, end)]
    nested_spans = [match.span() for pattern in _NESTED_IDENTIFIERS for match in pattern.finditer(text, start, end)]
    return [span for span in dict.fromkeys([(start, end), *nested_spans]) if not _WORD.fullmatch(text, *span)]


def _tokenize_word(word: str, start: int, language: str) -> list[Token]:
    """Return the tokens of `word`, followed by those of its camelCase parts or of its digit and letter runs."""
    end = start + len(word)
    tokens = [(term, start, end) for term in analyze_word(word, language)]
    is_mixed_case = not (word[1:].islower() or word.isupper() or word.isdigit())
    if is_mixed_case and len(parts := _CAMEL_CASE_BOUNDARY.split(word)) > 1:
        for part in parts:
            tokens += _tokenize_word(part, start, language)
            start += len(part)
    elif not word.isalpha() and 1 < len(parts := _DIGIT_OR_LETTER_RUN.findall(word)) <= _MAX_ALPHANUMERIC_PARTS:
        for part in parts:
            if len(normalize_text(part)) > 1:
                tokens.append((analyze_word(part, language)[0], start, start + len(part)))
            start += len(part)
    return tokens


def _iter_character_ngrams(run: str, start: int) -> Iterator[Token]:
    """Yield overlapping n-grams for a run of text in a script without spaces."""
    characters = _CHARACTER_WITH_MARKS.findall(normalize_text(run))
    original_lengths = list(map(len, _CHARACTER_WITH_MARKS.findall(run)))
    run_end = start + len(run)
    if len(characters) > 1 and _HANGUL.match(run):  # Korean has spaces, and a stem precedes its particles.
        yield characters[0], start, start + original_lengths[0]
        yield f"^{characters[0]}{characters[1]}", start, start + sum(original_lengths[:2])
    for index, character in enumerate(characters):
        for size in (1, 2) if len(characters) == 1 else _get_ngram_sizes(character):
            ngram = characters[index : index + size]
            if len(ngram) == size:
                original_length = max(sum(original_lengths[index : index + size]), 1)
                yield "".join(ngram), start, min(start + original_length, run_end)
        # Normalization can change the number of characters. Offsets are then approximate, but stay inside the run.
        step = original_lengths[min(index, len(original_lengths) - 1)]
        start = min(start + step, run_end - 1)


def _get_ngram_sizes(character: str) -> tuple[int, ...]:
    """Return the n-gram sizes for a script. One Han character is often a word, and two Thai letters rarely are."""
    if _HAN.match(character):
        return 1, 2
    return (2, 3) if _UNSPACED_ALPHABETIC.match(character) else (2,)
