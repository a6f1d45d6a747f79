import pytest

from lexpand.model_info import DEFAULT_MODEL
from tests.support.encoders import load_cpu_encoder


@pytest.fixture(scope="session")
def reference_encoder(model_directory):
    """The default model in float32 on the CPU. A test must undo any change to it."""
    return load_cpu_encoder(DEFAULT_MODEL)
