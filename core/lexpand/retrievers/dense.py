"""The dense retriever: the cosine of a passage's vector with the sum of the query's rows in the token table."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import accumulate
from typing import NamedTuple, cast, override

import numpy as np

from lexpand.analysis.tokenizer import QueryTerm
from lexpand.dense.token_table import TokenTableInfo
from lexpand.dense.vectors import compute_similarities, normalize_vectors
from lexpand.query.parser import ParsedQuery
from lexpand.ranking_config import RankingConfig
from lexpand.retrievers.base import Retriever, RetrieverQuery, SkippedQuery, TermMatch
from lexpand.retrievers.confidence import compute_margin_confidence
from lexpand.retrievers.language_support import assess_language_support
from lexpand.storage.protocols import SearchReader
from lexpand.storage.records import DenseQuery, IndexField, Ranking, StoredPassage
from lexpand.subwords import TokenizedWord
from lexpand.utils.arrays import FloatArray

_TYPICAL_MARGIN = 0.15
# In a language that its model cannot read, SPLADE still matches subwords literally, and dense vectors are mostly noise.
_COVERAGE_EXPONENT = 4


class WordVectors(NamedTuple):
    """The distinct words of a text, each at its first occurrence, and the sum of its rows over all occurrences."""

    terms: list[QueryTerm]
    vectors: FloatArray


class DenseRetriever(Retriever):
    field = IndexField.DENSE_VECTORS

    @override
    def build_query(
        self, query: ParsedQuery, reader: SearchReader, config: RankingConfig
    ) -> RetrieverQuery | SkippedQuery:
        state = reader.state
        if not state.dense.is_enabled:
            reason = "the collection has no dense model"
            notice = f"Dense retrieval is off, because {reason}. Name one with `lexpand worker --dense-model`."
            return SkippedQuery(reason, notice if query.mode == self.field else None)
        tokenizer = reader.get_dense_tokenizer() if state.token_table else None
        if tokenizer is None or state.token_table is None:
            return SkippedQuery("the worker has not fitted its token table yet")
        tokenized = tokenizer.tokenize_text(query.text)
        support = assess_language_support(query, tokenized, tokenizer, reader, config)
        if isinstance(support, SkippedQuery):
            return support
        terms, word_vectors = compute_word_vectors(query.text, tokenized.words, reader)
        vector = word_vectors.sum(0)
        length = float(np.sqrt(vector @ vector))
        if not length:
            return SkippedQuery("the query has no word that the model knows")

        # The rows of a word's pieces can resemble any text, as "auto" in "autoscaling" resembles one about cars.
        piece_fraction = 0.0 if tokenizer.model.is_multilingual else _compute_piece_fraction(tokenized.content_words)
        min_similarity = config.min_similarity + config.subword_similarity_margin * piece_fraction
        model_weight = config.dense_weight
        if tokenizer.model.is_multilingual and not query.text.isascii():
            model_weight = config.multilingual_dense_weight
        return RetrieverQuery(
            terms=terms,
            index_query=DenseQuery(vector / length),
            fusion_weight=support.coverage**_COVERAGE_EXPONENT * model_weight,
            estimate_confidence=partial(_estimate_confidence, state.token_table) if support.coverage == 1 else None,
            weight_note=support.weight_note,
            accepts_candidate=partial(_is_similar, vector / length, state.token_table.get_cosine(min_similarity)),
            notice=support.notice,
            term_vectors=word_vectors / length,
        )

    @override
    def find_matches(
        self, query: RetrieverQuery, ranking: Ranking, passages: Sequence[StoredPassage]
    ) -> Iterator[list[TermMatch]]:
        """A word's document weight is its cosine with the passage, and its query weight is its vector's length."""
        term_vectors = cast(FloatArray, query.term_vectors)
        unit_vectors = normalize_vectors(term_vectors)
        for stored_passage in passages:
            if stored_passage.dense_vector is None:
                yield []
                continue
            passage_vector = normalize_vectors(stored_passage.dense_vector)
            similarities, contributions = (
                (unit_vectors @ passage_vector).tolist(),
                (term_vectors @ passage_vector).tolist(),
            )
            yield [
                TermMatch(term, similarity, contribution, is_literal=False, offsets=[])
                for term, similarity, contribution in zip(query.terms, similarities, contributions, strict=True)
            ]


def compute_word_vectors(text: str, words: Sequence[TokenizedWord], reader: SearchReader) -> WordVectors:
    """Look up the `words` of `text` in the token table. A term's id is its index."""
    rows = reader.get_token_rows([token.term_id for word in words for token in word])
    if not words:
        return WordVectors([], rows)
    terms: dict[str, QueryTerm] = {}
    term_indices = []
    for word in words:
        start, end = word[0].start, word[-1].end
        word_text = text[start:end].strip().lower()
        term_indices.append(terms.setdefault(word_text, QueryTerm(len(terms), word_text, start, end)).term_id)
    vectors = np.add.reduceat(rows, list(accumulate(map(len, words[:-1]), initial=0)))
    if len(terms) < len(words):
        occurrence_vectors, vectors = vectors, np.zeros((len(terms), rows.shape[1]))
        np.add.at(vectors, term_indices, occurrence_vectors)
    return WordVectors(list(terms.values()), vectors)


def _estimate_confidence(table: TokenTableInfo, _: Ranking, scores: Sequence[float]) -> float:
    return compute_margin_confidence(scores, _TYPICAL_MARGIN, floor=table.get_cosine(0))


def _compute_piece_fraction(words: Sequence[TokenizedWord]) -> float:
    """Return the fraction of tokens that belong to a word of three or more."""
    return sum(len(word) for word in words if len(word) > 2) / sum(map(len, words))


def _is_similar(query_vector: FloatArray, min_similarity: float, stored_passage: StoredPassage) -> bool:
    vector = stored_passage.dense_vector
    return vector is not None and bool(compute_similarities(vector, query_vector) >= min_similarity)
