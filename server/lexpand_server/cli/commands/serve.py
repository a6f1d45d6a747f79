"""`lexpand serve`."""

from argparse import ArgumentParser
from dataclasses import dataclass, field
from pathlib import Path
from typing import override

from lexpand.analysis.stemming import normalize_language
from lexpand.index import Index
from lexpand.ranking_config import RankingConfig
from lexpand.schema import FusionMethod
from lexpand_indexer.utils.imports import guard_imports
from lexpand_server.cli.commands.base import Command
from lexpand_server.cli.exit_codes import ExitCode
from lexpand_server.cli.locations import resolve_server_locations
from lexpand_server.cli.options import add_fusion_option, add_language_option, add_root_option
from lexpand_server.cli.settings import CliSettings
from lexpand_server.mcp.config import ServerConfig
from lexpand_server.render.terminal import install_log_escaping
lazy from lexpand_server.mcp.http import create_listener, serve_http

_DEFAULT_HTTP_ADDRESS = "127.0.0.1:8000"


@dataclass(frozen=True, kw_only=True)
class ServeCommand(Command):
    language: str | None
    fusion: FusionMethod
    root_directories: list[Path]
    sync: bool
    start_worker: bool
    read_only: bool
    http_address: str | None
    allowed_hosts: list[str]
    token: str = field(repr=False)
    project_directory: str | None

    @classmethod
    @override
    def add_arguments(cls, parser: ArgumentParser, settings: CliSettings) -> None:
        super().add_arguments(parser, settings)
        add_language_option(parser, settings)
        add_fusion_option(parser, settings)
        add_root_option(parser)
        parser.add_argument(
            "--no-sync", dest="sync", action="store_false", help="read files only when index_documents names them"
        )
        parser.add_argument(
            "--no-worker", dest="start_worker", action="store_false", help="leave encoding to other processes"
        )
        parser.add_argument("--read-only", action="store_true", help="offer no tool that writes")
        parser.add_argument(
            "--http",
            dest="http_address",
            metavar="HOST:PORT",
            nargs="?",
            const=_DEFAULT_HTTP_ADDRESS,
            help="serve streamable HTTP instead of stdio (default address: %(const)s)",
        )
        parser.add_argument(
            "--allow-host",
            dest="allowed_hosts",
            metavar="NAME",
            action="append",
            default=[],
            help="a host name to accept in the Host and Origin headers",
        )
        parser.set_defaults(token=settings.token.strip(), project_directory=settings.project_directory)

    @override
    def run(self) -> ExitCode:
        # Imported here, so that --help does not load the MCP SDK. A lazy import would run outside the guard.
        with guard_imports():
            from lexpand_server.mcp.state import ServerState
            from lexpand_server.mcp.stdio import serve_stdio

        install_log_escaping()
        index, roots = resolve_server_locations(
            self.index, self.root_directories, self.project_directory, is_http=bool(self.http_address)
        )
        state = ServerState(index, roots, self._build_config(index))
        if self.http_address:
            listening_host, _, _ = self.http_address.rpartition(":")
            listener = create_listener(self.http_address, self.token)
            serve_http(state, listener, self.token, [*self.allowed_hosts, listening_host])
        else:
            serve_stdio(state)
        return ExitCode.SUCCESS

    def _build_config(self, index: Index) -> ServerConfig:
        is_multi_host = index.capabilities.is_multi_host
        # The default root is any directory that a client opens. It must not end up in a shared or read-only index.
        may_sync_roots = bool(self.root_directories) or not (is_multi_host or self.read_only)
        return ServerConfig(
            default_collection=self.collection,
            allows_writes=not self.read_only,
            watches_files=self.sync and may_sync_roots,
            starts_worker=self.start_worker and not (is_multi_host and self.read_only),
            model=self.model,
            dense_model=self.dense_model,
            language=normalize_language(self.language) if self.language else None,
            ranking_config=RankingConfig(fusion=self.fusion),
        )
