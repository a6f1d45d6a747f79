"""The query side of inference-free SPLADE: a tokenizer and a table of token weights, with no neural network."""

from itertools import chain
from typing import NamedTuple, Self, override

import numpy as np
from numpy.typing import NDArray

from lexpand.analysis.stop_words import STOP_WORDS
from lexpand.analysis.tokenizer import QueryTerm
from lexpand.model_info import SparseModelInfo
from lexpand.subwords import SubwordTokenizer, TokenizedText
from lexpand.utils.arrays import FloatArray

_STORED_WEIGHT_DTYPE = "<f4"


class EncodedQuery(NamedTuple):
    """A query in the model's vocabulary.

    Attributes:
        terms: The distinct tokens.
        weights: The model's weight for each of `terms`, or None if the model has none and IDF applies.
    """

    terms: list[QueryTerm]
    weights: FloatArray | None
    tokenized: TokenizedText


class QueryEncoder(SubwordTokenizer[SparseModelInfo]):
    """A SPLADE model's tokenizer, and its `query_weights` by token id if it has any."""

    def __init__(self, model: SparseModelInfo, tokenizer_json: str, query_weights: NDArray[np.float32] | None) -> None:
        super().__init__(model, tokenizer_json)
        self.query_weights = query_weights

    @classmethod
    def deserialize(cls, model: SparseModelInfo, tokenizer_json: str, weight_bytes: bytes | None) -> Self:
        """Restore an encoder from its stored parts. `weight_bytes` comes from `serialize_weights`."""
        return cls(model, tokenizer_json, np.frombuffer(weight_bytes, _STORED_WEIGHT_DTYPE) if weight_bytes else None)

    @override
    def serialize_weights(self) -> bytes | None:
        return None if self.query_weights is None else self.query_weights.astype(_STORED_WEIGHT_DTYPE).tobytes()

    def encode_query(self, query: str) -> EncodedQuery:
        """Tokenize and weight `query`. Without model weights, drop stop words and punctuation, which IDF overrates."""
        tokenized = self.tokenize_text(query)
        distinct_tokens: dict[int, QueryTerm] = {}
        for token in chain.from_iterable(tokenized.content_words) if self.query_weights is None else tokenized.tokens:
            if token.term_id not in distinct_tokens and token.term_id not in self.model.special_tokens:
                distinct_tokens[token.term_id] = token
        weights = None if self.query_weights is None else self.query_weights[list(distinct_tokens)].astype(np.float64)
        return EncodedQuery(list(distinct_tokens.values()), weights, tokenized)

    def list_non_content_tokens(self) -> list[int]:
        """Return the ids of the tokens that get no IDF weight: special tokens, stop words and punctuation."""
        stop_word_ids = [self.tokenizer.encode(f" {word}", add_special_tokens=False).ids for word in STOP_WORDS]
        vocabulary = self.tokenizer.get_vocab()
        punctuation_ids = [token_id for text, token_id in vocabulary.items() if not any(map(str.isalnum, text))]
        return [*self.model.special_tokens, *(ids[0] for ids in stop_word_ids if len(ids) == 1), *punctuation_ids]
