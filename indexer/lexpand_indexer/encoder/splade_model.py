"""The neural part of SPLADE: a masked language model whose logits are max-pooled over the positions of a window.

The output layer, which has one row per vocabulary token, runs in two passes. The first approximates every pooled
logit. Few of those can become a weight, and the second pass computes only those, in float32 and with their positions.

Tensor shapes use these dimensions: windows (of a batch), positions (of the longest window), hidden (the model's
hidden size), vocabulary, and candidates (the tokens of the second pass).
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from transformers import AutoModelForMaskedLM

from lexpand.errors import ModelError
from lexpand.utils.arrays import BoolArray, IntArray
from lexpand_indexer.encoder.devices import check_finite
from lexpand_indexer.encoder.layers import build_approximate_max_pool, compute_max_logits, replace_linear_layers
from lexpand_indexer.encoder.windows import pad_batch

# A token is a candidate if its approximate logit is at most this many standard errors below the threshold.
_MARGIN_STANDARD_ERRORS = 16
# The second pass copies a row of weights for each candidate of each window, and holds at most this many at once.
_MAX_SECOND_PASS_ROWS = 32_768


class PooledLogits(NamedTuple):
    """Some vocabulary tokens, each with its maximum logit over one window.

    Attributes:
        positions: Where the logit is highest among the window's words, or 0 if it has none.
    """

    token_ids: IntArray
    logits: NDArray[np.float32]
    positions: IntArray


class SpladeModel:
    """A masked language model, split into its backbone, which computes hidden states, and its output layer.

    `probe_token_ids` is an ordinary sentence, which validates the split and calibrates the first pass.

    Attributes:
        max_positions: The longest input that the architecture accepts.
        probe_positive_count: The number of vocabulary tokens with a positive pooled logit for the probe.
    """

    def __init__(
        self,
        directory: Path,
        device: torch.device,
        dtype: torch.dtype,
        probe_token_ids: Sequence[int],
        *,
        trust_remote_code: bool,
    ) -> None:
        self.device = device
        self._backbone = _load_masked_language_model(directory, device, dtype, trust_remote_code=trust_remote_code)
        self.max_positions: int = getattr(self._backbone.config, "max_position_embeddings", 512)

        probe_input = torch.tensor([probe_token_ids], device=device)
        probe_logits = self._backbone(input_ids=probe_input).logits
        output_layer = _detach_output_layer(self._backbone)
        probe_states = self._backbone(input_ids=probe_input).logits
        if not torch.allclose(output_layer(probe_states), probe_logits, atol=0.1):
            raise ModelError(f"the output layer of {directory} is not a plain linear layer. Choose another model.")
        self.probe_positive_count = int((probe_logits[0].amax(0) > 0).sum())

        self._weight: torch.Tensor = output_layer.weight  # (vocabulary, hidden)
        if output_layer.bias is None:
            self._bias = torch.zeros(len(self._weight), device=device)
        else:
            self._bias = output_layer.bias.float()
        self._approximate_max_pool = build_approximate_max_pool(self._weight, probe_states[0])
        errors = self._approximate_max_pool(probe_states) - compute_max_logits(self._weight, probe_states.float())
        self._margin = _MARGIN_STANDARD_ERRORS * float(errors.std())

        replace_linear_layers(self._backbone)

    def exclude_tokens(self, token_ids: Sequence[int]) -> None:
        """Set the logits of these tokens to minus infinity, so that they never get a weight."""
        self._bias[list(token_ids)] = -torch.inf

    @torch.inference_mode()
    def compute_pooled_logits(
        self, batch: Sequence[IntArray], is_word_token: BoolArray, top_k: int | None
    ) -> list[PooledLogits]:
        """Run the model on the token ids of some windows. `is_word_token` is indexed by token id.

        Returns:
            For each window, the `top_k` highest pooled logits. If `top_k` is None, at least all positive ones.
        """
        input_ids, is_token = pad_batch(batch, self._backbone.config.pad_token_id or 0)
        states = self._compute_hidden_states(input_ids, is_token)
        token_ids = self._select_candidates(states, top_k)
        is_word = torch.from_numpy(is_token & is_word_token[input_ids]).to(self.device)
        logits, positions = self._compute_exact_logits(states, token_ids, is_word)
        if top_k:
            logits, top_indices = logits.topk(top_k, sorted=False)
            token_ids, positions = token_ids.gather(1, top_indices), positions.gather(1, top_indices)
        arrays = [tensor.cpu().numpy() for tensor in (token_ids, logits, positions)]
        return [PooledLogits(*rows) for rows in zip(*arrays, strict=True)]

    def _compute_hidden_states(self, padded_ids: IntArray, is_token: BoolArray) -> torch.Tensor:
        """Return the input of the output layer: (windows, positions, hidden)."""
        input_ids = torch.from_numpy(padded_ids).to(self.device)
        mask = torch.from_numpy(is_token).to(self.device)
        attention_mask = None if is_token.all() else mask
        states: torch.Tensor = self._backbone(input_ids=input_ids, attention_mask=attention_mask).logits
        check_finite(states)
        # Padding gets the state of position 0, so that it cannot change a maximum.
        return torch.where(mask[..., None], states, states[:, :1])

    def _select_candidates(self, states: torch.Tensor, top_k: int | None) -> torch.Tensor:
        """Run the first pass, and return the ids of the tokens that may reach the threshold: (windows, candidates)."""
        approximate_logits = self._approximate_max_pool(states) + self._bias  # (windows, vocabulary)
        threshold = approximate_logits.topk(top_k).values[:, -1:] if top_k else 0.0
        candidate_count = int((approximate_logits >= threshold - self._margin).sum(1).max())
        return approximate_logits.topk(candidate_count, sorted=False).indices

    def _compute_exact_logits(
        self, states: torch.Tensor, token_ids: torch.Tensor, is_word: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Run the second pass, and return the pooled logits and their positions, both (windows, candidates)."""
        windows_per_step = max(_MAX_SECOND_PASS_ROWS // max(token_ids.shape[1], 1), 1)
        maxima, positions = [], []
        for start in range(0, len(states), windows_per_step):
            step = slice(start, start + windows_per_step)
            logits = self._weight[token_ids[step]].float() @ states[step].float().mT  # (windows, candidates, positions)
            maxima.append(logits.amax(2))
            positions.append(logits.masked_fill_(~is_word[step, None], -torch.inf).argmax(2))
        return torch.cat(maxima) + self._bias[token_ids], torch.cat(positions)


def _load_masked_language_model(
    directory: Path, device: torch.device, dtype: torch.dtype, *, trust_remote_code: bool
) -> Any:
    model, loading_info = AutoModelForMaskedLM.from_pretrained(
        directory,
        dtype=dtype,
        # On a CPU, plain matrix products are faster than the fused attention kernel at these lengths.
        attn_implementation="eager" if device.type == "cpu" else None,
        trust_remote_code=trust_remote_code,
        output_loading_info=True,
    )
    if loading_info["missing_keys"]:
        raise ModelError(f"{directory} lacks the weights of a masked language model. Choose a SPLADE model.")
    return model.to(device).eval().requires_grad_(False)


def _detach_output_layer(model: Any) -> Any:
    """Remove the output layer from `model` and return it. The `logits` of `model` are then that layer's input."""
    output_layer = model.get_output_embeddings()
    name = next(name for name, module in model.named_modules() if module is output_layer)
    model.set_submodule(name, torch.nn.Identity())
    return output_layer
