"""One retriever's part of an explanation: its rank, its fusion weight, and each query term's contribution."""

from collections.abc import Sequence

import numpy as np

from lexpand.analysis.stop_words import is_stop_word
from lexpand.analysis.tokenizer import QueryTerm, tokenize
from lexpand.analysis.words import find_word_span
from lexpand.explain.closest_words import find_closest_words
from lexpand.retrievers.base import TermMatch
from lexpand.retrievers.registry import RETRIEVERS
from lexpand.schema import HYBRID_MODE, RetrieverExplanation, SourceSpan, TermExplanation
from lexpand.scoring import BOOST_UNIT
from lexpand.search.cross_language import is_read_only_by_dense_model
from lexpand.search.matches import PassageMatch
from lexpand.search.planner import is_dense, is_lexical
from lexpand.search.searcher import Retrieval
from lexpand.storage.protocols import SearchReader
from lexpand.storage.records import StoredPassage

# A page of text as the query would have hundreds of absent terms.
_MAX_ABSENT_TERMS = 30


def explain_retriever(
    name: str,
    reader: SearchReader,
    retrieval: Retrieval,
    row_id: int,
    passage_match: PassageMatch,
    penalty_factor: float,
) -> RetrieverExplanation:
    """Explain the score that the retriever `name` gives a passage, or why that retriever did not run."""
    plan = retrieval.plan
    if skipped := plan.skipped_queries.get(name):
        return RetrieverExplanation(note=f"{name.upper()} did not run: {skipped.reason}.")
    if name not in plan.retriever_queries:
        return RetrieverExplanation(note=f"This retriever does not run in {plan.query.mode} mode.")
    ranked_list = retrieval.ranked_lists[name]
    is_ranked = row_id in ranked_list.row_ids and row_id in retrieval.scores
    rank = ranked_list.row_ids.index(row_id) + 1 if is_ranked else None
    if is_dense(name):
        terms = _explain_similarities(name, reader, retrieval, passage_match, penalty_factor)
    else:
        terms = _explain_terms(name, retrieval, passage_match, penalty_factor)
    return RetrieverExplanation(
        rank=rank,
        score=sum(term.contribution for term in terms),
        weight=ranked_list.weight,
        vote=ranked_list.get_contribution(rank) if rank and plan.query.mode == HYBRID_MODE else 0.0,
        terms=terms,
        stop_words=_find_ignored_stop_words(plan.query.text, plan.retriever_queries[name].terms),
        note=_describe_adjustments(name, reader, retrieval, passage_match.stored_passage, is_ranked),
    )


def is_waiting(name: str, stored_passage: StoredPassage) -> bool:
    """Return whether a passage lacks the vector that the retriever `name` needs."""
    return not is_lexical(name) and stored_passage.get_vector(RETRIEVERS[name].field) is None


def _explain_terms(
    name: str, retrieval: Retrieval, passage_match: PassageMatch, penalty_factor: float
) -> list[TermExplanation]:
    matches = {match.term: match for match in passage_match.matches_by_retriever[name]}
    query_weights, burstiness = retrieval.rankings[name].query_weights
    explanations, absent_count = [], 0
    for index, term in enumerate(retrieval.plan.retriever_queries[name].terms):
        match = matches.get(term)
        if match is None:
            absent_count += 1
            if absent_count > _MAX_ABSENT_TERMS:
                continue
        explanation = TermExplanation(
            term=term.text,
            word=passage_match.query.get_word(term),
            kind="absent",
            query_weight=query_weights.item(index),
            doc_weight=0.0,
            contribution=0.0,
            burstiness=None if burstiness is None else burstiness.item(index),
        )
        if match:
            explanation = explanation.model_copy(update=_describe_match(match, passage_match, penalty_factor))
            if passage_match.stored_passage.is_provisional and not is_lexical(name):
                explanation.provisional = True
        explanations.append(explanation)
    return explanations


