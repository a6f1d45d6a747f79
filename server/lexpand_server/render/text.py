"""Results as self-contained plain text, for MCP clients that show only text and for the command line."""

import json
from collections.abc import Callable, Iterator

from lexpand.model_info import NO_MODEL
from lexpand.schema import (
    DeleteResult,
    Excerpt,
    Explanation,
    Hit,
    IndexResult,
    RetrieverExplanation,
    SearchResult,
    Status,
    TermExplanation,
)
from lexpand.utils.durations import format_duration

type BarFormatter = Callable[[TermExplanation], str]

_MAX_ALIGNED_TERM_CHARS = 24
_SUBWORD_INDENT = "  "
_REVISION_CHARS = 12


def format_search_result(result: SearchResult) -> str:
    if not result.hits:
        return _join_blocks("No hits.", result.notice) if result.notice else "No hits. Try other words."
    hit_blocks = [
        _join_lines(format_hit_heading(rank, hit), hit.snippet, format_hit_expansions(hit))
        for rank, hit in enumerate(result.hits, 1)
    ]
    return _join_blocks(*hit_blocks, result.notice)


def format_hit_heading(rank: int, hit: Hit) -> str:
    return f"{rank}. {_format_passage_heading(hit)}"


def format_hit_expansions(hit: Hit) -> str:
    """Return the line that lists the hit's expansions with their sources, or an empty string if it has none."""
    if not hit.expansions:
        return ""
    return "By expansion: " + ", ".join(f"{expansion.term} ← {expansion.source}" for expansion in hit.expansions)


def format_explanation(explanation: Explanation, format_bar: BarFormatter = lambda term: "") -> str:
    """Format the summary and a table per retriever. The result of `format_bar` precedes each term's contribution."""
    penalty_suffix = "".join(f" × {factor:.2f}" for factor in explanation.discounts.values())
    unused_expansions = ", ".join(
        f"{expansion.term} {expansion.weight:.2f} ← {expansion.source}" for expansion in explanation.unused_expansions
    )
    return _join_blocks(
        _join_lines(_format_passage_heading(explanation), explanation.summary),
        *(
            _format_retriever(name, retriever, penalty_suffix, format_bar)
            for name, retriever in explanation.retrievers.items()
        ),
        f"Strongest expansions that the query did not use: {unused_expansions}" if unused_expansions else None,
        explanation.notice,
    )


def format_index_result(result: IndexResult) -> str:
    return _join_lines(
        f"Documents: {result.added:,} added, {result.updated:,} updated, {result.unchanged:,} unchanged, "
        f"{result.removed:,} removed. Passages not encoded yet: {result.pending:,}.",
        *_iter_skip_lines(result),
        result.notice,
    )


def format_excerpt(excerpt: Excerpt) -> str:
    header = _join_lines(
        f"{excerpt.document} ({excerpt.location}, passages {excerpt.first}-{excerpt.last} of {excerpt.passages})",
        f"Title: {excerpt.title}" if excerpt.title else None,
        f"Metadata: {json.dumps(excerpt.metadata, ensure_ascii=False)}" if excerpt.metadata else None,
    )
    footer = f"\n\nThere is more: pass start={excerpt.next}." if excerpt.next else ""
    return f"{header}\n\n{excerpt.text}{footer}"


def format_delete_result(result: DeleteResult) -> str:
    missing_ids = ", ".join(result.not_found)
    if result.more_not_found:
        missing_ids += f" and {result.more_not_found:,} more"
    return _join_lines(
        f"Documents removed: {result.removed:,}.", f"Not in the collection: {missing_ids}" if missing_ids else None
    )


