"""The evaluation pipeline: index the corpus, wait for the worker, run each mode, and compare it with BM25."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from lexpand import Collection
from lexpand.diagnostics.notices import join_notices
from lexpand.schema import FusionMethod
from lexpand.transfer.exporting import validate_scale
from lexpand_indexer.worker.settings import WorkerSettings
from lexpand_server.evaluation.baselines import create_full_splade_search, create_rounded_search
from lexpand_server.evaluation.corpus import (
    Corpus,
    add_corpus,
    describe_missing_documents,
    open_corpus,
    reject_unrelated_documents,
)
from lexpand_server.evaluation.dataset import read_judged_queries
from lexpand_server.evaluation.modes import BASELINE_MODE, FULL_SPLADE_MODE, ROUNDED_MODE
from lexpand_server.evaluation.report import EvaluationReport, summarize_run
from lexpand_server.evaluation.runs import Run, create_search_function, run_queries
from lexpand_server.utils.atomic_write import create_temporary_directory

# Takes the label of a step. The context manager yields a function that takes the completed count and the total.
type ProgressFactory = Callable[[str], AbstractContextManager[Callable[[int, int], None]]]


@dataclass(frozen=True, kw_only=True)
class EvaluationConfig:
    """The parameters of `evaluate_dataset`.

    Attributes:
        index: A directory or a Qdrant URL, or None for a temporary index.
        modes: Values of `list_evaluation_modes`.
        scale: The factor of the integer weights in `ROUNDED_MODE`.
        runs_directory: If set, receives a TREC run file for each mode.
        wait: Whether to encode all passages first. If False, the index is measured as it is.
        worker_settings: How `FULL_SPLADE_MODE` loads the model.
    """

    dataset_directory: Path
    split: str
    index: str | None
    collection: str
    model: str | None
    dense_model: str | None
    language: str | None
    fusion: FusionMethod
    modes: Sequence[str]
    scale: int
    runs_directory: Path | None
    wait: bool
    worker_settings: WorkerSettings


class EvaluationOutcome(NamedTuple):
    """If `encoding_failed`, `report` has only BM25."""

    report: EvaluationReport
    encoding_failed: bool


def evaluate_dataset(
    config: EvaluationConfig, open_progress: ProgressFactory, wait_for_worker: Callable[[Collection], bool]
) -> EvaluationOutcome:
    """Measure each mode of `config` on its dataset.

    Args:
        open_progress: Called for indexing, and for the run of each mode.
        wait_for_worker: Blocks like `Collection.wait`, and has the same result.

    Raises:
        InvalidArgumentError: The dataset is malformed, or the collection has documents that are not in its corpus.
        OSError: A file of the dataset is missing, or a run file cannot be written.
    """
    validate_scale(config.scale)
    queries = read_judged_queries(config.dataset_directory, config.split)
    modes = list(dict.fromkeys(config.modes))
    needs_vectors = modes != [BASELINE_MODE]
    needs_worker = needs_vectors and config.wait
    if config.runs_directory:
        config.runs_directory.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        corpus = stack.enter_context(open_corpus(config.dataset_directory))
        temporary_directory = stack.enter_context(create_temporary_directory())
        index_location = config.index or temporary_directory
        collection = stack.enter_context(
            Collection.open(index_location, config.collection, fusion=config.fusion, start_worker=needs_worker)
        )
        _index_corpus(collection, corpus, config, open_progress)
        missing_notice = describe_missing_documents(collection, queries)
        encoding_failed = needs_worker and not wait_for_worker(collection)
        if encoding_failed:
            modes = [BASELINE_MODE]
        runs: dict[str, Run] = {}
        for mode in sorted({BASELINE_MODE, *modes}):
            if mode == ROUNDED_MODE:
                target = stack.enter_context(Collection.open(temporary_directory / ".rounded", start_worker=False))
                search = create_rounded_search(collection, target, config.scale)
            elif mode == FULL_SPLADE_MODE:
                search = create_full_splade_search(collection, config.worker_settings)
            else:
                search = create_search_function(collection, mode)
            with open_progress(f"Searching ({mode})") as progress:
                runs[mode] = run_queries(search, queries, progress, full_depth=config.runs_directory is not None)
        status = collection.status()
    if config.runs_directory:
        for mode in modes:
            with (config.runs_directory / f"{mode}.trec").open("w", encoding="utf-8") as run_file:
                run_file.writelines(runs[mode].iter_trec_lines(mode))
    report = EvaluationReport(
        split=config.split,
        queries=len(queries),
        documents=status.documents,
        model=status.model,
        modes={mode: summarize_run(runs[mode], runs[BASELINE_MODE]) for mode in modes},
        notice=join_notices(missing_notice, status.notice if needs_vectors else None),
    )
    return EvaluationOutcome(report, encoding_failed)


def _index_corpus(
    collection: Collection, corpus: Corpus, config: EvaluationConfig, open_progress: ProgressFactory
) -> None:
    reject_unrelated_documents(collection, corpus)  # First, so that a user's collection keeps its model.
    if config.language:
        collection.use_language(config.language)
    if config.model:
        collection.use_model(config.model)
    if config.dense_model:
        collection.use_dense_model(config.dense_model)
    with open_progress("Indexing the corpus") as progress:
        add_corpus(collection, corpus, progress)
