"""`lexpand search` and `lexpand explain`."""

from argparse import ArgumentParser
from dataclasses import dataclass
from pathlib import Path
from typing import override

from lexpand import Explanation, InvalidArgumentError, limits
from lexpand.retrievers.registry import list_modes
from lexpand.schema import HYBRID_MODE, FusionMethod
from lexpand_server.cli.commands.base import print_result
from lexpand_server.cli.commands.existing_collection import ExistingCollectionCommand
from lexpand_server.cli.exit_codes import ExitCode
from lexpand_server.cli.options import add_fusion_option, add_json_option, parse_path
from lexpand_server.cli.settings import CliSettings
from lexpand_server.cli.where import parse_conditions
from lexpand_server.render.terminal import format_explanation_with_bars, print_search_result
from lexpand_server.render.text import format_search_result
lazy from lexpand_server.render.html import render_page
lazy from lexpand_server.utils.atomic_write import write_atomically


@dataclass(frozen=True, kw_only=True)
class _QueryCommand(ExistingCollectionCommand):
    fusion: FusionMethod
    as_json: bool
    query: str
    mode: str
    path: str | None
    conditions: list[str]

    @classmethod
    @override
    def add_arguments(cls, parser: ArgumentParser, settings: CliSettings) -> None:
        super().add_arguments(parser, settings)
        add_fusion_option(parser, settings)
        add_json_option(parser)
        parser.add_argument("query")
        parser.add_argument("--mode", choices=list_modes(), default=HYBRID_MODE)
        parser.add_argument("--path", help="only documents whose id has this prefix or matches this glob")
        parser.add_argument(
            "--where",
            dest="conditions",
            metavar="KEY=VALUE",
            action="append",
            default=[],
            help="only documents with this metadata",
        )


@dataclass(frozen=True, kw_only=True)
class SearchCommand(_QueryCommand):
    limit: int

    @classmethod
    @override
    def add_arguments(cls, parser: ArgumentParser, settings: CliSettings) -> None:
        super().add_arguments(parser, settings)
        parser.add_argument("--limit", metavar="N", type=int, default=limits.DEFAULT_HITS)

    @override
    def run(self) -> ExitCode:
        with self.open_collection(self.fusion) as collection:
            where = parse_conditions(self.conditions)
            result = collection.search(self.query, self.limit, mode=self.mode, path=self.path, where=where)
            language = collection.store.get_state().language
        if self.as_json:
            print_result(result, format_search_result, as_json=True)
        else:
            print_search_result(self.query, result, language)
        return ExitCode.SUCCESS


@dataclass(frozen=True, kw_only=True)
class ExplainCommand(_QueryCommand):
    id: str
    html_file: Path | None

    @classmethod
    @override
    def add_arguments(cls, parser: ArgumentParser, settings: CliSettings) -> None:
        super().add_arguments(parser, settings)
        parser.add_argument("id", help="a hit's id or a document id")
        parser.add_argument(
            "--html",
            dest="html_file",
            metavar="FILE",
            type=parse_path,
            help="also write the explanation as a self-contained HTML page",
        )

    @override
    def run(self) -> ExitCode:
        with self.open_collection(self.fusion) as collection:
            where = parse_conditions(self.conditions)
            explanation = collection.explain(self.query, self.id, mode=self.mode, path=self.path, where=where)
        if self.html_file:
            _write_page(explanation, self.html_file)
        print_result(explanation, format_explanation_with_bars, as_json=self.as_json)
        return ExitCode.SUCCESS


def _write_page(explanation: Explanation, html_file: Path) -> None:
    try:
        with write_atomically(html_file) as temporary_file:
            temporary_file.write_text(render_page(explanation), encoding="utf-8")
    except OSError as error:
        raise InvalidArgumentError(
            f"cannot write {html_file}: {error.strerror}. Set --html to a file in an existing, writable directory."
        ) from error
