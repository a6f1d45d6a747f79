"""`lexpand worker`."""

import math
from argparse import ArgumentParser
from contextlib import closing
from dataclasses import dataclass
from typing import NamedTuple, override

from lexpand import Collection, LexpandError, StoreUnavailableError
from lexpand.index import DEFAULT_COLLECTION, Index
from lexpand_server.cli.commands.base import Command
from lexpand_server.cli.exit_codes import ExitCode
from lexpand_server.cli.locations import open_index
from lexpand_server.cli.settings import CliSettings
from lexpand_server.render.progress_bars import open_queue_bar
from lexpand_server.render.terminal import print_error, print_output
lazy from lexpand_indexer.worker.loop import Worker
lazy from lexpand_indexer.worker.settings import WorkerSettings


class _WorkerReport(NamedTuple):
    """What remains after a run. Both kinds of error are by collection name."""

    encoding_errors: dict[str, str]
    open_errors: dict[str, str]
    quarantine_notices: list[str]


@dataclass(frozen=True, kw_only=True)
class WorkerCommand(Command):
    watch: bool

    @classmethod
    @override
    def add_arguments(cls, parser: ArgumentParser, settings: CliSettings) -> None:
        super().add_arguments(parser, settings)
        parser.add_argument("--watch", action="store_true", help="keep running, and encode new passages as they arrive")

    @override
    def run(self) -> ExitCode:
        with closing(open_index(self.index)) as index:
            # The collection is needed only if an option refers to it, or to report an empty index.
            if self.model or self.dense_model or self.collection != DEFAULT_COLLECTION or not index.list_collections():
                collection = Collection(index, self.collection, create=self.watch)
                if self.model:
                    collection.use_model(self.model)
                if self.dense_model:
                    collection.use_dense_model(self.dense_model)
            report = _run_worker(index, idle_seconds=math.inf if self.watch else 0)
        for collection_name, message in (report.encoding_errors | report.open_errors).items():
            print_error(f"{collection_name}: {message}")
        if report.open_errors:
            return ExitCode.FAILURE
        if report.encoding_errors:
            return ExitCode.ENCODING_FAILED
        print_output("\n".join(report.quarantine_notices) or "Every passage is encoded.")
        return ExitCode.SUCCESS


def _run_worker(index: Index, idle_seconds: float) -> _WorkerReport:
    """Encode every collection, including those whose last worker failed, until idle for `idle_seconds`."""
    collections, open_errors = [], {}
    for name in index.list_collections():
        try:
            collection = Collection(index, name)
            collection.queue.reset_worker_failure()
        except StoreUnavailableError:
            raise
        except LexpandError as error:
            open_errors[name] = str(error)
        else:
            collections.append(collection)

    with open_queue_bar() as bar:
        worker = Worker(index, WorkerSettings.from_environment(), bar.show_download)
        with worker.send_heartbeats():
            worker.run(idle_seconds, bar.show_pending)

    report = _WorkerReport({}, open_errors, [])
    for collection in collections:
        if message := worker.get_failure(collection.store):
            report.encoding_errors[collection.name] = message
        status = collection.status()
        if status.set_aside and status.notice:
            report.quarantine_notices.append(status.notice)
    return report
