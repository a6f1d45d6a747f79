"""`lexpand install`."""

from argparse import ArgumentParser
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import override

from lexpand.analysis.stemming import normalize_language
from lexpand.index import DEFAULT_COLLECTION, Index, normalize_collection_name
from lexpand.model_info import normalize_model_name
from lexpand.project.records import find_project
from lexpand.schema import DEFAULT_FUSION, FusionMethod
from lexpand_server.cli.commands.base import Command
from lexpand_server.cli.exit_codes import ExitCode
from lexpand_server.cli.locations import resolve_install_roots
from lexpand_server.cli.options import add_fusion_option, add_language_option, add_root_option
from lexpand_server.cli.settings import CliSettings
from lexpand_server.install.clients import CLIENTS
from lexpand_server.install.installer import ServerEntry, add_server_entry, install_server
from lexpand_server.render.terminal import print_error, print_output


@dataclass(frozen=True, kw_only=True)
class InstallCommand(Command):
    language: str | None
    fusion: FusionMethod
    root_directories: list[Path]
    client_name: str
    print_only: bool
    data_home: str | None

    @classmethod
    @override
    def add_arguments(cls, parser: ArgumentParser, settings: CliSettings) -> None:
        super().add_arguments(parser, settings)
        add_language_option(parser, settings)
        add_fusion_option(parser, settings)
        add_root_option(parser)
        parser.add_argument("client_name", choices=CLIENTS)
        parser.add_argument(
            "--print", dest="print_only", action="store_true", help="print the configuration, and write nothing"
        )
        parser.set_defaults(data_home=settings.data_home)

    @override
    def run(self) -> ExitCode:
        client, project = CLIENTS[self.client_name], find_project(Path.cwd())
        roots = resolve_install_roots(self.root_directories, project)
        # A client may not pass its environment on, and the server must open the same index as the command line.
        environment = {"XDG_DATA_HOME": self.data_home} if self.data_home else {}
        entry = ServerEntry(self._build_serve_arguments(roots), environment)
        config_file = client.find_config_file(project)
        if self.print_only:
            print_error(f"add this to {config_file}")
            print_output(add_server_entry("", config_file, client, entry).strip())
        else:
            install_server(config_file, client, entry)
            print_output(
                f"Added Lexpand to {config_file}, for {', '.join(map(str, roots))}. "
                f"Restart {self.client_name}, and allow the server if it asks."
            )
        return ExitCode.SUCCESS

    def _build_serve_arguments(self, roots: Sequence[Path]) -> list[str]:
        """Return the options that differ from their defaults, normalized so that they work in any directory."""
        arguments = []
        for root in roots:
            arguments += ["--root", str(root)]
        if self.index:
            arguments += ["--index", Index(self.index).location]
        if self.collection != DEFAULT_COLLECTION:
            arguments += ["--collection", normalize_collection_name(self.collection)]
        if self.model:
            arguments += ["--model", normalize_model_name(self.model)]
        if self.dense_model:
            arguments += ["--dense-model", normalize_model_name(self.dense_model)]
        if self.language:
            arguments += ["--language", normalize_language(self.language)]
        if self.fusion != DEFAULT_FUSION:
            arguments += ["--fusion", self.fusion]
        return arguments
