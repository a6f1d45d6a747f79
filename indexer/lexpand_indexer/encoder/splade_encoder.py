"""Encoding passages as SPLADE vectors.

The weight of vocabulary token j is the maximum of log(1 + ReLU(logit[i, j])) over the positions i of the passage. This
is the max pooling of Formal et al., "SPLADE v2: Sparse Lexical and Expansion Model for Information Retrieval" (2021),
arXiv:2109.10086. A vector also records the word with each token's highest logit, which explanations call its source.
"""

from collections.abc import Sequence
from functools import partial
from typing import override

import numpy as np
from numpy.typing import NDArray

from lexpand.errors import ModelError
from lexpand.model_info import SparseModelInfo
from lexpand.sparse.query_encoder import QueryEncoder
from lexpand.sparse.vectors import QUARANTINED_VECTOR, SPARSE_VECTOR_DTYPE, SparseVector
from lexpand.subwords import find_supported_scripts
from lexpand.utils.arrays import find_run_boundaries
from lexpand_indexer.encoder.checkpoint import Checkpoint
from lexpand_indexer.encoder.presets import PUBLISHED_DOCUMENT, PUBLISHED_QUERY
from lexpand_indexer.encoder.window_encoder import PROBE_TEXT, WindowEncoder, load_tokenizer
from lexpand_indexer.encoder.windows import Window
from lexpand_indexer.utils.imports import guard_imports

with guard_imports():
    from lexpand_indexer.encoder.splade_model import PooledLogits, SpladeModel

# SPLADE models are trained on at most this many tokens, whatever their architecture allows.
_MAX_WINDOW_TOKENS = 512
# A SPLADE model gives `PROBE_TEXT` at most a few hundred positive logits, and a plain masked language model thousands.
_MAX_SPARSE_POSITIVE_COUNT = 1500
# The "top_k" activation keeps this many of a plain model's logits, and subtracts the next highest from them.
_TOP_K_TOKEN_COUNT = 256
# The accepted relative difference from a model's published score.
_PUBLISHED_SCORE_TOLERANCE = 0.05


