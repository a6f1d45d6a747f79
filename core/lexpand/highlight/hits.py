"""Building the hits of a search result."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from lexpand import limits
from lexpand.analysis.tokenizer import tokenize, tokenize_query
from lexpand.highlight.snippets import build_snippet, truncate_text
from lexpand.schema import Expansion, Hit
from lexpand.search.matches import PassageMatch, match_passages
from lexpand.search.planner import is_lexical
from lexpand.search.searcher import Retrieval
from lexpand.storage.records import StoredPassage

_MAX_EXPANSIONS_PER_HIT = 3


class SnippetHighlight(NamedTuple):
    """The span of a word in a snippet that matches literally, or that is the source of an expansion."""

    start: int
    end: int
    is_literal: bool


def build_hits(retrieval: Retrieval, passages: Sequence[StoredPassage]) -> list[Hit]:
    """Build a hit for each of `passages`, which must be in the order of `retrieval.scores`."""
    has_lexical_retriever = any(map(is_lexical, retrieval.rankings))
    return [
        _build_hit(passage_match, score, has_lexical_retriever)
        for passage_match, score in zip(match_passages(retrieval, passages), retrieval.scores.values(), strict=True)
    ]


def find_snippet_highlights(query: str, hit: Hit, language: str) -> Iterator[SnippetHighlight]:
    """Find the words to highlight in a finished hit, which carries no offsets."""
    query_terms = {term.text for term in tokenize_query(query, language)}
    source_words = {expansion.source for expansion in hit.expansions}
    for term, start, end in tokenize(hit.snippet, language):
        if term in query_terms or hit.snippet[start:end] in source_words:
            yield SnippetHighlight(start, end, term in query_terms)


def _build_hit(passage_match: PassageMatch, score: float, has_lexical_retriever: bool) -> Hit:
    stored_passage = passage_match.stored_passage
    text, text_start = stored_passage.passage.text, stored_passage.passage.text_offset
    text_end = text_start + len(text)
    # Lexical matches have every offset of a literal word, so vector matches add only the sources of expansions.
    vector_matches = [
        match for match in passage_match.vector_matches if not (match.is_literal and has_lexical_retriever)
    ]
    snippet_matches = [
        (offset - text_start, term_index, match.contribution)
        for term_index, match in enumerate(passage_match.lexical_matches + vector_matches)
        for offset in match.offsets
        if text_start <= offset < text_end
    ]
    expansions = [
        Expansion(term=word, source=passage_match.get_source_word(match.offsets[0]))
        for word, match in islice(passage_match.find_expansion_words().items(), _MAX_EXPANSIONS_PER_HIT)
    ]
    return Hit(
        id=stored_passage.id,
        document=stored_passage.document_id,
        title=truncate_text(stored_passage.title, limits.MAX_HIT_TITLE_BYTES),
        trail=truncate_text(stored_passage.display_heading[::-1], limits.MAX_HIT_TITLE_BYTES)[
            ::-1
        ],  # Keep the inner headings.
        location=stored_passage.location,
        snippet=build_snippet(text, snippet_matches, limits.MAX_SNIPPET_BYTES),
        score=score,
        expansions=expansions,
    )
