"""The result of an evaluation, and its text form. The field names are the JSON output of `lexpand eval`."""

from collections.abc import Iterator
from statistics import fmean

import numpy as np

from lexpand.highlight.snippets import truncate_text
from lexpand.schema import HYBRID_MODE, ResultModel
from lexpand_server.evaluation.metrics import compute_p_value, compute_recall, compute_reciprocal_rank
from lexpand_server.evaluation.runs import Run

_MAX_LISTED_QUERIES = 5
_MAX_QUERY_BYTES = 90


class QueryComparison(ResultModel):
    """A query's nDCG@10 in one mode, and with BM25."""

    id: str
    query: str
    ndcg_at_10: float
    bm25: float

    @property
    def difference(self) -> float:
        return self.ndcg_at_10 - self.bm25


class BaselineComparison(ResultModel):
    """A mode's `difference` from BM25 in mean nDCG@10.

    Attributes:
        better: The number of queries with a higher nDCG@10. `gains` lists those with the largest difference.
        worse: The number of queries with a lower nDCG@10. `losses` lists those with the largest difference.
    """

    difference: float
    p_value: float
    better: int
    worse: int
    gains: list[QueryComparison]
    losses: list[QueryComparison]


class RunSummary(ResultModel):
    """The mean metrics of a run, the quartiles of its nDCG@10, and the latency of a search for 10 hits."""

    ndcg_at_10: float
    ndcg_quartiles: list[float]
    recall_at_10: float
    mrr_at_10: float
    median_ms: float
    p99_ms: float
    against_bm25: BaselineComparison | None


class EvaluationReport(ResultModel):
    """The summary of each mode on one split. `queries` and `documents` are counts."""

    split: str
    queries: int
    documents: int
    model: str
    modes: dict[str, RunSummary]
    notice: str | None


def summarize_run(run: Run, bm25_run: Run | None = None) -> RunSummary:
    """Compute the metrics of `run`, and compare it with `bm25_run` if that is another run."""
    ndcgs = run.compute_metric()
    return RunSummary(
        ndcg_at_10=fmean(ndcgs),
        ndcg_quartiles=np.percentile(ndcgs, [25, 50, 75]).tolist(),
        recall_at_10=fmean(run.compute_metric(compute_recall)),
        mrr_at_10=fmean(run.compute_metric(compute_reciprocal_rank)),
        median_ms=np.median(run.latencies_ms),
        p99_ms=np.percentile(run.latencies_ms, 99, method="inverted_cdf"),
        against_bm25=_compare_runs(run, bm25_run) if bm25_run and bm25_run is not run else None,
    )


def _compare_runs(run: Run, bm25_run: Run) -> BaselineComparison:
    comparisons = [
        QueryComparison(id=query.id, query=query.text, ndcg_at_10=ndcg, bm25=bm25_ndcg)
        for query, ndcg, bm25_ndcg in zip(run.queries, run.compute_metric(), bm25_run.compute_metric(), strict=True)
    ]
    differences = [comparison.difference for comparison in comparisons]
    comparisons.sort(key=lambda comparison: -abs(comparison.difference))
    gains = [comparison for comparison in comparisons if comparison.difference > 0]
    losses = [comparison for comparison in comparisons if comparison.difference < 0]
    return BaselineComparison(
        difference=fmean(differences),
        p_value=compute_p_value(differences),
        better=len(gains),
        worse=len(losses),
        gains=gains[:_MAX_LISTED_QUERIES],
        losses=losses[:_MAX_LISTED_QUERIES],
    )


def format_report(report: EvaluationReport) -> str:
    """Format a row per mode, then the largest gains and losses of hybrid mode, or else of the last compared mode."""
    lines = [
        f"{report.queries:,} {report.split} queries on {report.documents:,} documents, with {report.model}",
        "mode         nDCG@10  nDCG quartiles  Recall@10  MRR@10  median ms  p99 ms  vs BM25       p  better  worse",
        *(_format_row(mode, summary) for mode, summary in report.modes.items()),
    ]
    comparisons = {mode: summary.against_bm25 for mode, summary in report.modes.items() if summary.against_bm25}
    if comparisons:
        mode = HYBRID_MODE if HYBRID_MODE in comparisons else list(comparisons)[-1]
        lines += _format_largest_differences(mode, comparisons[mode])
    if report.notice:
        lines.append(report.notice)
    return "\n".join(lines)


def _format_row(mode: str, summary: RunSummary) -> str:
    quartiles = " ".join(f"{quartile:.2f}" for quartile in summary.ndcg_quartiles)
    row = (
        f"{mode:11}  {summary.ndcg_at_10:7.4f}  {quartiles}  {summary.recall_at_10:9.4f}  {summary.mrr_at_10:6.4f}"
        f"  {summary.median_ms:9.2f}  {summary.p99_ms:6.2f}"
    )
    if comparison := summary.against_bm25:
        row += f"  {comparison.difference:+7.4f}  {comparison.p_value:6.4f}"
        row += f"  {comparison.better:6,}  {comparison.worse:5,}"
    return row


def _format_largest_differences(mode: str, comparison: BaselineComparison) -> Iterator[str]:
    for label, queries in (("gains", comparison.gains), ("losses", comparison.losses)):
        if queries:
            yield f"\nLargest {label} in nDCG@10 (bm25 → {mode}):"
        for query in queries:
            query_text = truncate_text(query.query, _MAX_QUERY_BYTES)
            yield f"  {query.bm25:.2f} → {query.ndcg_at_10:.2f}  {query.id}: {query_text}"
