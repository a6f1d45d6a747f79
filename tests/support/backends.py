"""The storage backends that a test can be parametrized with."""

import os

import pytest

QDRANT_SERVER_URL = os.environ.get("TEST_QDRANT_URL")
_OPTIONAL_BACKENDS = {"qdrant-local": os.environ.get("TEST_QDRANT_LOCAL"), "qdrant-server": QDRANT_SERVER_URL}

ON_EVERY_BACKEND = pytest.mark.parametrize(
    "backend", ["sqlite", "qdrant-edge", *(name for name, setting in _OPTIONAL_BACKENDS.items() if setting)]
)
ON_QDRANT = pytest.mark.parametrize("backend", ["qdrant-edge"])
