"""Selecting the device and the precision, and recognizing their failures."""

import torch

from lexpand.errors import ModelError
from lexpand_indexer.encoder.onednn import supports_packed_linear

# Only CUDA has an exception class for this. MPS and the CPU allocator raise a RuntimeError with one of these messages.
_OUT_OF_MEMORY_MESSAGES = ("out of memory", "can't allocate memory", "not enough memory")


def select_default_device() -> str:
    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"


def select_default_dtype(device: torch.device) -> torch.dtype:
    """Select half precision if the hardware supports it. Emulated, it would be slower than float32."""
    if device.type == "cpu":
        return torch.bfloat16 if supports_packed_linear(torch.bfloat16) else torch.float32
    return torch.float16


def is_out_of_memory(error: Exception) -> bool:
    if isinstance(error, torch.OutOfMemoryError | MemoryError):
        return True
    return any(message in str(error) for message in _OUT_OF_MEMORY_MESSAGES)


def check_finite(states: torch.Tensor) -> None:
    if not states.isfinite().all():
        raise ModelError(f"the model overflows in {states.dtype}. Set LEXPAND_PRECISION=float32.")
