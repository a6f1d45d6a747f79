"""Error reporting, terminal output and start-up imports of the `lexpand` command."""

import socket
import subprocess
import sys

import pytest

from lexpand_server.cli.main import main
from lexpand_server.cli.parser import COMMANDS, parse_command

PRINT_IMPORTED_MODULES = """
import sys
from lexpand_server.cli.main import main
try:
    main(sys.argv[1:])
finally:
    print(*sys.modules)
"""


def list_output_and_module_names(*arguments):
    """Run a command in a subprocess, and return the words of its output and the modules that it imported."""
    command = [sys.executable, "-c", PRINT_IMPORTED_MODULES, *arguments]
    return set(subprocess.run(command, check=True, capture_output=True, encoding="utf-8").stdout.split())


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (["search", "river"], "Index something first"),
        (["worker"], "Index something first"),
        (["index"], "either PATH arguments or --records"),
        (["index", "missing.md"], "missing.md: No such file"),
        (["index", "--records", "missing.csv"], "missing.csv: No such file"),
        (["delete"], "Pass document ids or --path"),
        (["serve", "--root", "missing"], "not a directory"),
        (["serve", "--http", "0.0.0.0:0"], "Set LEXPAND_TOKEN"),
        (["serve", "--http", "localhost"], "must be HOST:PORT"),
        (["eval", "missing"], "test.tsv: No such file"),
    ],
)
def test_invalid_command_prints_one_line_and_creates_no_index(run_cli, index_location, arguments, expected_message):
    (line,) = run_cli(*arguments, exit_code=1).splitlines()
    assert expected_message in line
    assert not index_location.exists()


@pytest.mark.parametrize(
    ("url_prefix", "expected_message"),
    [("grpc://", "not a valid Qdrant URL"), ("http://user:secret@", "Put the key in QDRANT_API_KEY")],
)
def test_invalid_index_url_prints_one_line_and_creates_no_index(run_cli, index_location, url_prefix, expected_message):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"{url_prefix}127.0.0.1:{listener.getsockname()[1]}"
        (line,) = run_cli("status", "--index", url, exit_code=1).splitlines()
    assert expected_message in line
    assert not index_location.exists()


@pytest.mark.parametrize("arguments", [[], ["unknown"], ["search"], ["status", "--index", ""], ["status", "--watch"]])
def test_usage_error_exits_with_code_2(arguments):
    with pytest.raises(SystemExit) as raised:
        main(arguments)
    assert raised.value.code == 2


@pytest.mark.parametrize("command_name", COMMANDS)
def test_parse_command_fills_every_field(command_name):
    required_arguments = {"install": ["cursor"], "search": ["a"], "explain": ["a", "b"], "copy": ["a"], "eval": ["a"]}
    command = parse_command([command_name, *required_arguments.get(command_name, [])])
    assert type(command).__name__ == COMMANDS[command_name].class_name


def test_parse_command_accepts_command_name_as_query():
    assert parse_command(["search", "serve"]).query == "serve"


@pytest.mark.parametrize("is_terminal", [False, True])
def test_output_escapes_control_sequences_and_highlights_only_on_terminal(
    run_cli, collection, monkeypatch, is_terminal
):
    collection.add([{"id": "a", "title": "\x1b]0;title\x07", "text": "[red]The rivers\x1b[2J \x9b2J"}])
    monkeypatch.setattr(sys.stdout, "isatty", lambda: is_terminal)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)
    output = run_cli("search", "river") + run_cli("explain", "river", "a")
    assert not [sequence for sequence in ("\x1b]", "\x1b[2J", "\x9b", "\x07") if sequence in output]
    assert "[red]The" in output
    assert ("\x1b[1;33mrivers" in output) == is_terminal


def test_search_imports_neither_mcp_sdk_nor_torch(notes):
    names = list_output_and_module_names("search", "cardiac", "--index", notes.index.directory)
    assert "health/heart##1" in names
    assert not names & {"mcp", "torch", "transformers", "huggingface_hub", "qdrant_client"}


def test_help_imports_no_third_party_library():
    names = list_output_and_module_names("--help")
    assert "usage:" in names
    assert not names & {"numpy", "pydantic", "tokenizers", "rich"}
