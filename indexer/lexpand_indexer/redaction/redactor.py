"""Running the detectors, and replacing the credentials that they find with a marker.

A detector is a function from a `Source` to spans, and a row in `_DETECTORS`. Each must take linear time.
"""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import accumulate, chain, islice

from lexpand_indexer.extractors.content import Content, Heading
from lexpand_indexer.redaction import assignments, blocks, patterns, tables
from lexpand_indexer.redaction.source import Span, create_source
from lexpand_indexer.redaction.values import Strength, measure_strength

MARKER = "[REDACTED]"
_DETECTORS = (
    assignments.find_assigned_values,
    blocks.find_kubernetes_secret_values,
    patterns.find_provider_tokens,
    patterns.find_values_by_context,
    tables.find_column_values,
)
# A shorter value also occurs by chance, so its other occurrences are kept.
_MIN_REPEATED_VALUE_LENGTH = 8
# Each value costs one pass over the text.
_MAX_REPEATED_VALUE_COUNT = 100
# A value such as `password1` is also an identifier.
_NUMBERED_IDENTIFIER = re.compile(r"[a-z_]*(?:password|secret|token|key)_?\d", re.IGNORECASE)


def redact_content(content: Content, path: str) -> tuple[Content, int]:
    """Replace the credentials in the text, the title and the heading names of a file with `MARKER`.

    Args:
        content: The extracted content.
        path: The path relative to the file's root. It determines the syntax that the detectors assume.

    Returns:
        The redacted content, with the same line count and with adjusted offsets, and the number of redactions.
    """
    spans = find_credentials(content.text, path)
    values = _select_distinctive_values(content.text, spans)
    spans = _merge_spans(chain(spans, _find_occurrences(content.text, values)))
    redacted_labels = _redact_labels([content.title, *(heading.name for heading in content.headings)], values)
    if not spans and not redacted_labels:
        return content, 0
    offsets = _OffsetMap(content.text, spans)
    redacted_content = content._replace(
        text=_replace_spans(content.text, spans),
        title=redacted_labels.get(content.title, content.title),
        headings=[
            Heading(offsets.translate_offset(start), level, redacted_labels.get(name, name))
            for start, level, name in content.headings
            if not offsets.is_redacted(start)
        ],
        unit_starts=[(offsets.translate_offset(start), number) for start, number in content.unit_starts],
    )
    return redacted_content, len(spans) if spans else len(redacted_labels)


def find_credentials(text: str, path: str) -> list[Span]:
    """Return the sorted, disjoint spans of the credentials in `text`."""
    source = create_source(text, path)
    return _merge_spans(span for detector in _DETECTORS for span in detector(source))


def _redact_labels(labels: list[str], values: list[str]) -> dict[str, str]:
    """Map each title or heading name that has a credential to its redacted form.

    A label need not be a substring of the text: it may lack its markup, or come from a PDF bookmark.
    """
    normalized_labels = [" ".join(label.split()) for label in labels]
    text = "\n\n".join(normalized_labels)
    spans = _merge_spans(chain(find_credentials(text, ""), _find_occurrences(text, values)))
    redacted_labels = _replace_spans(text, spans).split("\n")[::2]  # Redaction preserves newlines.
    return {
        label: redacted
        for label, normalized, redacted in zip(labels, normalized_labels, redacted_labels, strict=True)
        if redacted != normalized
    }


def _select_distinctive_values(text: str, spans: list[Span]) -> list[str]:
    """Return the detected values that are also redacted wherever else they occur in the file."""
    values = dict.fromkeys(text[start:end] for start, end in spans if end - start >= _MIN_REPEATED_VALUE_LENGTH)
    distinctive_values = (
        value
        for value in values
        if measure_strength(value) >= Strength.MIXED and not _NUMBERED_IDENTIFIER.fullmatch(value)
    )
    return list(islice(distinctive_values, _MAX_REPEATED_VALUE_COUNT))


def _find_occurrences(text: str, values: list[str]) -> Iterator[Span]:
    for value in values:
        end = 0
        while (start := text.find(value, end)) >= 0:
            end = start + len(value)
            yield start, end


def _merge_spans(spans: Iterable[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            previous_start, previous_end = merged[-1]
            merged[-1] = (previous_start, max(end, previous_end))
        else:
            merged.append((start, end))
    return merged


def _get_replacement(text: str, span: Span) -> str:
    """Keep the newlines of a multi-line value, so that later lines keep their numbers."""
    return MARKER + "\n" * text.count("\n", *span)


def _replace_spans(text: str, spans: list[Span]) -> str:
    fragments: list[str] = []
    position = 0
    for start, end in spans:
        fragments += text[position:start], _get_replacement(text, (start, end))
        position = end
    return "".join([*fragments, text[position:]])


class _OffsetMap:
    """Maps offsets in a text to offsets in the result of `_replace_spans`."""

    def __init__(self, text: str, spans: list[Span]) -> None:
        self._starts = [start for start, _ in spans]
        self._ends = [0, *(end for _, end in spans)]
        length_changes = (len(_get_replacement(text, (start, end))) - (end - start) for start, end in spans)
        self._shifts = list(accumulate(length_changes, initial=0))

    def is_redacted(self, offset: int) -> bool:
        """Return whether `offset` is inside a span, after its first character."""
        return offset < self._ends[bisect_right(self._starts, offset - 1)]

    def translate_offset(self, offset: int) -> int:
        """An offset inside a span maps to the end of its replacement."""
        span_count = bisect_right(self._starts, offset - 1)
        return max(offset, self._ends[span_count]) + self._shifts[span_count]
