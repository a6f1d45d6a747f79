"""Running the real worker inside the test process. torch is imported only when a model is loaded."""

import json
import shutil
from functools import cache

from lexpand.model_info import DEFAULT_DENSE_MODEL, DEFAULT_MODEL
from lexpand_indexer.worker.loop import Worker
from lexpand_indexer.worker.settings import WorkerSettings
from tests.support.files import write_files

_load_cached_encoder = cache(WorkerSettings.load_encoder)
_load_cached_dense_encoder = cache(WorkerSettings.load_dense_encoder)


class CachedModelSettings(WorkerSettings):
    """Loads each default model only once. A model directory is not cached, because tests modify it."""

    def load_encoder(self, model_name, *args):
        if model_name == DEFAULT_MODEL:
            return _load_cached_encoder(self, model_name, None)
        return super().load_encoder(model_name, *args)

    def load_dense_encoder(self, model_name, *args):
        if model_name == DEFAULT_DENSE_MODEL:
            return _load_cached_dense_encoder(self, model_name, None)
        return super().load_dense_encoder(model_name, *args)


def encode_pending(collection, precision=None):
    """Run the worker loop until the encoding queue is empty."""
    Worker(collection.index, CachedModelSettings(precision=precision)).run(0)


def copy_model(source, target, activation=None):
    """Copy a model directory, with a symbolic link in place of its large weights file."""
    shutil.copytree(source, target, ignore=lambda directory, _: ["model.safetensors"] * source.samefile(directory))
    (target / "model.safetensors").symlink_to(source / "model.safetensors")
    if activation:
        pooling = {"pooling_strategy": "max", "activation_function": activation}
        write_files(target, {"document_1_SpladePooling/config.json": json.dumps(pooling)})
    return target