def format_status(status: Status) -> str:
    worker = status.worker
    has_unlisted_redactions = status.redacted_files > len(status.redactions)
    return _join_lines(
        f"Index: {status.index}",
        f"Collection: {status.collection} (all: {', '.join(status.collections)})",
        f"Documents: {status.documents:,}",
        f"Passages: {status.passages:,}, of which {status.pending:,} are not encoded yet",
        _format_queue(status) if status.pending else None,
        f"Language: {status.language}",
        f"Model: {_format_model(status.model, status.revision)}",
        f"Dense model: {_format_model(status.dense_model or NO_MODEL, status.dense_revision)}",
        f"Worker: {worker.state}" + (f" ({worker.device})" if worker.device else ""),
        # The error of a failed worker is in the notice.
        f"Last error: {worker.error}" if worker.error and worker.state != "failed" else None,
        *_iter_skip_lines(status),
        *(f"Credentials redacted in {path}: {count:,}" for path, count in status.redactions.items()),
        f"Files with redactions in total: {status.redacted_files:,}" if has_unlisted_redactions else None,
        status.notice,
    )


def _format_model(name: str, revision: str | None) -> str:
    return f"{name} at {revision[:_REVISION_CHARS]}" if revision else name


def _format_queue(status: Status) -> str:
    counts = ", ".join(f"{name.upper()} {count:,}" for name, count in status.pending_by_retriever.items())
    provisional = f"; {status.provisional:,} have provisional expansions" if status.provisional else ""
    time_left = f"; about {format_duration(status.seconds_left)} left" if status.seconds_left else ""
    return f"Pending: {counts}{provisional}{time_left}"


def _format_passage_heading(passage: Hit | Explanation) -> str:
    return f"{passage.id} ({passage.location}, score {passage.score:.4g}) {passage.trail or passage.title}".rstrip()


def _format_retriever(name: str, retriever: RetrieverExplanation, penalty_suffix: str, format_bar: BarFormatter) -> str:
    """Format a row per term. The terms of a word that has several are indented under that word."""
    rank = f"rank {retriever.rank}" if retriever.rank else "not ranked"
    fusion = f", weight {retriever.weight:.2f}, vote {retriever.vote:.4g}" if retriever.vote else ""
    lines = [f"{name.upper()}: {rank}, score {retriever.score:.3f}{fusion}", retriever.note]
    terms_by_word: dict[str, list[TermExplanation]] = {}
    for term in retriever.terms:
        terms_by_word.setdefault(term.word, []).append(term)
    max_term_length = max((len(term.term) for term in retriever.terms), default=0)
    column_width = min(max_term_length, _MAX_ALIGNED_TERM_CHARS) + len(_SUBWORD_INDENT)
    for word, terms in terms_by_word.items():
        indent = ""
        if len(terms) > 1:
            lines.append(f"  {word}")
            indent = _SUBWORD_INDENT
        lines.extend(
            f"  {indent + term.term:{column_width}}  {format_bar(term)}{_format_contribution(term, penalty_suffix)}"
            for term in terms
        )
    return _join_lines(*lines)


def _format_contribution(term: TermExplanation, penalty_suffix: str) -> str:
    if term.kind == "absent":
        return "absent"
    details = ("provisional " if term.provisional else "") + term.kind + _format_source(term)
    if term.closest_words:
        details += " ≈ " + ", ".join(f"{similar.word} ({similar.similarity:.2f})" for similar in term.closest_words)
    if term.burstiness:
        details += f", burstiness {term.burstiness:.2f}"
    for field_name, boost in (term.boosts or {}).items():
        details += f", +{boost:.2f} in the {field_name}"
    return f"{term.contribution:.3f} = {term.query_weight:.2f} × {term.doc_weight:.2f}{penalty_suffix}  {details}"


def _format_source(term: TermExplanation) -> str:
    if not term.source:
        return ""
    span = term.place
    return f" ← {term.source} ({span.field} {span.start}-{span.end})" if span else f" ← {term.source}"


def _iter_skip_lines(result: IndexResult | Status) -> Iterator[str]:
    for skip in result.skipped:
        yield f"Skipped {skip.path}: {skip.reason}"
    for reason, count in (result.skipped_by_reason or {}).items():
        yield f"Skipped in total, {count:,} × {reason}"


def _join_lines(*lines: str | None) -> str:
    return "\n".join(filter(None, lines))


def _join_blocks(*blocks: str | None) -> str:
    return "\n\n".join(filter(None, blocks))
