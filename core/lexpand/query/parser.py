"""Validation and analysis of the query text."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lexpand import limits
from lexpand.analysis.tokenizer import QueryTerm, tokenize_query
from lexpand.analysis.words import Span, find_word_span
from lexpand.errors import InvalidArgumentError
from lexpand.query.phrases import Phrase, parse_phrases
from lexpand.utils.arrays import IntArray
from lexpand.utils.validation import validate_count, validate_unicode


class ParsedQuery(NamedTuple):
    """A query with its BM25 terms and its phrases. Phrase matching and explanations use the terms in every mode."""

    text: str
    language: str
    mode: str
    terms: list[QueryTerm]
    term_ids: IntArray
    term_counts: list[int]
    phrases: list[Phrase]

    def get_word_span(self, term: QueryTerm) -> Span:
        """Return the span of the query word that `term` is a stem or a subword of."""
        start, end = find_word_span(self.text, term.start) or (term.start, term.end)
        return start, max(end, term.end)

    def get_word(self, term: QueryTerm) -> str:
        start, end = self.get_word_span(term)
        return self.text[start:end]


def parse_query(query: str, language: str, mode: str) -> ParsedQuery:
    """Raise `InvalidArgumentError` if `query` is empty, is too long, or is not valid Unicode."""
    if not query.strip():
        raise InvalidArgumentError("query is empty. Pass the words or the question to search for.")
    validate_count("query", len(query), "characters", limits.MAX_QUERY_CHARS)
    validate_unicode("query", query)
    phrases = parse_phrases(query)
    counts = tokenize_query(query, language, [phrase.span for phrase in phrases])
    terms = list(counts)
    return ParsedQuery(query, language, mode, terms, collect_term_ids(terms), list(counts.values()), phrases)


def collect_term_ids(terms: Sequence[QueryTerm]) -> IntArray:
    return np.array([term.term_id for term in terms], np.int64)
