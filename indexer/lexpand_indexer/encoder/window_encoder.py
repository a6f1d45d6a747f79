"""What the SPLADE and dense encoders share: a tokenizer, a device, and running windows in batches that fit it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from lexpand.model_info import ModelInfo
from lexpand.storage.records import Vector
from lexpand.subwords import SubwordTokenizer
from lexpand.utils.arrays import IntArray
from lexpand_indexer.encoder.windows import Window, iter_windows, select_batch
from lexpand_indexer.utils.imports import guard_imports

with guard_imports():
    import torch

    # Loading a model imports PreTrainedModel, which is slower outside the guard.
    from transformers import AutoTokenizer, PreTrainedModel  # noqa: F401
    from transformers.utils import logging

    from lexpand_indexer.encoder.devices import is_out_of_memory, select_default_device, select_default_dtype

# A CPU is fastest with a batch that fits its caches. A GPU needs a larger one for full utilization.
_CPU_BATCH_TOKENS = 1024
_GPU_BATCH_TOKENS = 32_768

PROBE_TEXT = "The harbour was closed after a storm damaged two cranes, and cargo now goes by rail."


class WindowEncoder[M: ModelInfo](ABC):
    """A loaded model. `device` and `precision` are torch's names, and default to the fastest that are available.

    Attributes:
        query_encoder: The query side of the model, which a collection stores.
        failed_vector: The vector of a passage that the model fails on.
        max_batch_tokens: The size of a batch, including padding. It is halved when the device runs out of memory.
    """

    query_encoder: SubwordTokenizer[M]
    failed_vector: Vector
    max_window_tokens: int
    is_provisional = False
    # The token ids that precede every passage, for a model that was trained with a prompt.
    prompt_ids: Sequence[int] = ()

    def __init__(self, device: str | None, precision: str | None) -> None:
        self.device = torch.device(device or select_default_device())
        self.dtype: torch.dtype = getattr(torch, precision) if precision else select_default_dtype(self.device)
        self.max_batch_tokens = _CPU_BATCH_TOKENS if self.device.type == "cpu" else _GPU_BATCH_TOKENS

    @property
    def model(self) -> M:
        return self.query_encoder.model

    def encode_passages(self, texts: Sequence[str]) -> list[Vector]:
        """Encode passages. One that is longer than the model's input is pooled over several windows.

        Returns:
            One vector for each of `texts`, in order. A text without tokens has a vector that matches nothing.

        Raises:
            ModelError: The model overflows in its precision.
        """
        return self.encode_windows(self.tokenize_windows(texts), len(texts))

    def tokenize_windows(self, texts: Sequence[str]) -> list[Window]:
        """Run the first stage of `encode_passages`. It can run in another thread while the model does."""
        windows = iter_windows(self.query_encoder.tokenizer, texts, self.max_window_tokens, self.prompt_ids)
        return sorted(windows, key=lambda window: len(window.token_ids), reverse=True)

    @abstractmethod
    def encode_windows(self, windows: Sequence[Window], text_count: int) -> list[Vector]:
        """Run the second stage of `encode_passages`, on the result of `tokenize_windows` for `text_count` texts."""

    def run_health_check(self) -> None:
        """Encode ordinary text that fills a window. An exception means that the model or the device is at fault."""
        repeat_count = self.max_window_tokens // len(PROBE_TEXT.split())
        self.encode_passages([f"{PROBE_TEXT} " * repeat_count])

    def _run_batches[R](
        self, windows: Sequence[Window], run_model: Callable[[list[IntArray]], R]
    ) -> Iterator[tuple[Sequence[Window], R]]:
        """Yield each batch of `windows`, which are sorted by descending length, with the result of `run_model`."""
        remaining_windows = list(windows)
        while remaining_windows:
            batch = select_batch(remaining_windows, self.max_batch_tokens)
            try:
                result = run_model([window.token_ids for window in batch])
            except (RuntimeError, MemoryError) as error:
                if len(batch) == 1 or not is_out_of_memory(error):
                    raise
                self.max_batch_tokens = len(batch) // 2 * len(batch[0].token_ids)
                continue
            yield batch, result
            del remaining_windows[: len(batch)]


def load_tokenizer(directory: Path, *, trust_remote_code: bool) -> Any:
    """Load a model's transformers tokenizer, and silence that library, whose output would reach the user."""
    logging.disable_progress_bar()
    logging.set_verbosity_error()
    return AutoTokenizer.from_pretrained(directory, trust_remote_code=trust_remote_code)
