"""The base class of commands."""

from abc import ABC, abstractmethod
from argparse import ArgumentParser
from collections.abc import Callable
from dataclasses import dataclass

from lexpand.schema import ResultModel
from lexpand_server.cli.exit_codes import ExitCode
from lexpand_server.cli.options import add_collection_options
from lexpand_server.cli.settings import CliSettings
from lexpand_server.render.terminal import print_output


@dataclass(frozen=True, kw_only=True)
class Command(ABC):
    """A command with its parsed options. It has one field for each `dest` that `add_arguments` defines."""

    index: str | None
    collection: str
    model: str | None
    dense_model: str | None

    @classmethod
    def add_arguments(cls, parser: ArgumentParser, settings: CliSettings) -> None:
        add_collection_options(parser, settings)

    @abstractmethod
    def run(self) -> ExitCode:
        """Run the command. `main` reports a `LexpandError` or an `OSError` in one line."""


def print_result[R: ResultModel](result: R, format_text: Callable[[R], str], *, as_json: bool) -> None:
    print_output(result.model_dump_json(indent=2) if as_json else format_text(result))
