"""The neural part of dense retrieval: a transformer whose hidden states are pooled to one unit vector per window."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from transformers import AutoModel

from lexpand.utils.arrays import IntArray
from lexpand_indexer.encoder.dense_config import PoolingMode
from lexpand_indexer.encoder.devices import check_finite
from lexpand_indexer.encoder.layers import replace_linear_layers
from lexpand_indexer.encoder.windows import pad_batch


class DenseModel:
    """A sentence-transformers model.

    Attributes:
        max_positions: The longest input that the architecture accepts.
    """

    def __init__(
        self,
        directory: Path,
        pooling_mode: PoolingMode,
        device: torch.device,
        dtype: torch.dtype,
        *,
        trust_remote_code: bool,
    ) -> None:
        self._pooling_mode = pooling_mode
        self._device = device
        backbone = AutoModel.from_pretrained(directory, dtype=dtype, trust_remote_code=trust_remote_code)
        self._backbone = backbone.to(device).eval().requires_grad_(False)
        if getattr(self._backbone, "pooler", None):  # BERT's classification layer, whose output is not used.
            self._backbone.pooler = None
        replace_linear_layers(self._backbone)
        self.dimension: int = self._backbone.config.hidden_size
        self.max_positions: int = getattr(self._backbone.config, "max_position_embeddings", 512)

    @torch.inference_mode()
    def compute_embeddings(self, batch: Sequence[IntArray]) -> NDArray[np.float32]:
        """Run the model on the token ids of some windows, and return their vectors: (windows, dimension)."""
        padded_ids, is_token = pad_batch(batch, self._backbone.config.pad_token_id or 0)
        mask = torch.from_numpy(is_token).to(self._device)
        input_ids = torch.from_numpy(padded_ids).to(self._device)
        states = self._backbone(input_ids=input_ids, attention_mask=None if is_token.all() else mask).last_hidden_state
        check_finite(states)
        pooled = states[:, 0].float() if self._pooling_mode == "cls" else (states.float() * mask[..., None]).sum(1)
        return torch.nn.functional.normalize(pooled, dim=1).cpu().numpy()
