import traceback

import pytest
from pydantic import Field

from lexpand import ConfigurationError
from lexpand.utils.settings import EnvironmentSettings


class ExampleSettings(EnvironmentSettings):
    timeout: int = Field(default=15, gt=0, validation_alias="EXAMPLE_TIMEOUT")
    token: str = Field(default="", max_length=4, repr=False, validation_alias="EXAMPLE_TOKEN")


@pytest.mark.parametrize(("value", "expected_timeout"), [("3", 3), (" 3\n", 3), ("", 15), (" ", 15)])
def test_from_environment_strips_value_and_ignores_empty_variable(monkeypatch, value, expected_timeout):
    monkeypatch.setenv("EXAMPLE_TIMEOUT", value)
    assert ExampleSettings.from_environment().timeout == expected_timeout


def test_from_environment_names_invalid_variable_and_value(monkeypatch):
    monkeypatch.setenv("EXAMPLE_TIMEOUT", "soon")
    with pytest.raises(ConfigurationError, match="EXAMPLE_TIMEOUT is 'soon'"):
        ExampleSettings.from_environment()


def test_from_environment_keeps_secret_out_of_traceback(monkeypatch):
    secret = "hunter-two"
    monkeypatch.setenv("EXAMPLE_TOKEN", secret)
    with pytest.raises(ConfigurationError, match="EXAMPLE_TOKEN is invalid") as raised:
        ExampleSettings.from_environment()
    assert secret not in "".join(traceback.format_exception(raised.value))
