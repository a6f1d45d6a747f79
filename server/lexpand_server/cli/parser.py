"""The table of commands, and the argument parser. To add a command, subclass `Command` and add it to `COMMANDS`."""

import sys
from argparse import ArgumentParser
from collections.abc import Container, Sequence
from importlib import import_module
from typing import NamedTuple, NoReturn, override

from lexpand_indexer.utils.imports import guard_imports
from lexpand_server.render.terminal import escape_control_characters
lazy from lexpand_server.cli.commands.base import Command
lazy from lexpand_server.cli.settings import CliSettings


class CommandEntry(NamedTuple):
    """A command's class in the package `commands`, and its one-line help."""

    module_name: str
    class_name: str
    summary: str


COMMANDS = frozendict(
    serve=CommandEntry("serve", "ServeCommand", "run the MCP server, by default on stdio"),
    install=CommandEntry("install", "InstallCommand", "add the server to an MCP client"),
    index=CommandEntry("index", "IndexCommand", "index files, directories or records, and wait until they are encoded"),
    search=CommandEntry("search", "SearchCommand", "find passages"),
    explain=CommandEntry("search", "ExplainCommand", "explain why a passage matched a query, or why it did not"),
    status=CommandEntry("manage", "StatusCommand", "show a collection's size, model and worker"),
    delete=CommandEntry("manage", "DeleteCommand", "remove documents from the index"),
    compact=CommandEntry("manage", "CompactCommand", "rewrite a collection, so that no file contains deleted text"),
    copy=CommandEntry("transfer", "CopyCommand", "copy a collection, with its vectors, to another index"),
    worker=CommandEntry("worker", "WorkerCommand", "encode the pending passages of every collection"),
    eval=CommandEntry("evaluate", "EvaluateCommand", "measure ranking quality on a dataset in BEIR's layout"),
    export=CommandEntry("transfer", "ExportCommand", "write the sparse vectors for another search engine"),
)


class _EscapingParser(ArgumentParser):
    @override
    def error(self, message: str) -> NoReturn:
        """Escape `message`. It quotes arguments, which a shell may have expanded from file names."""
        super().error(escape_control_characters(message))


def parse_command(argv: Sequence[str]) -> Command:
    """Parse `argv`, and import only the command that it names."""
    command_names = [argument for argument in argv if argument in COMMANDS]
    options = vars(build_parser(command_names[:1]).parse_args(argv))
    command_class: type[Command] = options.pop("command_class")
    return command_class(**options)


def build_parser(loaded_commands: Container[str] = COMMANDS) -> ArgumentParser:
    """Build a parser that lists every command, and has the arguments of those in `loaded_commands`."""
    parser = _EscapingParser("lexpand", description="Search by keywords and by meaning, and see why a passage matched.")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, entry in COMMANDS.items():
        subparser = subparsers.add_parser(name, help=entry.summary, description=entry.summary)
        if name in loaded_commands:
            command_class = _load_command_class(entry)
            command_class.add_arguments(subparser, CliSettings.from_environment())
            subparser.set_defaults(command_class=command_class)
    return parser


def _load_command_class(entry: CommandEntry) -> type[Command]:
    module_name = f"lexpand_server.cli.commands.{entry.module_name}"
    if module_name not in sys.modules:  # `guard_imports` freezes the heap, which a repeated call must not do again.
        with guard_imports():
            import_module(module_name)
    command_class: type[Command] = getattr(sys.modules[module_name], entry.class_name)
    return command_class
