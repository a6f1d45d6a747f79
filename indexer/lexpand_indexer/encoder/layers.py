"""Linear layers and max pooling of the output layer, on the fastest operators that the device supports."""

from functools import partial
from typing import Any

import torch

from lexpand_indexer.encoder import onednn
from lexpand_indexer.encoder.onednn import Layer

# The output layer runs in tiles of this many tokens, so the logits of a whole vocabulary never exist at once.
_TILE_SIZE = 2048
_MAX_INT8_STATE = 127
# These architectures only call their linear layers. Others may read a layer's `weight`, which `Linear` lacks.
_MODEL_TYPES_WITH_REPLACEABLE_LAYERS = {"bert", "distilbert", "roberta", "xlm-roberta"}


class Linear(torch.nn.Module):
    """An inference-only replacement for `layer`, with packed weights where oneDNN supports them."""

    def __init__(self, layer: torch.nn.Linear) -> None:
        super().__init__()
        weight, bias = layer.weight, layer.bias
        if weight.is_cpu and onednn.supports_packed_linear(weight.dtype):
            self.forward = onednn.build_packed_linear(weight, bias)
        else:
            self.forward = partial(torch.nn.functional.linear, weight=weight, bias=bias)


def replace_linear_layers(model: Any) -> None:
    """Replace the linear layers of a transformers model by `Linear`, if its architecture allows that."""
    if model.config.model_type in _MODEL_TYPES_WITH_REPLACEABLE_LAYERS:
        for name, module in list(model.named_modules()):
            if isinstance(module, torch.nn.Linear):
                model.set_submodule(name, Linear(module))


def compute_max_logits(weight: torch.Tensor, states: torch.Tensor) -> torch.Tensor:
    """Max-pool `states` @ `weight`.T over positions, computing in the dtype of `states`.

    `weight` is (vocabulary, hidden), `states` is (windows, positions, hidden), and the result is (windows, vocabulary).
    """
    tiles = torch.split(weight, _TILE_SIZE)
    return torch.cat([(states @ tile.to(states.dtype).T).amax(1) for tile in tiles], 1).float()


def build_approximate_max_pool(weight: torch.Tensor, sample_states: torch.Tensor) -> Layer:
    """Build an approximation of `compute_max_logits` for `weight`.

    On x86 it computes in int8, which is twice as fast. The mean of `sample_states` (positions, hidden) is subtracted
    before quantizing.
    """
    if not (weight.is_cpu and onednn.supports_int8_linear()):
        return partial(compute_max_logits, weight)
    mean_state = sample_states.float().mean(0)
    tiles = torch.split(weight, _TILE_SIZE)
    mean_logits = torch.cat([tile.float() @ mean_state for tile in tiles])
    layers = [onednn.build_int8_linear(tile.float()) for tile in tiles]

    def compute_int8_max_logits(states: torch.Tensor) -> torch.Tensor:
        centered = states - mean_state
        scale = centered.abs().amax((1, 2), keepdim=True).clamp_(min=1e-12) / _MAX_INT8_STATE
        quantized = centered.div_(scale).add_(onednn.ZERO_POINT + 0.5).to(torch.uint8)
        return torch.cat([layer(quantized).amax(1) for layer in layers], 1) * scale[:, 0] + mean_logits

    return compute_int8_max_logits