def _explain_similarities(
    name: str, reader: SearchReader, retrieval: Retrieval, passage_match: PassageMatch, penalty_factor: float
) -> list[TermExplanation]:
    query, matches = retrieval.plan.retriever_queries[name], passage_match.matches_by_retriever[name]
    if not matches or query.term_vectors is None:
        return []
    closest_words = find_closest_words(reader, query, passage_match.stored_passage)
    query_weights = np.linalg.norm(query.term_vectors, axis=1).tolist()
    return [
        TermExplanation(
            term=match.term.text,
            word=passage_match.query.text[match.term.start : match.term.end].strip(),
            kind="similarity",
            query_weight=query_weight,
            doc_weight=match.document_weight,
            contribution=match.contribution * penalty_factor,
            closest_words=words,
        )
        for match, query_weight, words in zip(matches, query_weights, closest_words, strict=True)
    ]


def _describe_match(match: TermMatch, passage_match: PassageMatch, penalty_factor: float) -> dict[str, object]:
    """Return the `TermExplanation` fields that differ from those of an absent term."""
    fields: dict[str, object] = {
        "kind": "literal" if match.is_literal else "expansion",
        "doc_weight": match.document_weight,
        "contribution": match.contribution * penalty_factor,
    }
    if not match.is_literal:
        fields["source"] = passage_match.get_source_word(match.offsets[0])
        fields["place"] = _locate_source(passage_match.stored_passage, match.offsets[0])
    elif any(match.boosts):
        path_offset = len(passage_match.stored_passage.passage.indexed_text)
        fields["boosts"] = {  # The keys are public.
            "heading" if offset < path_offset else "file name": boost_units * BOOST_UNIT
            for offset, boost_units in zip(match.offsets, match.boosts, strict=True)
            if boost_units
        }
    return fields


def _locate_source(stored_passage: StoredPassage, offset: int) -> SourceSpan | None:
    """Convert an offset in the indexed text to the span of its word in the document or in the heading."""
    passage = stored_passage.passage
    span = find_word_span(passage.indexed_text, offset)
    if span is None:
        return None
    start, end = span
    if offset < len(passage.heading_path):
        return SourceSpan(field="trail" if stored_passage.display_heading else "title", start=start, end=end)
    shift = passage.start - passage.text_offset
    return SourceSpan(field="text", start=start + shift, end=end + shift)


def _find_ignored_stop_words(query: str, terms: Sequence[QueryTerm]) -> list[str]:
    """Return the query's stop words that none of `terms` covers. One term covers every repetition of its word."""
    covered_offsets = {offset for term in terms for offset in range(term.start, term.end)}
    stop_words = [
        (start, query[start:end].lower()) for _, start, end in tokenize(query) if is_stop_word(query, start, end)
    ]
    used_words = {word for start, word in stop_words if start in covered_offsets}
    return list(dict.fromkeys(word for _, word in stop_words if word not in used_words))


def _describe_adjustments(
    name: str, reader: SearchReader, retrieval: Retrieval, stored_passage: StoredPassage, is_ranked: bool
) -> str | None:
    """Say why the retriever's rank or weight differs from the usual one."""
    query, notes = retrieval.plan.retriever_queries[name], []
    if is_waiting(name, stored_passage):
        notes.append("The passage is not encoded yet" + (", so its BM25 rank is used." if is_ranked else "."))
    elif is_dense(name):
        notes.append("Each word is compared with the whole passage. Its closest words are similar, and are not causes.")
    elif name == "splade" and is_ranked and is_read_only_by_dense_model(stored_passage, reader.state):
        notes.append("The model cannot read this passage's script, so a better dense rank replaces its own.")
    elif stored_passage.is_provisional and not is_lexical(name):
        notes.append("These weights are provisional: each word was expanded alone, until the model reads the passage.")
    if len(retrieval.ranked_lists) > 1:
        if query.weight_note:
            notes.append(query.weight_note)
        if is_lexical(name) and retrieval.has_imputed_ranks:
            notes.append(f"While passages are not encoded yet, {name.upper()} has part of the model's weight.")
    return " ".join(notes) or None
