"""Locating a model's files and reading its configuration. Nothing here imports torch, so a failure is fast."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

from lexpand.errors import ModelError
from lexpand.model_info import Activation
from lexpand_indexer.encoder.download import (
    MODEL_FILE_PATTERNS,
    PICKLED_WEIGHTS_PATTERN,
    MissingModelError,
    ProgressCallback,
    download_model,
    ignore_progress,
)
from lexpand_indexer.encoder.presets import PRESETS, Preset

# A model's files are at its root, and in the subdirectories of sentence-transformers modules, such as 1_SpladePooling.
_DIRECTORY_PATTERNS = ("", "[!.]*_*/")
# The length of a hub commit hash.
_REVISION_CHARS = 40


@dataclass(frozen=True)
class Checkpoint:
    """A model on disk. `revision` is its hub commit, or for a local model, a digest of its files."""

    name: str
    revision: str
    directory: Path
    preset: Preset | None

    def read_activation(self) -> Activation | None:
        """Return the activation that the preset or the model's files specify, or None if neither does."""
        if self.preset:
            return self.preset.activation
        for path in self.directory.glob("*_SpladePooling/config.json"):
            if path.parent.name.startswith("query"):
                continue
            pooling_config = read_json(path)
            strategy = pooling_config.get("pooling_strategy", "max")
            if strategy != "max":
                raise ModelError(
                    f"model {self.name} has pooling_strategy {strategy!r}, and explanations need max pooling. "
                    "Choose another model."
                )
            return "log1p_relu" if pooling_config.get("activation_function") == "log1p_relu" else "relu"
        return "relu" if (self.directory / "idf.json").exists() else None

    def read_query_weights(self, token_ids: Mapping[str, int]) -> NDArray[np.float32] | None:
        """Return the model's query weights by token id, or None if it has none and the collection's IDF applies."""
        for path in self.directory.glob("query_*_SparseStaticEmbedding/model.safetensors"):
            return np.asarray(load_file(path)["weight"], np.float32)
        vocabulary_size = max(token_ids.values()) + 1
        idf_file = self.directory / "idf.json"
        if idf_file.exists():
            weights = np.zeros(vocabulary_size, np.float32)
            for token, weight in read_json(idf_file).items():
                if token in token_ids:
                    weights[token_ids[token]] = weight
            return weights
        if self.preset and self.preset.has_unit_query_weights:
            return np.ones(vocabulary_size, np.float32)
        return None

    def find_transformer_directory(self) -> Path:
        """Return the directory of the masked language model: the root, or a sentence-transformers document module."""
        for config_file in [self.directory / "config.json", *self.directory.glob("document_*Transformer/config.json")]:
            if config_file.exists():
                return config_file.parent
        raise ModelError(f"{self.directory} has no config.json, so it is not a model. Choose another model.")

    def has_custom_code(self) -> bool:
        """Return whether loading the model runs Python code from its repository."""
        return "auto_map" in read_json(self.find_transformer_directory() / "config.json")


def locate_checkpoint(
    name: str, revision: str | None, *, include_code: bool, progress: ProgressCallback = ignore_progress
) -> Checkpoint:
    """Find a model's files, and download those that are missing.

    Args:
        name: An absolute directory path, or a hub name with an optional @revision.
        revision: The hub commit. It takes precedence over one in `name`, and that over the preset's.
        include_code: Whether to download the model's Python files too.
        progress: Called with the megabytes downloaded so far.

    Raises:
        MissingModelError: The directory does not exist, or the download failed.
    """
    if Path(name).is_absolute():
        directory = Path(name)
        if not directory.is_dir():
            raise MissingModelError(f"model directory {name} does not exist. Restore it, or choose another model.")
        return Checkpoint(name, _compute_directory_digest(directory), directory, preset=None)
    repository, _, revision_in_name = name.partition("@")
    preset = PRESETS.get(repository)
    revision = revision or revision_in_name or (preset.revision if preset else None)
    directory = download_model(repository, revision, include_code=include_code, progress=progress)
    # The hub's cache names a snapshot's directory after its commit.
    return Checkpoint(name, directory.name, directory, preset)


def _compute_directory_digest(directory: Path) -> str:
    """Hash the contents of a local model's files. Collections store the result, so the algorithm must not change."""
    file_patterns = (*MODEL_FILE_PATTERNS, PICKLED_WEIGHTS_PATTERN)
    patterns = [prefix + pattern for prefix in _DIRECTORY_PATTERNS for pattern in file_patterns]
    digest = hashlib.sha256()
    for path in sorted(path for pattern in patterns for path in directory.glob(pattern) if path.is_file()):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:_REVISION_CHARS]


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())
