import json

import pytest

from lexpand.errors import ConfigurationError
from lexpand.model_info import DEFAULT_MODEL
from lexpand_indexer.worker.settings import WorkerSettings
from tests.support.corpus import NOTES
from tests.support.models import copy_model, encode_pending


def test_from_environment_reads_device_and_precision(monkeypatch):
    monkeypatch.setenv("LEXPAND_DEVICE", "cuda:1")
    monkeypatch.setenv("LEXPAND_PRECISION", "float16")
    assert WorkerSettings.from_environment() == WorkerSettings(device="cuda:1", precision="float16")


@pytest.mark.parametrize("value", ["1", "", "0", "true", "yes", "on", "2", "nonsense"])
def test_trust_remote_code_is_enabled_only_by_1(monkeypatch, value):
    monkeypatch.setenv("LEXPAND_TRUST_REMOTE_CODE", value)
    assert WorkerSettings.from_environment().trust_remote_code is (value == "1")


@pytest.mark.parametrize("precision", ["int4", "\udcff"], ids=["unsupported", "not UTF-8"])
def test_invalid_precision_is_rejected_on_load_and_not_on_read(monkeypatch, precision):
    monkeypatch.setenv("LEXPAND_PRECISION", precision)
    settings = WorkerSettings.from_environment()
    with pytest.raises(ConfigurationError, match="LEXPAND_PRECISION"):
        settings.load_encoder(DEFAULT_MODEL)


def test_custom_model_code_does_not_run_without_opt_in(collection, model_directory, tmp_path):
    directory = copy_model(model_directory, tmp_path / "custom")
    marker_file = tmp_path / "executed"
    config = json.loads((directory / "config.json").read_bytes())
    config["auto_map"] = {"AutoModelForMaskedLM": "custom.Model"}
    (directory / "config.json").write_text(json.dumps(config), encoding="utf-8")
    (directory / "custom.py").write_text(f"open({str(marker_file)!r}, 'w')", encoding="utf-8")
    collection.use_model(directory)
    collection.add(NOTES)
    encode_pending(collection)
    assert "LEXPAND_TRUST_REMOTE_CODE" in collection.status().worker.error
    assert not marker_file.exists()
