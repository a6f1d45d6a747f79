"""Explaining a passage's score with the intermediate values of the search that ranked it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from lexpand.analysis.stemming import analyze_word
from lexpand.analysis.stop_words import STOP_WORDS, is_stop_word
from lexpand.explain.contributions import explain_retriever, is_waiting
from lexpand.explain.summary import summarize_explanation
from lexpand.highlight.highlighter import Highlighter
from lexpand.query.filters import DocumentFilter
from lexpand.retrievers.registry import RETRIEVERS
from lexpand.schema import HYBRID_MODE, Explanation, ExplanationView, WeightedExpansion
from lexpand.search.matches import PassageMatch, match_passages
from lexpand.search.searcher import Retrieval, Searcher
from lexpand.storage.protocols import SearchReader

_MAX_UNUSED_EXPANSIONS = 10


def explain_best_passage(
    searcher: Searcher, document_filter: DocumentFilter | None, document_id: str, row_ids: Sequence[int]
) -> tuple[Explanation, Retrieval]:
    """Explain the best-ranked of some passages of one document, or the first if none matches.

    Returns:
        The explanation, and the search that it describes.
    """

    def find_best_in_document(base_filter: DocumentFilter) -> int | None:
        scores = searcher.rank_passages(1, replace(base_filter, document_id=document_id)).scores
        return next(iter(scores), None)

    requested_row_ids = set(row_ids)
    max_rank = len(RETRIEVERS) * searcher.config.candidate_count  # The retrievers' candidates can be disjoint.
    retrieval = searcher.rank_passages(max_rank, document_filter, stop_after_row_ids=requested_row_ids)
    best_row_id = next((row_id for row_id in retrieval.scores if row_id in requested_row_ids), None)
    if best_row_id is None and len(row_ids) > 1:
        best_row_id = find_best_in_document(DocumentFilter())
    row_id = row_ids[0] if best_row_id is None else best_row_id
    is_filtered_out = (
        document_filter is not None
        and row_id not in retrieval.scores
        and find_best_in_document(document_filter) is None
    )
    explanation = _explain_passage(searcher.reader, retrieval, row_id, is_filtered_out=is_filtered_out)
    if best_row_id is None and len(row_ids) > 1:
        explanation.summary += " No other passage of the document matches."
    return explanation, retrieval


def _explain_passage(reader: SearchReader, retrieval: Retrieval, row_id: int, *, is_filtered_out: bool) -> Explanation:
    (passage_match,) = match_passages(retrieval, reader.get_passages([row_id]))
    stored_passage = passage_match.stored_passage
    penalty_factors = retrieval.penalties[row_id].get_factors() if row_id in retrieval.penalties else {}
    penalty_factor = math.prod(penalty_factors.values())
    retrievers: dict[str, Any] = {
        name: explain_retriever(name, reader, retrieval, row_id, passage_match, penalty_factor) for name in RETRIEVERS
    }
    if row_id in retrieval.scores:
        rank, score = list(retrieval.scores).index(row_id) + 1, retrieval.scores[row_id]
    else:
        mode = retrieval.plan.query.mode
        rank, score = None, 0.0 if mode == HYBRID_MODE else retrievers[mode].score
    explanation = Explanation(
        id=stored_passage.id,
        document=stored_passage.document_id,
        title=stored_passage.title,
        trail=stored_passage.display_heading,
        location=stored_passage.location,
        rank=rank,
        score=score,
        summary="",
        discounts=penalty_factors,
        unused_expansions=list(islice(_iter_unused_expansions(reader, passage_match), _MAX_UNUSED_EXPANSIONS)),
        notice=None,
        picture=_build_view(retrieval, passage_match),
        **retrievers,
    )
    explanation.summary = summarize_explanation(explanation, retrieval, passage_match, is_filtered_out=is_filtered_out)
    return explanation


def _build_view(retrieval: Retrieval, passage_match: PassageMatch) -> ExplanationView:
    highlighter = Highlighter(passage_match)
    heading_spans, text_spans = highlighter.highlight_passage()
    return ExplanationView(
        query=highlighter.highlight_query(),
        document=highlighter.highlight_document_id(),
        heading=heading_spans,
        text=text_spans,
        mode=retrieval.plan.query.mode,
        fusion=retrieval.config.fusion,
        k=retrieval.config.rrf_k,
        waiting=[name for name in RETRIEVERS if is_waiting(name, passage_match.stored_passage)],
    )


def _iter_unused_expansions(reader: SearchReader, passage_match: PassageMatch) -> Iterator[WeightedExpansion]:
    """Yield the passage's expansions that the query did not match, by descending weight.

    Subwords, stop words, expansions of stop words and inflections of their own source are uninformative, and omitted.
    """
    query_encoder, vector = reader.get_query_encoder(), passage_match.stored_passage.vector
    if query_encoder is None or vector is None:
        return
    language = passage_match.query.language
    matched_token_ids = {match.term.term_id for match in passage_match.vector_matches}
    for token_id, weight, source_offset, is_literal in vector[np.argsort(-vector["weight"])].tolist():
        if is_literal or token_id in matched_token_ids:
            continue
        term = query_encoder.tokenizer.decode([token_id]).strip()
        if not term.isalnum() or term.lower() in STOP_WORDS:
            continue
        source = passage_match.get_source_word(source_offset)
        has_same_stem = analyze_word(source, language)[0] == analyze_word(term, language)[0]
        if not has_same_stem and not is_stop_word(source, 0, len(source)):
            yield WeightedExpansion(term=term, source=source, weight=round(weight, 3))
