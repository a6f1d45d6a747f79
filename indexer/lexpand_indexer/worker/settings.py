"""The worker's settings, and loading a model with them."""

# The encoder imports torch, which takes seconds. An idle worker, or one whose download fails, never needs it.
__lazy_modules__ = ["lexpand_indexer.encoder.dense_encoder", "lexpand_indexer.encoder.splade_encoder"]

from pydantic import Field, field_validator

from lexpand.errors import ConfigurationError, ModelError
from lexpand.utils.settings import EnvironmentSettings
from lexpand_indexer.encoder.checkpoint import Checkpoint, locate_checkpoint
from lexpand_indexer.encoder.dense_config import read_dense_config
from lexpand_indexer.encoder.dense_encoder import DenseEncoder
from lexpand_indexer.encoder.download import ProgressCallback, ignore_progress
from lexpand_indexer.encoder.environment import configure_libraries
from lexpand_indexer.encoder.splade_encoder import SpladeEncoder

_PRECISIONS = ("float32", "bfloat16", "float16")


class WorkerSettings(EnvironmentSettings, frozen=True):
    """How a model is run. The settings are specific to the worker's machine, so an index does not record them.

    Loading a model validates them, and `from_environment` does not. A worker thus records an invalid value as a
    collection's failure, where users can read it, and does not crash at every start.

    Attributes:
        device: A torch device name, or None for the fastest available device.
        precision: A torch dtype name, or None for the fastest dtype on `device`.
        trust_remote_code: Whether Python code that is distributed with a model may run.
    """

    device: str | None = Field(default=None, validation_alias="LEXPAND_DEVICE")
    precision: str | None = Field(default=None, validation_alias="LEXPAND_PRECISION")
    trust_remote_code: bool = Field(default=False, validation_alias="LEXPAND_TRUST_REMOTE_CODE")

    @field_validator("trust_remote_code", mode="before")
    @classmethod
    def _parse_opt_in(cls, value: object) -> object:
        """Treat every string except "1" as False. Pydantic would also accept "yes", "on" and "true"."""
        return value == "1" if isinstance(value, str) else value

    def load_encoder(
        self, model_name: str, revision: str | None = None, progress: ProgressCallback = ignore_progress
    ) -> SpladeEncoder:
        """Load a SPLADE model, after downloading it if necessary.

        Args:
            model_name: An absolute directory path, or a hub name with an optional @revision.
            revision: The hub commit to load. It takes precedence over one in `model_name`.
            progress: Called with the megabytes downloaded so far.

        Raises:
            ConfigurationError: `precision` is invalid.
            MissingModelError: The model's files are unavailable.
            ModelError: The model is unsupported, or has custom code and `trust_remote_code` is False.
        """
        checkpoint = self._locate_checkpoint(model_name, revision, progress)
        return SpladeEncoder(checkpoint, self.device, self.precision, trust_remote_code=self.trust_remote_code)

    def load_dense_encoder(
        self, model_name: str, revision: str | None = None, progress: ProgressCallback = ignore_progress
    ) -> DenseEncoder:
        """Load a sentence-transformers model, like `load_encoder`."""
        checkpoint = self._locate_checkpoint(model_name, revision, progress)
        config = read_dense_config(checkpoint)
        return DenseEncoder(checkpoint, config, self.device, self.precision, trust_remote_code=self.trust_remote_code)

    def _locate_checkpoint(self, model_name: str, revision: str | None, progress: ProgressCallback) -> Checkpoint:
        if self.precision and self.precision not in _PRECISIONS:
            raise ConfigurationError(
                f"LEXPAND_PRECISION is {self.precision!r}. Set it to one of: {', '.join(_PRECISIONS)}."
            )
        configure_libraries()
        checkpoint = locate_checkpoint(model_name, revision, include_code=self.trust_remote_code, progress=progress)
        if checkpoint.has_custom_code() and not self.trust_remote_code:
            raise ModelError(
                f"model {checkpoint.name} runs custom code. If you trust it, set LEXPAND_TRUST_REMOTE_CODE=1."
            )
        return checkpoint
