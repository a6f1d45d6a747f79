import os
import subprocess
import sys

import pytest

VARIABLES = ["ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY", "HF_HUB_DISABLE_TELEMETRY"]

# The hub's client is imported first, which is the order in which it misses the variable.
SCRIPT = f"""
import contextlib, os, sys
from huggingface_hub import constants
from lexpand.errors import ModelError

initial_environment = dict(os.environ)
from lexpand_indexer.worker.loop import WorkerSettings
assert dict(os.environ) == initial_environment

with contextlib.suppress(ModelError):
    WorkerSettings().load_encoder(sys.argv[1])
assert "torch" not in sys.modules
print(*(os.environ[name] for name in {VARIABLES}), constants.HF_HUB_DISABLE_TELEMETRY)
"""


@pytest.mark.parametrize(
    ("user_variables", "expected"),
    [({}, "32 32 1 True"), (dict.fromkeys(VARIABLES, "0"), "0 0 0 False")],
    ids=["unset", "set by the user"],
)
def test_load_encoder_sets_library_defaults_before_locating_model(tmp_path, user_variables, expected):
    hidden_variables = [*VARIABLES, "DISABLE_TELEMETRY", "DO_NOT_TRACK"]
    environment = {name: value for name, value in os.environ.items() if name not in hidden_variables}
    command = [sys.executable, "-c", SCRIPT, tmp_path / "missing"]
    assert subprocess.check_output(command, env=environment | user_variables, text=True).strip() == expected
