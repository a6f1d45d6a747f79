"""`lexpand index`."""

from argparse import ArgumentParser
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import override

from lexpand import Collection, InvalidArgumentError
from lexpand_server.cli.commands.base import Command, print_result
from lexpand_server.cli.exit_codes import ExitCode
from lexpand_server.cli.locations import resolve_path_roots
from lexpand_server.cli.options import add_json_option, add_language_option, parse_path
from lexpand_server.cli.settings import CliSettings
from lexpand_server.render.progress_bars import open_progress_bar
from lexpand_server.render.text import format_index_result
lazy from lexpand_indexer.discovery.roots import canonicalize_path
lazy from lexpand_indexer.ingest.bulk import index_paths, index_records
lazy from lexpand_indexer.ingest.records import open_records
lazy from lexpand_server.cli.progress import wait_for_worker


@dataclass(frozen=True, kw_only=True)
class IndexCommand(Command):
    language: str | None
    as_json: bool
    paths: list[Path]
    record_file: Path | None
    wait: bool

    @classmethod
    @override
    def add_arguments(cls, parser: ArgumentParser, settings: CliSettings) -> None:
        super().add_arguments(parser, settings)
        add_language_option(parser, settings)
        add_json_option(parser)
        parser.add_argument("paths", metavar="PATH", type=parse_path, nargs="*")
        parser.add_argument(
            "--records",
            dest="record_file",
            metavar="FILE",
            type=parse_path,
            help="JSON Lines or CSV: id, text, title, metadata",
        )
        parser.add_argument("--no-wait", dest="wait", action="store_false", help="leave encoding to a worker or server")

    @override
    def run(self) -> ExitCode:
        if bool(self.paths) == bool(self.record_file):
            raise InvalidArgumentError("pass either PATH arguments or --records FILE, but not both.")
        # The input is validated before the collection is opened, so that a mistake creates nothing.
        for path in self.paths:
            path.stat()
        paths = [canonicalize_path(path) for path in self.paths]
        with (
            open_records(self.record_file) if self.record_file else nullcontext() as records,
            Collection.open(
                self.index,
                self.collection,
                model=self.model,
                dense_model=self.dense_model,
                language=self.language,
                start_worker=self.wait,
            ) as collection,
        ):
            with open_progress_bar("Indexing records" if records else "Indexing files") as progress:
                if records:
                    result = index_records(collection, records, progress)
                else:
                    result = index_paths(collection, resolve_path_roots(paths), paths, progress)
            encoding_failed = self.wait and not wait_for_worker(collection)
            result = collection.queue.add_queue_status(result)
        print_result(result, format_index_result, as_json=self.as_json)
        if result.skipped and not (result.added or result.updated or result.unchanged or result.removed):
            return ExitCode.FAILURE
        return ExitCode.ENCODING_FAILED if encoding_failed else ExitCode.SUCCESS
