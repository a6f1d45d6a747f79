"""Which query terms a passage matches. Hits, highlights and explanations are all built from `PassageMatch`."""

from collections.abc import Sequence
from operator import attrgetter
from typing import NamedTuple

from lexpand.analysis.occurrences import contains_terms
from lexpand.analysis.stop_words import STOP_WORDS
from lexpand.analysis.tokenizer import QueryTerm
from lexpand.analysis.words import find_word
from lexpand.query.parser import ParsedQuery
from lexpand.retrievers.base import TermMatch
from lexpand.retrievers.registry import RETRIEVERS
from lexpand.search.planner import is_dense, is_lexical
from lexpand.search.searcher import Retrieval
from lexpand.storage.records import StoredPassage

# The public `source` of an expansion that no single word caused.
WHOLE_PASSAGE_SOURCE = "the whole passage"


class PassageMatch(NamedTuple):
    """The matches of one query in one passage.

    Attributes:
        matches_by_retriever: By name, for each retriever that ran.
        lexical_matches: The matches of the lexical retrievers, which have every offset of a term.
        vector_matches: The matches in sparse vectors, which have one offset per token.
    """

    query: ParsedQuery
    stored_passage: StoredPassage
    matches_by_retriever: dict[str, list[TermMatch]]
    lexical_matches: list[TermMatch]
    vector_matches: list[TermMatch]

    def get_source_word(self, offset: int) -> str:
        """Return the word at an expansion's source `offset`, or `WHOLE_PASSAGE_SOURCE`."""
        return find_word(self.stored_passage.passage.indexed_text, offset) or WHOLE_PASSAGE_SOURCE

    def find_present_terms(self) -> set[QueryTerm]:
        """Return the query's BM25 terms that the passage contains. This works in every mode."""
        is_present = contains_terms(self.stored_passage.occurrences, self.query.term_ids).tolist()
        return {term for term, present in zip(self.query.terms, is_present, strict=True) if present}

    def find_expansion_words(self) -> dict[str, TermMatch]:
        """Return the lower-case query words that match only by expansion, by descending contribution.

        Subwords and stop words are omitted.
        """
        expansions = [match for match in self.vector_matches if not match.is_literal]
        if not expansions:
            return {}
        literal_starts = {match.term.start for match in self.lexical_matches}
        words = {}
        for match in sorted(expansions, key=attrgetter("contribution"), reverse=True):
            _, token, start, end = match.term
            if start in literal_starts or token in STOP_WORDS or token.startswith("##"):
                continue
            word = find_word(self.query.text, start).lower()
            if word and len(word) <= end - start and word not in STOP_WORDS:
                words[word] = match
        return words


def match_passages(retrieval: Retrieval, passages: Sequence[StoredPassage]) -> list[PassageMatch]:
    """Ask each retriever that ran for its matches in each of `passages`."""
    passage_matches = [PassageMatch(retrieval.plan.query, stored_passage, {}, [], []) for stored_passage in passages]
    for name, query in retrieval.plan.retriever_queries.items():
        matches_per_passage = RETRIEVERS[name].find_matches(query, retrieval.rankings[name], passages)
        has_lexical_matches, has_offsets = is_lexical(name), not is_dense(name)
        for passage_match, matches in zip(passage_matches, matches_per_passage, strict=True):
            passage_match.matches_by_retriever[name] = matches
            if has_lexical_matches:
                passage_match.lexical_matches.extend(matches)
            elif has_offsets:
                passage_match.vector_matches.extend(matches)
    return passage_matches
