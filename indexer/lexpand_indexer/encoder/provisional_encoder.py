"""Provisional SPLADE vectors, which make a large collection searchable by meaning long before the model has read it.

The model expands each word of the vocabulary once, without context. A passage's weight for a term is then the maximum
over its words, each scaled by BM25's saturation of its frequency. The model's work is thus bounded by the size of the
vocabulary, and does not grow with the collection.
"""

from collections.abc import Sequence
from typing import override

import numpy as np

from lexpand.analysis.stop_words import STOP_WORDS
from lexpand.model_info import SparseModelInfo
from lexpand.scoring import compute_length_norm
from lexpand.sparse.vectors import SPARSE_VECTOR_DTYPE, WHOLE_PASSAGE_OFFSET, SparseVector
from lexpand_indexer.encoder.splade_encoder import SpladeEncoder, merge_elements
from lexpand_indexer.encoder.window_encoder import WindowEncoder
from lexpand_indexer.encoder.windows import Window, wrap_sequences

_EXPANSIONS_PER_TOKEN = 24
# A vector keeps this many expansions per distinct token, which makes it about as large as a final one.
_KEPT_EXPANSIONS_RATIO = 2
# Before saturation, a token weighs 1, and an expansion this factor times the square root of the model's weight. Then
# provisional and final vectors get similar scores, so that both can be in one ranking.
_EXPANSION_FACTOR = 0.55
# The passage length in tokens at which BM25's length normalization is neutral.
_MEAN_LENGTH = 250


class ProvisionalEncoder(WindowEncoder[SparseModelInfo]):
    """Approximates `encoder`. It remembers the expansions of the tokens that it has seen, in memory only."""

    is_provisional = True
    failed_vector = np.zeros(0, SPARSE_VECTOR_DTYPE)

    def __init__(self, encoder: SpladeEncoder) -> None:
        super().__init__(str(encoder.device), None)
        self.query_encoder = encoder.query_encoder
        self.max_window_tokens = WHOLE_PASSAGE_OFFSET  # One window per passage.
        self._encoder = encoder
        vocabulary_size = len(encoder.is_word_token)
        self._is_known = np.zeros(vocabulary_size, bool)
        self._is_content = np.zeros(vocabulary_size, bool)
        self._expansion_ids = np.zeros((vocabulary_size, _EXPANSIONS_PER_TOKEN), np.uint32)
        self._expansion_weights = np.zeros((vocabulary_size, _EXPANSIONS_PER_TOKEN), np.float32)

    @override
    def encode_windows(self, windows: Sequence[Window], text_count: int) -> list[SparseVector]:
        vectors = [np.zeros(0, SPARSE_VECTOR_DTYPE)] * text_count
        if windows:
            token_ids = np.unique(np.concatenate([window.token_ids for window in windows]))
            self._expand_tokens(token_ids[~self._is_known[token_ids]].tolist())
        for window in windows:
            vectors[window.text_index] = self._build_vector(window)
        return vectors

    @override
    def run_health_check(self) -> None:
        self._encoder.run_health_check()

    def _expand_tokens(self, token_ids: list[int]) -> None:
        """Look up new tokens. Subwords and numbers are not expanded, and stop words and punctuation have no weight."""
        tokenizer, word_ids = self.query_encoder.tokenizer, []
        for token_id in token_ids:
            text = tokenizer.decode([token_id]).strip().lower()
            self._is_content[token_id] = self._encoder.is_word_token[token_id] and text not in STOP_WORDS
            if self._is_content[token_id] and text.isalpha() and len(text) > 1:
                word_ids.append(token_id)
        windows = wrap_sequences(tokenizer, [[token_id] for token_id in word_ids])
        vectors = self._encoder.encode_windows(windows, len(word_ids), _EXPANSIONS_PER_TOKEN + 1)
        for token_id, vector in zip(word_ids, vectors, strict=True):
            expansions = vector[~vector["literal"]]
            strongest = expansions[np.argsort(-expansions["weight"])[:_EXPANSIONS_PER_TOKEN]]
            self._expansion_ids[token_id, : len(strongest)] = strongest["token"]
            self._expansion_weights[token_id, : len(strongest)] = _EXPANSION_FACTOR * np.sqrt(strongest["weight"])
        self._is_known[token_ids] = True

    def _build_vector(self, window: Window) -> SparseVector:
        is_text = ~self._encoder.is_special_token[window.token_ids]
        token_ids, first_indices, counts = np.unique(window.token_ids[is_text], return_index=True, return_counts=True)
        offsets = window.offsets[is_text][first_indices]
        saturation = counts / (counts + compute_length_norm(float(len(window.token_ids)), _MEAN_LENGTH))

        weights = (self._expansion_weights[token_ids] * saturation[:, None]).ravel()
        kept_count = min(
            _KEPT_EXPANSIONS_RATIO * len(token_ids) + _EXPANSIONS_PER_TOKEN, int(np.count_nonzero(weights))
        )
        kept_indices = np.argsort(-weights)[:kept_count]
        elements = np.zeros(len(token_ids) + kept_count, SPARSE_VECTOR_DTYPE)
        elements["token"] = np.append(token_ids, self._expansion_ids[token_ids].ravel()[kept_indices])
        elements["weight"] = np.append(self._is_content[token_ids] * saturation, weights[kept_indices])
        elements["source"] = np.append(offsets, offsets[kept_indices // _EXPANSIONS_PER_TOKEN])
        elements["literal"][: len(token_ids)] = True
        return merge_elements([elements])
