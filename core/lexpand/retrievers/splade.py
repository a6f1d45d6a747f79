"""The learned sparse retriever: inference-free SPLADE, which matches query tokens against expanded passages."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple, override

from lexpand.analysis.occurrences import contains_terms
from lexpand.analysis.words import find_word
from lexpand.query.parser import ParsedQuery, collect_term_ids
from lexpand.ranking_config import RankingConfig
from lexpand.retrievers.base import Retriever, RetrieverQuery, SkippedQuery, TermMatch
from lexpand.retrievers.confidence import compute_margin_confidence
from lexpand.retrievers.language_support import assess_language_support
from lexpand.scoring import QueryWeights, compute_idf_weights
from lexpand.sparse.vectors import SPARSE_VECTOR_DTYPE
from lexpand.storage.protocols import SearchReader
from lexpand.storage.records import IndexField, Ranking, SparseQuery, StoredPassage
from lexpand.subwords import TokenizedWord

_TYPICAL_MARGIN = 0.28

# A word of several subwords matches if the matched subwords cover this fraction of it, and this many letters.
_MIN_MATCHED_FRACTION = 0.6
_MIN_MATCHED_LETTERS = 5
# An expansion carries meaning regardless of its source if it has this many letters. A piece that continues a word
# needs more, because short ones are suffixes such as "ling" and "tion".
_MIN_MEANINGFUL_LETTERS = 4
_MIN_MEANINGFUL_CONTINUATION_LETTERS = 5


class _VectorEntry(NamedTuple):
    source_offset: int
    is_literal: bool


class SpladeRetriever(Retriever):
    field = IndexField.SPARSE_VECTORS

    @override
    def build_query(
        self, query: ParsedQuery, reader: SearchReader, config: RankingConfig
    ) -> RetrieverQuery | SkippedQuery:
        query_encoder = reader.get_query_encoder()
        if query_encoder is None:
            return SkippedQuery("no passage is encoded yet")
        encoded = query_encoder.encode_query(query.text)
        support = assess_language_support(query, encoded.tokenized, query_encoder, reader, config)
        if isinstance(support, SkippedQuery):
            return support
        weights = compute_idf_weights if encoded.weights is None else QueryWeights(encoded.weights)
        model_weight = config.idf_model_weight if encoded.weights is None else 1.0
        content_words = encoded.tokenized.content_words
        return RetrieverQuery(
            terms=encoded.terms,
            index_query=SparseQuery(self.field, collect_term_ids(encoded.terms), weights),
            fusion_weight=support.coverage * model_weight,
            estimate_confidence=_estimate_confidence if support.coverage == 1 else None,
            weight_note=support.weight_note,
            accepts_candidate=partial(_matches_any_word, query, content_words)
            if config.drop_spurious_matches
            else None,
            notice=support.notice,
        )

    @override
    def find_matches(
        self, query: RetrieverQuery, ranking: Ranking, passages: Sequence[StoredPassage]
    ) -> Iterator[list[TermMatch]]:
        token_ids = collect_term_ids(query.terms).astype(SPARSE_VECTOR_DTYPE["token"])
        query_weights = ranking.query_weights.values.tolist()
        for stored_passage in passages:
            vector = stored_passage.vector
            if vector is None or not len(vector):
                yield []
                continue
            # The element at each token's insertion point, which is another token if the vector lacks that one.
            elements = vector.take(vector["token"].searchsorted(token_ids), mode="clip").tolist()
            yield [
                TermMatch(term, weight, weight * query_weight, is_literal, [source_offset])
                for term, query_weight, (token_id, weight, source_offset, is_literal) in zip(
                    query.terms, query_weights, elements, strict=True
                )
                if token_id == term.term_id
            ]


def _estimate_confidence(_: Ranking, scores: Sequence[float]) -> float:
    return compute_margin_confidence(scores, _TYPICAL_MARGIN)


def _matches_any_word(query: ParsedQuery, words: Sequence[TokenizedWord], stored_passage: StoredPassage) -> bool:
    """Return False for a spurious match: one of only unrelated subwords, stop words or punctuation."""
    vector = stored_passage.vector
    if contains_terms(stored_passage.occurrences, query.term_ids).any():
        return True
    if vector is None or not len(vector):
        return False
    token_ids = [subword.term_id for word in words for subword in word]
    elements = vector.take(vector["token"].searchsorted(token_ids), mode="clip").tolist()
    entries = {
        token_id: _VectorEntry(source_offset, bool(is_literal))
        for token_id, weight, source_offset, is_literal in elements
        if weight > 0
    }
    text = stored_passage.passage.indexed_text
    return any(_matches_word(word, entries, text) for word in words)


def _matches_word(word: TokenizedWord, entries: Mapping[int, _VectorEntry], text: str) -> bool:
    """Return whether enough letters of `word` match: in long expansions, or in subwords that share a source word."""
    if len(word) == 1:
        return word[0].term_id in entries
    subword_lengths = {subword.term_id: subword.end - subword.start for subword in word if subword.term_id in entries}
    expansion_letters, letters_by_source = 0, Counter[str]()
    for token_id, length in subword_lengths.items():
        entry = entries[token_id]
        min_length = _MIN_MEANINGFUL_LETTERS if token_id == word[0].term_id else _MIN_MEANINGFUL_CONTINUATION_LETTERS
        if not entry.is_literal and length >= min_length:
            expansion_letters += length
        if source_word := find_word(text, entry.source_offset):
            letters_by_source[source_word.lower()] += length
    matched_letters = max([expansion_letters, *letters_by_source.values()])
    word_length = word[-1].end - word[0].start
    return matched_letters >= max(_MIN_MATCHED_FRACTION * word_length, min(_MIN_MATCHED_LETTERS, word_length))
