"""Terminal output: escaping of control characters, and highlighted results."""

import re
import sys
lazy import logging

lazy from rich.console import Console
lazy from rich.text import Text

lazy from lexpand.highlight.hits import find_snippet_highlights
lazy from lexpand.schema import Explanation, SearchResult, TermExplanation
lazy from lexpand_server.render.text import (
    format_explanation,
    format_hit_expansions,
    format_hit_heading,
    format_search_result,
)

# Control characters other than tab and line feed, and lone surrogates.
_UNSAFE_CHARACTER = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_CONTRIBUTION_BAR_WIDTH = 20


def escape_control_characters(text: str) -> str:
    r"""Replace control characters by `\uXXXX`, so that a document cannot inject escape sequences. JSON stays valid."""
    return _UNSAFE_CHARACTER.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def print_output(text: str) -> None:
    print(escape_control_characters(text))


def print_error(message: str) -> None:
    print(f"lexpand: {escape_control_characters(message)}", file=sys.stderr)


def install_log_escaping() -> None:
    """Escape log messages, which can contain file names. No handler is configured, so they go to `lastResort`."""

    class EscapingFormatter(logging.Formatter):
        def format(self, record: logging.LogRecord) -> str:
            return escape_control_characters(super().format(record))

    if logging.lastResort:
        logging.lastResort.setFormatter(EscapingFormatter())


def print_search_result(query: str, result: SearchResult, language: str) -> None:
    """Print hits. On a terminal, literal matches are bold yellow, and the sources of expansions underlined cyan."""
    if not sys.stdout.isatty() or not result.hits:
        print_output(format_search_result(result))
        return
    console = Console()
    for rank, hit in enumerate(result.hits, 1):
        # Escaping shifts the offsets, so it comes before highlighting.
        escaped_hit = hit.model_copy(update={"snippet": escape_control_characters(hit.snippet)})
        snippet = Text(escaped_hit.snippet)
        for highlight in find_snippet_highlights(query, escaped_hit, language):
            snippet.stylize("bold yellow" if highlight.is_literal else "underline cyan", highlight.start, highlight.end)
        console.print(Text(escape_control_characters(format_hit_heading(rank, hit)), "bold"), snippet, sep="\n")
        if hit.expansions:
            console.print(Text(escape_control_characters(format_hit_expansions(hit)), "cyan"))
        console.print()
    if result.notice:
        print_output(result.notice)


def format_explanation_with_bars(explanation: Explanation) -> str:
    """Format an explanation with a bar for each contribution: solid for a literal term, shaded for an expansion."""
    contributions = [term.contribution for retriever in explanation.retrievers.values() for term in retriever.terms]
    max_contribution = max(contributions, default=0)

    def format_bar(term: TermExplanation) -> str:
        bar = ""
        if term.contribution > 0:
            length = max(round(_CONTRIBUTION_BAR_WIDTH * term.contribution / max_contribution), 1)
            bar = ("█" if term.kind == "literal" else "▒") * length
        return bar.ljust(_CONTRIBUTION_BAR_WIDTH + 1)

    return format_explanation(explanation, format_bar)
