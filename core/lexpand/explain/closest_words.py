"""For the dense retriever: the words of a passage that are most similar to each query word.

The model encodes a passage as a whole, so no word causes a score. These are only a guide to where the similarity is.
"""

from typing import cast

import numpy as np

from lexpand.analysis.stop_words import STOP_WORDS
from lexpand.dense.vectors import normalize_vectors
from lexpand.retrievers.base import RetrieverQuery
from lexpand.retrievers.dense import compute_word_vectors
from lexpand.schema import SimilarWord
from lexpand.storage.protocols import SearchReader
from lexpand.storage.records import StoredPassage
from lexpand.utils.arrays import FloatArray

_MAX_WORDS = 2
# On the scale of `TokenTableInfo.get_cosine`. Below it, the closest word is rarely related.
_MIN_SIMILARITY = 0.35


def find_closest_words(
    reader: SearchReader, query: RetrieverQuery, stored_passage: StoredPassage
) -> list[list[SimilarWord]]:
    """Return the closest words for each of `query.terms`, by the cosine of their rows in the token table."""
    tokenizer, table = reader.get_dense_tokenizer(), reader.state.token_table
    if tokenizer is None or table is None:
        return [[] for _ in query.terms]
    text = stored_passage.passage.indexed_text
    words, vectors = compute_word_vectors(text, tokenizer.tokenize_text(text).content_words, reader)
    similarities = normalize_vectors(cast(FloatArray, query.term_vectors)) @ normalize_vectors(vectors).T
    min_similarity = table.get_cosine(_MIN_SIMILARITY)
    return [
        [
            SimilarWord(word=text[words[index].start : words[index].end].strip(), similarity=round(row.item(index), 3))
            for index in np.argsort(-row)[:_MAX_WORDS]
            if row[index] >= min_similarity and term.text not in STOP_WORDS
        ]
        for term, row in zip(query.terms, similarities, strict=True)
    ]
