"""Snippets: the part of a passage with the highest-weighted matches."""

import re
from collections.abc import Iterable

_SENTENCE_END = re.compile(r"[.!?]\s+|[。！？\n]")
_CONTROL_CHARACTER = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_WHITESPACE = re.compile(r"\s")
_PUNCTUATION = re.compile(r"[\W_]")
_MAX_WORD_LENGTH = 24
_WEIGHT_TOLERANCE = 1e-9

# A match's offset, an index that identifies its term, and the weight that the term adds once to a window with it.
type SnippetMatch = tuple[int, int, float]


def build_snippet(text: str, matches: Iterable[SnippetMatch], max_bytes: int) -> str:
    """Return about `max_bytes` of `text`, on one line, around the window of `matches` with the highest weight."""
    if text:  # JSON needs two bytes for a quote or a backslash.
        max_bytes = max_bytes * len(text) // (len(text) + text.count('"') + text.count("\\"))
    max_length = max_bytes if text.isascii() else max_bytes * len(text) // len(text.encode())
    if len(text) <= max_length:
        return truncate_text(text, max_bytes)
    first_offset, last_offset = _find_best_window(sorted(matches), max_length - 2 * _MAX_WORD_LENGTH)
    min_start = max(last_offset + _MAX_WORD_LENGTH - max_length, 0)
    start = _find_snippet_start(text, min_start, first_offset, max_length) if min_start else 0
    end = start + 2 * max_bytes  # Twice the limit, because collapsing whitespace shortens the text.
    return ("…" if start else "") + truncate_text(text[start:end], max_bytes, force_ellipsis=end < len(text))


def truncate_text(text: str, max_bytes: int, *, force_ellipsis: bool = False) -> str:
    """Return `text` on one line. If it exceeds `max_bytes`, end it at a word boundary with an ellipsis."""
    line = text.strip()
    if "  " in line or not line.isprintable():
        line = " ".join(line.split())
        if not line.isprintable():
            line = _CONTROL_CHARACTER.sub(" ", line)
    if len(line) <= max_bytes and line.isascii() and not force_ellipsis:
        return line
    prefix = line.encode()[:max_bytes].decode(errors="ignore")
    if len(prefix) == len(line) and not force_ellipsis:
        return line
    last_space = prefix.rfind(" ", -_MAX_WORD_LENGTH)
    return (prefix[:last_space] if last_space > 0 else prefix) + "…"


def _find_snippet_start(text: str, min_start: int, first_offset: int, max_length: int) -> int:
    """Return a sentence start between `min_start` and `first_offset`, or else a word start that centers the matches."""
    centered_start = max(min((min_start + first_offset) // 2, len(text) - max_length), min_start)
    earlier_start = max(centered_start - _MAX_WORD_LENGTH, min_start)
    for separator, search_start in (
        (_SENTENCE_END, min_start),
        (_WHITESPACE, centered_start),
        (_WHITESPACE, earlier_start),
        (_PUNCTUATION, earlier_start),
    ):
        if match := separator.search(text, search_start, first_offset):
            return match.end()
    return centered_start


def _find_best_window(sorted_matches: list[SnippetMatch], max_length: int) -> tuple[int, int]:
    """Slide a window over the matches. Return its first and last offset where its distinct terms weigh the most."""
    best_window, best_weight = (0, 0), 0.0
    last_offset_by_term: dict[int, int] = {}
    window_weight, left_index = 0.0, 0
    for offset, term_index, term_weight in sorted_matches:
        if term_index not in last_offset_by_term:
            window_weight += term_weight
        last_offset_by_term[term_index] = offset
        # Drop matches from the left that are out of range, or whose term occurs again in the window.
        while True:
            left_offset, left_term_index, left_weight = sorted_matches[left_index]
            if last_offset_by_term.get(left_term_index) == left_offset:
                if offset - left_offset <= max_length:
                    break
                window_weight -= left_weight
                del last_offset_by_term[left_term_index]
            left_index += 1
        if window_weight > best_weight + _WEIGHT_TOLERANCE:
            best_window, best_weight = (left_offset, offset), window_weight
    return best_window
