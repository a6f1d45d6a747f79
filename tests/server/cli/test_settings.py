"""Environment variables as the defaults of options."""

import pytest

from lexpand_server.cli.parser import parse_command
from tests.support.files import POSIX_ONLY


def test_option_overrides_variable(monkeypatch):
    monkeypatch.setenv("LEXPAND_COLLECTION", "from-variable")
    assert parse_command(["status"]).collection == "from-variable"
    assert parse_command(["status", "--collection", "from-option"]).collection == "from-option"


def test_empty_variable_counts_as_unset(monkeypatch):
    for variable in ("LEXPAND_INDEX", "LEXPAND_COLLECTION", "LEXPAND_FUSION"):
        monkeypatch.setenv(variable, "")
    command = parse_command(["search", "river"])
    assert (command.index, command.collection, command.fusion) == (None, "default", "rrf")


def test_invalid_fusion_variable_fails_only_where_it_applies(monkeypatch, capsys):
    monkeypatch.setenv("LEXPAND_FUSION", "median")
    parse_command(["status"])
    assert parse_command(["search", "river", "--fusion", "score"]).fusion == "score"
    with pytest.raises(SystemExit) as raised:
        parse_command(["search", "river"])
    assert raised.value.code == 2
    assert "--fusion" in capsys.readouterr().err


@POSIX_ONLY
@pytest.mark.parametrize("path", ["project ", "proj\udce9"], ids=["trailing-space", "not-utf-8"])
def test_path_variables_are_read_verbatim(monkeypatch, path):
    monkeypatch.setenv("LEXPAND_INDEX", path)
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", path)
    command = parse_command(["serve"])
    assert (command.index, command.project_directory) == (path, path)


def test_token_is_stripped_and_omitted_from_repr(monkeypatch):
    monkeypatch.setenv("LEXPAND_TOKEN", " secret\n")
    command = parse_command(["serve"])
    assert command.token == "secret"
    assert "secret" not in repr(command)
