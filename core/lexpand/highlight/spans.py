"""Partitioning a text into spans, given highlights that can overlap."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from itertools import accumulate, groupby, pairwise
from typing import NamedTuple, get_args

import regex

from lexpand.schema import HighlightKind, HighlightSpan

_KINDS_BY_PRECEDENCE = get_args(HighlightKind)


class Highlight(NamedTuple):
    """A character range that relates to the query word `word`. `label` names the other end of an expansion."""

    start: int
    end: int
    kind: HighlightKind
    word: str
    label: str = ""


class _Interval(NamedTuple):
    """A range with no highlight boundary inside, and the highlights that cover it."""

    start: int
    end: int
    highlights: list[Highlight]


def build_spans(text: str, highlights: Iterable[Highlight], text_offset: int = 0) -> list[HighlightSpan]:
    """Partition `text`, which starts at `text_offset` in the coordinates of `highlights`."""
    spans = []
    for (kind, _), group in groupby(_split_into_intervals(text, highlights, text_offset), _get_merge_key):
        intervals = list(group)
        start, end = intervals[0].start, intervals[-1].end
        covering = [highlight for interval in intervals for highlight in interval.highlights]
        words = dict.fromkeys(highlight.word for highlight in covering)
        labels = dict.fromkeys(
            highlight.label for highlight in covering if highlight.label and highlight.start - text_offset >= start
        )
        spans.append(HighlightSpan(text=text[start:end], kind=kind, words=list(words), labels=list(labels)))
    return spans


def _get_merge_key(interval: _Interval) -> tuple[HighlightKind | None, set[int]]:
    """Return the kind with the highest precedence, and the labelled highlights. Neighbors with equal keys merge."""
    kind = max((highlight.kind for highlight in interval.highlights), key=_KINDS_BY_PRECEDENCE.index, default=None)
    return kind, {highlight.start for highlight in interval.highlights if highlight.label}


def _split_into_intervals(text: str, highlights: Iterable[Highlight], text_offset: int) -> list[_Interval]:
    """Split `text` at the ends of each highlight, widened to grapheme cluster boundaries."""
    grapheme_boundaries = _find_grapheme_boundaries(text)
    ranges = []
    for highlight in highlights:
        start, end = max(highlight.start - text_offset, 0), min(highlight.end - text_offset, len(text))
        if start < end:
            start = grapheme_boundaries[bisect_right(grapheme_boundaries, start) - 1]
            end = grapheme_boundaries[bisect_left(grapheme_boundaries, end)]
            ranges.append((start, end, highlight))
    boundaries = sorted({0, len(text), *(boundary for start, end, _ in ranges for boundary in (start, end))})
    intervals = [_Interval(start, end, []) for start, end in pairwise(boundaries)]
    for start, end, highlight in ranges:
        for interval in intervals[bisect_left(boundaries, start) : bisect_left(boundaries, end)]:
            interval.highlights.append(highlight)
    return intervals


def _find_grapheme_boundaries(text: str) -> Sequence[int]:
    return range(len(text) + 1) if text.isascii() else [0, *accumulate(map(len, regex.findall(r"\X", text)))]
