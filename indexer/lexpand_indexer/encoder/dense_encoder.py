"""Encoding passages as dense vectors with a sentence-transformers model.

See Reimers and Gurevych, "Sentence-BERT: Sentence Embeddings using Siamese BERT-Networks" (2019), arXiv:1908.10084.
"""

from collections.abc import Sequence
from typing import override

import numpy as np
from numpy.typing import NDArray

from lexpand.dense.vectors import DenseVector, quantize_vectors
from lexpand.model_info import DenseModelInfo
from lexpand.subwords import SubwordTokenizer, find_supported_scripts
from lexpand_indexer.encoder.checkpoint import Checkpoint
from lexpand_indexer.encoder.dense_config import DenseConfig
from lexpand_indexer.encoder.window_encoder import PROBE_TEXT, WindowEncoder, load_tokenizer
from lexpand_indexer.encoder.windows import Window, wrap_sequences
from lexpand_indexer.utils.imports import guard_imports

with guard_imports():
    from lexpand_indexer.encoder.dense_model import DenseModel

# Attention takes quadratic time, and a passage rarely has more tokens.
_MAX_WINDOW_TOKENS = 512


class DenseEncoder(WindowEncoder[DenseModelInfo]):
    """A dense model. The vector of a passage is the mean of its windows' vectors."""

    def __init__(
        self,
        checkpoint: Checkpoint,
        config: DenseConfig,
        device: str | None = None,
        precision: str | None = None,
        *,
        trust_remote_code: bool = False,
    ) -> None:
        super().__init__(device, precision)
        directory = checkpoint.find_transformer_directory()
        tokenizer = load_tokenizer(directory, trust_remote_code=trust_remote_code)
        tokenizer.encode(PROBE_TEXT)  # This removes any padding and truncation from `backend_tokenizer`.
        self._model = DenseModel(
            directory, config.pooling_mode, self.device, self.dtype, trust_remote_code=trust_remote_code
        )
        max_length = config.max_length or tokenizer.model_max_length
        self.max_window_tokens = min(max_length, self._model.max_positions, _MAX_WINDOW_TOKENS)
        self.prompt_ids = tokenizer.encode(config.document_prompt.strip(), add_special_tokens=False)
        self._query_prompt_ids = tokenizer.encode(config.query_prompt.strip(), add_special_tokens=False)
        model_info = DenseModelInfo(
            name=checkpoint.name,
            revision=checkpoint.revision,
            dimension=self._model.dimension,
            special_tokens=frozenset(tokenizer.all_special_ids),
            scripts=find_supported_scripts(tokenizer.backend_tokenizer),
        )
        self.query_encoder = SubwordTokenizer(model_info, tokenizer.backend_tokenizer.to_str())
        self.failed_vector = np.zeros(model_info.dimension, np.int8)

    @override
    def encode_windows(self, windows: Sequence[Window], text_count: int) -> list[DenseVector]:
        return list(quantize_vectors(self._sum_embeddings(windows, text_count)))

    def embed_queries(self, token_sequences: Sequence[Sequence[int]]) -> NDArray[np.float32]:
        """Return the model's unit vector for each short query, given as token ids: (queries, dimension)."""
        windows = wrap_sequences(self.query_encoder.tokenizer, token_sequences, self._query_prompt_ids)
        return self._sum_embeddings(windows, len(token_sequences))

    def _sum_embeddings(self, windows: Sequence[Window], text_count: int) -> NDArray[np.float32]:
        sums = np.zeros((text_count, self._model.dimension), np.float32)
        for batch, embeddings in self._run_batches(windows, self._model.compute_embeddings):
            np.add.at(sums, [window.text_index for window in batch], embeddings)
        return sums
