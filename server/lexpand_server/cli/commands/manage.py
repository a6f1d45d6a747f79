"""`lexpand status`, `lexpand delete` and `lexpand compact`."""

from argparse import ArgumentParser
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import override

from lexpand import Collection, InvalidArgumentError
from lexpand_server.cli.commands.base import print_result
from lexpand_server.cli.commands.existing_collection import ExistingCollectionCommand
from lexpand_server.cli.exit_codes import ExitCode
from lexpand_server.cli.options import add_json_option, parse_path
from lexpand_server.cli.settings import CliSettings
from lexpand_server.render.terminal import print_output
from lexpand_server.render.text import format_delete_result, format_status
lazy from lexpand_indexer.discovery.roots import canonicalize_path
lazy from lexpand_indexer.ingest.deletion import delete_documents
lazy from lexpand_indexer.ingest.parser_pool import ParserPool
lazy from lexpand_indexer.ingest.repair import reload_files


@dataclass(frozen=True, kw_only=True)
class StatusCommand(ExistingCollectionCommand):
    as_json: bool

    @classmethod
    @override
    def add_arguments(cls, parser: ArgumentParser, settings: CliSettings) -> None:
        super().add_arguments(parser, settings)
        add_json_option(parser)

    @override
    def run(self) -> ExitCode:
        with self.open_collection() as collection:
            print_result(collection.status(), format_status, as_json=self.as_json)
        return ExitCode.SUCCESS


@dataclass(frozen=True, kw_only=True)
class DeleteCommand(ExistingCollectionCommand):
    as_json: bool
    document_ids: list[str]
    paths: list[Path]

    @classmethod
    @override
    def add_arguments(cls, parser: ArgumentParser, settings: CliSettings) -> None:
        super().add_arguments(parser, settings)
        add_json_option(parser)
        parser.add_argument("document_ids", metavar="ID", nargs="*")
        parser.add_argument(
            "--path",
            dest="paths",
            metavar="PATH",
            type=parse_path,
            action="append",
            default=[],
            help="remove the documents of a file or directory",
        )

    @override
    def run(self) -> ExitCode:
        if not self.document_ids and not self.paths:
            raise InvalidArgumentError("nothing to delete. Pass document ids or --path.")
        with self.open_collection() as collection:
            result = delete_documents(collection, self.document_ids, [canonicalize_path(path) for path in self.paths])
        print_result(result, format_delete_result, as_json=self.as_json)
        return ExitCode.FAILURE if result.not_found else ExitCode.SUCCESS


@dataclass(frozen=True, kw_only=True)
class CompactCommand(ExistingCollectionCommand):
    @override
    def run(self) -> ExitCode:
        with self.open_collection() as collection, closing(ParserPool()) as parser_pool:
            collection.compact(partial(_reload_and_report, collection, parser_pool))
            if collection.index.capabilities.compacts_synchronously:
                print_output(f"No file of the collection {collection.name} contains deleted text.")
            else:
                print_output("Qdrant removes deleted passages from its disk when it next optimizes the collection.")
            state = collection.store.get_state()
            if state.dense.encoded_count and not state.token_table:
                print_output("Dense retrieval resumes when a server or `lexpand worker` has fitted a new token table.")
        return ExitCode.SUCCESS


def _reload_and_report(collection: Collection, parser_pool: ParserPool, damaged_files: Mapping[str, str]) -> None:
    removed_ids = reload_files(collection, parser_pool, damaged_files)
    for document_id in damaged_files:
        outcome = "removed" if document_id in removed_ids else "read again"
        print_output(f"The stored text of {document_id} was damaged. The document was {outcome}.")
    for document_id in sorted(removed_ids - damaged_files.keys()):
        print_output(f"Removed {document_id}: its file is now excluded, or is unreadable and had credentials.")
