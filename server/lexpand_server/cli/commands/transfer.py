"""`lexpand copy` and `lexpand export`."""

import sys
from argparse import ArgumentParser
from dataclasses import dataclass
from pathlib import Path
from typing import get_args, override

from lexpand import Collection, copy, export
from lexpand.transfer.exporting import DEFAULT_SCALE, ExportFormat
from lexpand_server.cli.commands.base import print_result
from lexpand_server.cli.commands.existing_collection import ExistingCollectionCommand
from lexpand_server.cli.exit_codes import ExitCode
from lexpand_server.cli.options import add_json_option, add_language_option, parse_path, validate_not_empty
from lexpand_server.cli.settings import CliSettings
from lexpand_server.render.progress_bars import open_progress_bar
from lexpand_server.render.text import format_index_result
from lexpand_server.utils.atomic_write import write_atomically

_STANDARD_OUTPUT = Path("-")


@dataclass(frozen=True, kw_only=True)
class CopyCommand(ExistingCollectionCommand):
    language: str | None
    as_json: bool
    target_index: str
    target_collection: str | None
    delete: bool

    @classmethod
    @override
    def add_arguments(cls, parser: ArgumentParser, settings: CliSettings) -> None:
        super().add_arguments(parser, settings)
        add_language_option(parser, settings)
        add_json_option(parser)
        parser.add_argument("target_index", metavar="DIR|URL", type=validate_not_empty)
        parser.add_argument(
            "--to-collection",
            dest="target_collection",
            metavar="NAME",
            help="the target collection (default: the name of the source)",
        )
        parser.add_argument("--delete", action="store_true", help="remove the target's documents that the source lacks")

    @override
    def run(self) -> ExitCode:
        target_name = self.target_collection or self.collection
        with (
            self.open_collection() as source,
            Collection.open(self.target_index, target_name, language=self.language, start_worker=False) as target,
            open_progress_bar("Copying documents") as progress,
        ):
            result = copy(source, target, delete=self.delete, progress=progress)
        print_result(result, format_index_result, as_json=self.as_json)
        return ExitCode.SUCCESS


@dataclass(frozen=True, kw_only=True)
class ExportCommand(ExistingCollectionCommand):
    export_format: ExportFormat
    output_file: Path
    scale: int

    @classmethod
    @override
    def add_arguments(cls, parser: ArgumentParser, settings: CliSettings) -> None:
        super().add_arguments(parser, settings)
        parser.add_argument(
            "--format",
            dest="export_format",
            choices=get_args(ExportFormat),
            default="anserini",
            help="JSON vectors for Anserini and Pyserini (default), a bulk file for OpenSearch and Elasticsearch, or "
            "the weight of each query token",
        )
        parser.add_argument(
            "--output",
            dest="output_file",
            metavar="FILE",
            type=parse_path,
            default=_STANDARD_OUTPUT,
            help="the file to write (default: standard output)",
        )
        parser.add_argument(
            "--scale",
            metavar="N",
            type=int,
            default=DEFAULT_SCALE,
            help="the factor of Anserini's integer weights (default: %(default)s)",
        )

    @override
    def run(self) -> ExitCode:
        with self.open_collection() as collection:
            lines = export(collection, self.export_format, self.scale)
            if self.output_file == _STANDARD_OUTPUT:
                sys.stdout.writelines(lines)
            else:
                with (
                    write_atomically(self.output_file) as temporary_file,
                    temporary_file.open("w", encoding="utf-8", newline="") as stream,
                ):
                    stream.writelines(lines)
        return ExitCode.SUCCESS
