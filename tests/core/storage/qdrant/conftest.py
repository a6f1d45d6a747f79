"""Fixtures for the behavior that only the Qdrant backend has. The real client talks to a fake server on Qdrant Edge."""

from contextlib import closing

import pytest

from lexpand.storage.qdrant import client, keys
from lexpand.storage.qdrant.conditions import match_all, match_value
from lexpand.storage.qdrant.points import PointsClient
from lexpand.storage.qdrant.settings import QdrantSettings


@pytest.fixture
def backend():
    return "qdrant-edge"


@pytest.fixture(autouse=True)
def api_key(monkeypatch):
    monkeypatch.setenv("QDRANT_API_KEY", "a-secret-key")
    return "a-secret-key"


@pytest.fixture(autouse=True)
def shorten_backoff(monkeypatch):
    monkeypatch.setattr(client, "_INITIAL_BACKOFF_SECONDS", 0.001)


@pytest.fixture
def points(qdrant_server):
    """Direct access to the points of the default collection, without a store's checks."""
    connection = client.QdrantConnection(qdrant_server.url, QdrantSettings())
    with closing(connection.client):
        yield PointsClient(connection, "lexpand-default")


@pytest.fixture
def count_stored_passages(points):
    """Count the passages of a document in every version and state, including staged ones."""
    return lambda document_id: points.count_points(match_all(match_value(keys.DOCUMENT_ID, document_id)))
