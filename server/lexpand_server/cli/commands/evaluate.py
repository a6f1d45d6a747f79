"""`lexpand eval`."""

from argparse import ArgumentParser
from dataclasses import dataclass
from pathlib import Path
from typing import override

from lexpand.errors import InvalidArgumentError
from lexpand.schema import FusionMethod
from lexpand.transfer.exporting import DEFAULT_SCALE
from lexpand_server.cli.commands.base import Command, print_result
from lexpand_server.cli.exit_codes import ExitCode
from lexpand_server.cli.options import add_fusion_option, add_json_option, add_language_option, parse_path
from lexpand_server.cli.settings import CliSettings
from lexpand_server.evaluation.modes import DEFAULT_MODES, list_evaluation_modes
from lexpand_server.render.progress_bars import open_progress_bar
lazy from lexpand_indexer.worker.settings import WorkerSettings
lazy from lexpand_server.cli.progress import wait_for_worker
lazy from lexpand_server.evaluation.evaluator import EvaluationConfig, evaluate_dataset
lazy from lexpand_server.evaluation.report import format_report


@dataclass(frozen=True, kw_only=True)
class EvaluateCommand(Command):
    language: str | None
    fusion: FusionMethod
    as_json: bool
    dataset_directory: Path
    split: str
    modes: list[str]
    scale: int
    runs_directory: Path | None
    wait: bool

    @classmethod
    @override
    def add_arguments(cls, parser: ArgumentParser, settings: CliSettings) -> None:
        super().add_arguments(parser, settings)
        add_language_option(parser, settings)
        add_fusion_option(parser, settings)
        add_json_option(parser)
        parser.add_argument("dataset_directory", metavar="DIR", type=parse_path)
        parser.add_argument("--split", default="test", help="the judgments in qrels/ to use (default: %(default)s)")
        parser.add_argument(
            "--mode",
            dest="modes",
            choices=list_evaluation_modes(),
            action="append",
            default=[],
            help=f"a mode to measure; may be repeated (default: {', '.join(DEFAULT_MODES)}). full-splade encodes each "
            "query with the model, and rounded is splade with the integer weights of an export",
        )
        parser.add_argument(
            "--scale",
            metavar="N",
            type=int,
            default=DEFAULT_SCALE,
            help="the factor of the rounded weights (default: %(default)s)",
        )
        parser.add_argument(
            "--runs", dest="runs_directory", metavar="DIR", type=parse_path, help="write a TREC run file for each mode"
        )
        parser.add_argument(
            "--no-wait", dest="wait", action="store_false", help="measure --index without encoding its pending passages"
        )

    @override
    def run(self) -> ExitCode:
        if not self.wait and not self.index:
            raise InvalidArgumentError("--no-wait measures an existing index. Name it with --index.")
        config = EvaluationConfig(
            dataset_directory=self.dataset_directory,
            split=self.split,
            index=self.index,
            collection=self.collection,
            model=self.model,
            dense_model=self.dense_model,
            language=self.language,
            fusion=self.fusion,
            modes=self.modes or DEFAULT_MODES,
            scale=self.scale,
            runs_directory=self.runs_directory,
            wait=self.wait,
            worker_settings=WorkerSettings.from_environment(),
        )
        outcome = evaluate_dataset(config, open_progress_bar, wait_for_worker)
        print_result(outcome.report, format_report, as_json=self.as_json)
        return ExitCode.ENCODING_FAILED if outcome.encoding_failed else ExitCode.SUCCESS
