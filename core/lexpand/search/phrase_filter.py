"""Finding the passages that contain a query's quoted phrases."""

from itertools import batched
from typing import NamedTuple

import numpy as np

from lexpand.analysis.tokenizer import hash_term, iter_required_terms
from lexpand.query.filters import DocumentFilter
from lexpand.query.parser import ParsedQuery
from lexpand.ranking_config import RankingConfig
from lexpand.retrievers.bm25 import build_bm25_query
from lexpand.storage.protocols import SearchReader

_READ_BATCH_SIZE = 100
# Most phrases are settled by a first query of this many times `candidate_count`.
_FIRST_QUERY_FACTOR = 2


class PhraseMatches(NamedTuple):
    """`is_exhaustive` is False if the search stopped at `max_phrase_candidates` without enough matches."""

    row_ids: list[int]
    is_exhaustive: bool


def find_phrase_matches(
    reader: SearchReader,
    query: ParsedQuery,
    document_filter: DocumentFilter | None,
    excluded_document_hashes: frozenset[int],
    config: RankingConfig,
) -> PhraseMatches:
    """Return the top passages by BM25 that contain every phrase.

    The inverted index has no positions. It selects the passages that have the words, and their text is then checked.
    """
    required_terms = {term for phrase in query.phrases for term in iter_required_terms(phrase.text, query.language)}
    sparse_query = build_bm25_query(query, config)._replace(
        required_term_ids=np.array(sorted(set(map(hash_term, required_terms))), np.int64),
        excluded_document_hashes=excluded_document_hashes,
    )
    checked_row_ids: set[int] = set()
    matching_row_ids = []
    for top_k in (_FIRST_QUERY_FACTOR * config.candidate_count, config.max_phrase_candidates):
        (ranking,) = reader.search({"phrases": sparse_query}, top_k, document_filter).values()
        unchecked_row_ids = [row_id for row_id in ranking.row_ids if row_id not in checked_row_ids]
        checked_row_ids.update(unchecked_row_ids)
        for batch in batched(unchecked_row_ids, _READ_BATCH_SIZE):
            for row_id, stored_passage in zip(batch, reader.get_passages(batch), strict=True):
                if all(phrase.occurs_in(stored_passage.passage.indexed_text) for phrase in query.phrases):
                    matching_row_ids.append(row_id)
            if len(matching_row_ids) >= config.candidate_count:
                return PhraseMatches(matching_row_ids, is_exhaustive=True)
        if len(ranking.row_ids) < top_k:
            return PhraseMatches(matching_row_ids, is_exhaustive=True)
    return PhraseMatches(matching_row_ids, is_exhaustive=False)
