import traceback

import pytest

from lexpand.errors import ConfigurationError
from lexpand.storage.qdrant.settings import QdrantSettings

NUMERIC_VARIABLES = ["LEXPAND_QDRANT_TIMEOUT", "LEXPAND_QDRANT_SHARDS", "LEXPAND_QDRANT_REPLICAS"]


def test_from_environment_uses_defaults_for_blank_variables(monkeypatch):
    for variable in [*NUMERIC_VARIABLES, "QDRANT_API_KEY"]:
        monkeypatch.setenv(variable, " ")
    expected = {"timeout_seconds": 15, "shard_count": None, "replica_count": None, "api_key": None}
    assert QdrantSettings.from_environment().model_dump() == expected


def test_from_environment_reads_every_variable(monkeypatch, api_key):
    for variable, value in zip(NUMERIC_VARIABLES, [" 7\n", "6", "3"], strict=True):
        monkeypatch.setenv(variable, value)
    expected = QdrantSettings(timeout_seconds=7, shard_count=6, replica_count=3, api_key=api_key)
    assert QdrantSettings.from_environment() == expected


@pytest.mark.parametrize("variable", NUMERIC_VARIABLES)
@pytest.mark.parametrize("value", ["0", "-1", "1.0", "1_0", "many"])
def test_from_environment_rejects_invalid_number(monkeypatch, variable, value):
    monkeypatch.setenv(variable, value)
    with pytest.raises(ConfigurationError, match=f"{variable} is '{value}'.*above 0"):
        QdrantSettings.from_environment()


@pytest.mark.parametrize("suffix", ["é", "\nx", "\udcff"], ids=["non-ascii", "newline", "undecodable"])
def test_from_environment_rejects_invalid_api_key_without_showing_it(monkeypatch, api_key, suffix):
    monkeypatch.setenv("QDRANT_API_KEY", api_key + suffix)
    with pytest.raises(ConfigurationError, match="QDRANT_API_KEY") as raised:
        QdrantSettings.from_environment()
    assert api_key not in "".join(traceback.format_exception(raised.value))


def test_repr_omits_api_key(api_key):
    settings = QdrantSettings.from_environment()
    assert api_key not in f"{settings} {settings!r}"
