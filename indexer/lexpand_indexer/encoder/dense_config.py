"""Reading the configuration of a sentence-transformers model. Nothing here imports torch, so a failure is fast."""

from pathlib import Path
from typing import Any, Literal, NamedTuple

from lexpand.errors import ModelError
from lexpand_indexer.encoder.checkpoint import Checkpoint, read_json

type PoolingMode = Literal["mean", "cls"]

_SUPPORTED_MODULES = (["Transformer", "Pooling"], ["Transformer", "Pooling", "Normalize"])
# Older releases of sentence-transformers write one flag per mode, and newer ones write `pooling_mode`.
_POOLING_MODES: dict[str, PoolingMode] = {
    "mean": "mean",
    "pooling_mode_mean_tokens": "mean",
    "cls": "cls",
    "pooling_mode_cls_token": "cls",
}


class DenseConfig(NamedTuple):
    """How a model turns text into a vector. `max_length` is None if only the tokenizer limits the input."""

    pooling_mode: PoolingMode
    max_length: int | None
    query_prompt: str
    document_prompt: str


def read_dense_config(checkpoint: Checkpoint) -> DenseConfig:
    """Raise `ModelError` unless the model is a transformer with mean or CLS pooling."""
    directory = checkpoint.directory
    modules = _read_optional_json(directory / "modules.json") or []
    module_types = [module["type"].rpartition(".")[2] for module in modules]
    if module_types not in _SUPPORTED_MODULES:
        raise ModelError(
            f"model {checkpoint.name} has the sentence-transformers modules {module_types}, and a dense model needs "
            "Transformer and Pooling. Choose another dense model."
        )
    pooling_config = read_json(directory / modules[1]["path"] / "config.json")
    flags = [key for key, value in pooling_config.items() if key.startswith("pooling_mode_") and value]
    mode_name = str(pooling_config.get("pooling_mode") or " and ".join(flags))
    if mode_name not in _POOLING_MODES:
        raise ModelError(
            f"model {checkpoint.name} pools by {mode_name!r}, and only mean and cls are supported. "
            "Choose another dense model."
        )
    prompts = _read_optional_json(directory / "config_sentence_transformers.json").get("prompts") or {}
    return DenseConfig(
        pooling_mode=_POOLING_MODES[mode_name],
        max_length=_read_optional_json(directory / "sentence_bert_config.json").get("max_seq_length"),
        query_prompt=prompts.get("query", ""),
        document_prompt=prompts.get("document") or prompts.get("passage", ""),
    )


def _read_optional_json(path: Path) -> Any:
    return read_json(path) if path.exists() else {}
