"""The identities of a collection's two models, and the rules for switching them.

For each kind of vector, a collection has an active model, which produced the stored vectors. It can also have a
requested model, which a user has named and no worker has loaded yet.
"""

import os
from pathlib import Path
from typing import Literal, override

from pydantic import BaseModel

DEFAULT_MODEL = "opensearch-project/opensearch-neural-sparse-encoding-doc-v2-distill"
DEFAULT_DENSE_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_DENSE_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
# The name of the dense model that turns dense retrieval off.
NO_MODEL = "none"

# As in sentence-transformers, "relu" applies log1p once and "log1p_relu" twice. "top_k" sparsifies the output of a
# plain masked language model.
Activation = Literal["relu", "log1p_relu", "top_k"]


class ModelInfo(BaseModel, frozen=True, defer_build=True):
    """The model that produced one kind of vectors. It is stored as JSON, so its field names must not change.

    Attributes:
        scripts: The Unicode scripts that the vocabulary has words of.
    """

    name: str
    revision: str
    special_tokens: frozenset[int]
    scripts: frozenset[str]

    @property
    def tag(self) -> str:
        """Identifies the vectors that the model produces. It omits the name, which changes when a directory moves."""
        return self.revision

    @property
    def is_multilingual(self) -> bool:
        return len(self.scripts) > 1

    def produces_same_vectors(self, other: "ModelInfo") -> bool:
        return self.tag == other.tag


class SparseModelInfo(ModelInfo, frozen=True):
    """A SPLADE model."""

    activation: Activation

    @property
    @override
    def tag(self) -> str:
        return f"{self.revision} {self.activation}"


class DenseModelInfo(ModelInfo, frozen=True):
    """A sentence-transformers model, whose vectors have `dimension` elements."""

    dimension: int


def resolve_target_model(active_model: ModelInfo | None, requested_name: str | None, default_name: str) -> str:
    """Return the name of the model that the worker must run."""
    return requested_name or (active_model.name if active_model else default_name)


def resolve_model_request(active_model: ModelInfo | None, requested_name: str | None) -> str | None:
    """Return `requested_name`, or None if it is empty or names the active model."""
    is_active = active_model is not None and active_model.name == requested_name
    return None if is_active or not requested_name else requested_name


def normalize_model_name(model: str | Path) -> str:
    """Return the absolute path of a model directory, so that any process can open it, or a hub name unchanged."""
    if isinstance(model, str) and model.lower() == NO_MODEL:
        return NO_MODEL
    path = Path(os.path.expanduser(model))
    is_local = path.is_dir() or str(model).startswith((".", "~"))
    return str(path.resolve()) if is_local else str(model)
