"""Highlighting of the query, the passage and the document id, for the explanation page."""

from collections.abc import Iterator, Sequence

import regex

from lexpand.analysis.normalization import normalize_text
from lexpand.analysis.occurrences import get_offsets
from lexpand.analysis.stemming import PREFIX_TERM_SUFFIX
from lexpand.analysis.stop_words import STOP_WORDS
from lexpand.analysis.tokenizer import QueryTerm, tokenize
from lexpand.analysis.words import find_word_span
from lexpand.highlight.spans import Highlight, build_spans
from lexpand.schema import HighlightKind, HighlightSpan
from lexpand.search.matches import PassageMatch

_PUNCTUATION = regex.compile(r"\p{P}")


class Highlighter:
    """Highlights the matches of one query in one passage."""

    def __init__(self, passage_match: PassageMatch) -> None:
        self._passage_match = passage_match
        self._query = query = passage_match.query
        self._stored_passage = passage_match.stored_passage
        self._words_by_term = {term.text: query.get_word(term) for term in query.terms}
        self._present_terms = {term.text for term in passage_match.find_present_terms()}
        self._token_matches = [
            match for match in passage_match.vector_matches if match.contribution > 0 and self._is_content(match.term)
        ]

    def highlight_query(self) -> list[HighlightSpan]:
        return build_spans(self._query.text, self._iter_query_highlights())

    def highlight_passage(self) -> tuple[list[HighlightSpan], list[HighlightSpan]]:
        """Return the spans of the heading path, and those of the text."""
        passage = self._stored_passage.passage
        literal_highlights = list(self._iter_literal_highlights(passage.indexed_text))
        highlights = [*literal_highlights, *self._iter_token_highlights(literal_highlights)]
        heading_spans = build_spans(passage.heading_path, highlights)
        return heading_spans, build_spans(passage.text, highlights, passage.text_offset)

    def highlight_document_id(self) -> list[HighlightSpan]:
        """Return the spans of the document id. Only a file's id is indexed, at offsets after the passage's text."""
        document_id = self._stored_passage.document_id
        is_file = get_offsets(self._stored_passage.occurrences).max(initial=0) > len(
            self._stored_passage.passage.indexed_text
        )
        return build_spans(document_id, self._iter_literal_highlights(document_id) if is_file else ())

    def _iter_query_highlights(self) -> Iterator[Highlight]:
        query = self._query
        word_spans = {query.get_word_span(match.term) for match in self._token_matches}
        for term, start, end in tokenize(query.text, query.language):
            word_spans.add((start, end))
            if term in self._present_terms:
                yield Highlight(start, end, _get_literal_kind(term), self._words_by_term[term])
            elif term not in self._words_by_term:
                yield Highlight(start, end, "stop word", query.text[start:end])
            elif not _PUNCTUATION.search(term):  # An identifier is represented by its parts.
                yield Highlight(start, end, "absent", self._words_by_term[term])
        expansion_words = self._passage_match.find_expansion_words()
        token_words = {query.get_word(match.term).lower() for match in self._token_matches}
        for start, end in word_spans:
            word = query.text[start:end]
            if match := expansion_words.get(word.lower()):
                yield Highlight(start, end, "expansion", word, self._passage_match.get_source_word(match.offsets[0]))
            elif word.lower() in token_words:
                yield Highlight(start, end, "part", word)

    def _iter_literal_highlights(self, text: str) -> Iterator[Highlight]:
        for term, start, end in tokenize(text, self._query.language):
            if term in self._present_terms:
                yield Highlight(start, end, _get_literal_kind(term), self._words_by_term[term])

    def _iter_token_highlights(self, literal_highlights: Sequence[Highlight]) -> Iterator[Highlight]:
        """Highlight the source word of each matched model token, unless it matches the same query word literally."""
        text = self._stored_passage.passage.indexed_text
        literal_starts = {(highlight.start, highlight.word.lower()) for highlight in literal_highlights}
        literal_words = {word for _, word in literal_starts}
        for match in self._token_matches:
            source_span = find_word_span(text, match.offsets[0])
            if source_span is None:
                continue
            start, end = source_span
            word, subword = self._query.get_word(match.term), self._get_subword(match.term)
            if (start, word.lower()) in literal_starts:
                continue
            if not match.is_literal:
                yield Highlight(start, end, "expansion", word, self._format_subword_label(match.term))
            # The logit of a literal token can be highest at a word that does not contain the token.
            elif word.lower() not in literal_words and normalize_text(subword) in normalize_text(text[start:end]):
                yield Highlight(start, end, "part", word)

    def _format_subword_label(self, token: QueryTerm) -> str:
        """Return the token's text, with an ellipsis on each side where its query word continues."""
        word_start, word_end = self._query.get_word_span(token)
        prefix = "…" if word_start < token.start else ""
        suffix = "…" if token.end < word_end else ""
        return prefix + self._get_subword(token) + suffix

    def _get_subword(self, token: QueryTerm) -> str:
        return self._query.text[token.start : token.end].strip()

    def _is_content(self, token: QueryTerm) -> bool:
        """Return False for punctuation, and for stop words such as the subword "in" of "infarction"."""
        subword = self._get_subword(token)
        is_stop_word = subword.lower() in STOP_WORDS and subword not in self._words_by_term.values()
        return any(map(str.isalnum, subword)) and not is_stop_word


def _get_literal_kind(term: str) -> HighlightKind:
    return "part" if term.endswith(PREFIX_TERM_SUFFIX) else "literal"
