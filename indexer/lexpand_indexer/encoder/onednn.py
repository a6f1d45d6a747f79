"""Linear layers on torch's internal oneDNN operators, and the probes that decide whether to use them.

torch.compile emits these operators on x86. They are not public API, so a torch release may remove or change them.
"""

import logging
from collections.abc import Callable
from functools import cache

import torch

type Layer = Callable[[torch.Tensor], torch.Tensor]

# The uint8 value that represents an input of 0 in an int8 layer.
ZERO_POINT = 128
# Without VNNI, x86 adds pairs of 8-bit products in 16 bits. Weights of 7 bits cannot overflow that.
_MAX_INT8_WEIGHT = 63
# The number of input rows that packed weights are optimized for.
_TYPICAL_ROW_COUNT = 512
# The relative error that a probe accepts. 7-bit weights cause about 0.01, and bfloat16 less.
_PROBE_TOLERANCE = 0.05


def build_packed_linear(weight: torch.Tensor, bias: torch.Tensor | None) -> Layer:
    """Build a linear layer whose `weight` is converted to oneDNN's memory layout once, and not on every call."""
    packed = torch.ops.mkldnn._reorder_linear_weight(weight, _TYPICAL_ROW_COUNT)
    return lambda inputs: torch.ops.mkldnn._linear_pointwise(inputs, packed, bias, "none", [], "")


def build_int8_linear(weight: torch.Tensor) -> Layer:
    """Quantize `weight` per row, and build a layer from uint8 inputs, offset by `ZERO_POINT`, to float32 outputs."""
    scales = weight.abs().amax(1).clamp_(min=1e-12) / _MAX_INT8_WEIGHT
    quantized = (weight / scales[:, None]).round_().to(torch.int8)
    packed = torch.ops.onednn.qlinear_prepack(quantized, [_TYPICAL_ROW_COUNT, weight.shape[1]])
    zero_points = torch.zeros(len(scales), dtype=torch.int64)
    return lambda inputs: torch.ops.onednn.qlinear_pointwise(
        inputs, 1.0, ZERO_POINT, packed, scales, zero_points, None, 1.0, 0, torch.float32, "none", [], ""
    )


@cache
def supports_packed_linear(dtype: torch.dtype) -> bool:
    """Return whether `build_packed_linear` gives correct results in `dtype` with this CPU and torch release."""
    is_native = dtype == torch.float32 or (dtype == torch.bfloat16 and _has_bfloat16_instructions())
    if not is_native:
        return False
    inputs, weight, bias = _create_probe_tensors()
    expected = torch.nn.functional.linear(inputs, weight, bias)
    return _probe_operator(
        f"{dtype} linear", lambda: build_packed_linear(weight.to(dtype), bias.to(dtype))(inputs.to(dtype)), expected
    )


@cache
def supports_int8_linear() -> bool:
    """Return whether `build_int8_linear` gives correct results with this CPU and torch release."""
    inputs, weight, _ = _create_probe_tensors()
    quantized = (inputs + ZERO_POINT).to(torch.uint8)
    return _probe_operator("int8 linear", lambda: build_int8_linear(weight)(quantized), inputs @ weight.T)


def _create_probe_tensors() -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    """Return seeded inputs in the int8 range, a weight matrix, and a bias of the same magnitude as their products."""
    generator = torch.Generator().manual_seed(0)
    inputs = torch.randint(-127, 128, (2, 8, 64), generator=generator).float()
    return inputs, torch.randn(32, 64, generator=generator), 500 * torch.randn(32, generator=generator)


def _probe_operator(name: str, run_operator: Callable[[], torch.Tensor], expected: torch.Tensor) -> bool:
    has_onednn: bool = torch.backends.mkldnn.is_available()  # type: ignore[no-untyped-call]
    if not (has_onednn and torch.backends.cpu.get_cpu_capability().startswith("AVX")):
        return False
    try:
        tolerance = _PROBE_TOLERANCE * float(expected.std())
        torch.testing.assert_close(run_operator().float(), expected, rtol=_PROBE_TOLERANCE, atol=tolerance)
    except Exception as error:  # An internal operator has no documented exceptions.
        logging.getLogger(__name__).warning(
            "The oneDNN %s operator of torch %s failed its probe (%s). Encoding uses slower public operators.",
            name,
            torch.__version__,
            type(error).__name__,
        )
        return False
    return True


def _has_bfloat16_instructions() -> bool:
    capabilities = torch.cpu.get_capabilities()
    return bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))