class SpladeEncoder(WindowEncoder[SparseModelInfo]):
    """A SPLADE model. The vector of a passage is the maximum of its windows' vectors.

    Attributes:
        is_word_token: By token id, whether the token has a letter or a digit, and is not special.
    """

    query_encoder: QueryEncoder
    failed_vector = QUARANTINED_VECTOR

    def __init__(
        self,
        checkpoint: Checkpoint,
        device: str | None = None,
        precision: str | None = None,
        *,
        trust_remote_code: bool = False,
    ) -> None:
        super().__init__(device, precision)
        directory = checkpoint.find_transformer_directory()
        tokenizer = load_tokenizer(directory, trust_remote_code=trust_remote_code)
        self._model = SpladeModel(
            directory, self.device, self.dtype, tokenizer.encode(PROBE_TEXT), trust_remote_code=trust_remote_code
        )
        self._model.exclude_tokens(tokenizer.all_special_ids)
        self.max_window_tokens = min(tokenizer.model_max_length, self._model.max_positions, _MAX_WINDOW_TOKENS)

        is_sparse = self._model.probe_positive_count <= _MAX_SPARSE_POSITIVE_COUNT
        model_info = SparseModelInfo(
            name=checkpoint.name,
            revision=checkpoint.revision,
            activation=checkpoint.read_activation() or ("relu" if is_sparse else "top_k"),
            special_tokens=frozenset(tokenizer.all_special_ids),
            scripts=find_supported_scripts(tokenizer.backend_tokenizer),
        )
        token_ids = tokenizer.get_vocab()
        query_weights = checkpoint.read_query_weights(token_ids)
        self.query_encoder = QueryEncoder(model_info, tokenizer.backend_tokenizer.to_str(), query_weights)
        self.is_special_token = np.isin(np.arange(max(token_ids.values()) + 1), tokenizer.all_special_ids)
        token_texts = tokenizer.backend_tokenizer.decode_batch([[index] for index in range(len(self.is_special_token))])
        self.is_word_token = np.array([any(map(str.isalnum, text)) for text in token_texts])
        self._verify_custom_code(checkpoint)

    @override
    def encode_windows(
        self, windows: Sequence[Window], text_count: int, max_terms: int | None = None
    ) -> list[SparseVector]:
        """With `max_terms`, a SPLADE model gives each window only that many weights, which is much faster."""
        elements_by_text: list[list[SparseVector]] = [[] for _ in range(text_count)]
        top_k = _TOP_K_TOKEN_COUNT + 1 if self.model.activation == "top_k" else max_terms
        run_model = partial(self._model.compute_pooled_logits, is_word_token=self.is_word_token, top_k=top_k)
        for batch, batch_logits in self._run_batches(windows, run_model):
            for window, pooled in zip(batch, batch_logits, strict=True):
                elements_by_text[window.text_index].append(self._build_elements(window, pooled))
        return [merge_elements(window_elements) for window_elements in elements_by_text]

    def score_published_pair(self) -> float:
        """Return the score of `PUBLISHED_DOCUMENT` for `PUBLISHED_QUERY`."""
        (vector,) = self.encode_passages([PUBLISHED_DOCUMENT])
        weight_by_token = dict(vector[["token", "weight"]].tolist())
        query = self.query_encoder.encode_query(PUBLISHED_QUERY)
        document_weights = np.array([weight_by_token.get(term.term_id, 0.0) for term in query.terms])
        return float(np.sum(query.weights * document_weights))

    def _verify_custom_code(self, checkpoint: Checkpoint) -> None:
        """Compare with the published score, because custom code can load in a newer transformers and encode noise."""
        expected_score = checkpoint.preset.published_score if checkpoint.preset else None
        if not (expected_score and checkpoint.has_custom_code()):
            return
        actual_score = self.score_published_pair()
        if abs(actual_score / expected_score - 1) > _PUBLISHED_SCORE_TOLERANCE:
            raise ModelError(
                f"model {checkpoint.name} scores {actual_score:.4f} on its reference example, and its published score "
                f"is {expected_score}. Choose another model."
            )

    def _build_elements(self, window: Window, pooled: PooledLogits) -> SparseVector:
        """Return an element for each token with a positive weight, then one with weight 0 for each literal token."""
        weights = self._apply_activation(pooled.logits)
        is_weighted = weights > 0
        is_literal = ~self.is_special_token[window.token_ids]
        weighted_count = np.count_nonzero(is_weighted)
        elements = np.zeros(weighted_count + np.count_nonzero(is_literal), SPARSE_VECTOR_DTYPE)
        elements["token"] = np.concatenate([pooled.token_ids[is_weighted], window.token_ids[is_literal]])
        elements["source"] = np.concatenate([window.offsets[pooled.positions[is_weighted]], window.offsets[is_literal]])
        elements["weight"][:weighted_count] = weights[is_weighted]
        elements["literal"][weighted_count:] = True
        return elements

    def _apply_activation(self, logits: NDArray[np.float32]) -> NDArray[np.float32]:
        """Convert pooled logits to weights. The activation is monotonic, so it commutes with max pooling."""
        activation = self.query_encoder.model.activation
        if activation == "top_k":
            logits = logits - logits.min()
        weights: NDArray[np.float32] = np.log1p(np.maximum(logits, 0))
        return np.log1p(weights) if activation == "log1p_relu" else weights


def merge_elements(window_elements: list[SparseVector]) -> SparseVector:
    """Keep each token's element with the highest weight, and mark it as literal if any of the token's elements is."""
    if not window_elements:
        return np.zeros(0, SPARSE_VECTOR_DTYPE)
    elements = window_elements[0] if len(window_elements) == 1 else np.concatenate(window_elements)
    # Sort by token, then by descending weight. The bits of a non-negative float have the same order as its value.
    sort_keys = (elements["token"].astype(np.int64) << 32) - elements["weight"].view(np.int32)
    order = sort_keys.argsort(kind="stable")
    token_starts = find_run_boundaries(elements["token"].take(order))[:-1]
    vector: SparseVector = elements.take(order.take(token_starts))
    vector["literal"] = np.logical_or.reduceat(elements["literal"].take(order), token_starts)
    return vector
