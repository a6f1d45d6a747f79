"""Splitting a document into passages."""

import math
import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from operator import itemgetter
from typing import NamedTuple
from zlib import crc32

from lexpand.limits import MAX_PASSAGE_CHARS

_HEADING_BREAK = re.compile(r"\n(?=#{1,6} )")
_PARAGRAPH_BREAK = re.compile(r"\n[ \t\r]*\n")
_SENTENCE_BREAK = re.compile(r"[.!?](?:\r?\n| )|[。！？]")
_FALLBACK_BREAKS = [re.compile(r"\n"), re.compile(r"\s"), re.compile(r"\W")]
# Split points in order of preference. Code and tables have no sentences.
_PROSE_BREAKS = [_HEADING_BREAK, _PARAGRAPH_BREAK, _SENTENCE_BREAK, *_FALLBACK_BREAKS]
_CODE_BREAKS = [_PARAGRAPH_BREAK, *_FALLBACK_BREAKS]
# The last passages of a section are balanced in length, so that none is a small remainder.
_BALANCED_PASSAGE_COUNT = 4
_BREAK_HASH_CHARS = 32


class Section(NamedTuple):
    """A section that starts at the character offset `start`, under the headings or the symbol in `heading_path`."""

    start: int
    heading_path: str


class DocumentStructure(NamedTuple):
    """The sections and source locations of a text.

    Attributes:
        sections: In ascending order of offset. The first starts at 0.
        unit: What a location counts in the original file, such as "line" or "page".
        unit_starts: The offset and the number of each unit, in ascending order. If empty, lines are counted.
        is_prose: False for code and tables.
    """

    sections: Sequence[Section]
    unit: str = "line"
    unit_starts: Sequence[tuple[int, int]] = ()
    is_prose: bool = True


class Passage(NamedTuple):
    """A contiguous part of a document. A document's passages concatenate to its text.

    Attributes:
        number: The position in the document, from 1.
        start: The character offset in the document.
        first_unit: With `last_unit`, the range of `unit` numbers that the passage covers.
        heading_path: The enclosing headings or symbol, or the title of an inline document.
    """

    number: int
    start: int
    unit: str
    first_unit: int
    last_unit: int
    heading_path: str
    text: str

    @property
    def indexed_text(self) -> str:
        return build_indexed_text(self.heading_path, self.text)

    @property
    def text_offset(self) -> int:
        """The offset of `text` in `indexed_text`."""
        return len(self.heading_path) + 1 if self.heading_path else 0


def build_indexed_text(heading_path: str, text: str) -> str:
    """Return the text that the analyzer and the model process for a passage. Stored offsets are relative to it."""
    return f"{heading_path}\n{text}" if heading_path else text


def format_location(first: Passage, last: Passage) -> str:
    """Describe the range from `first` to `last`, as in "page 3" or "lines 10-42"."""
    if first.first_unit == last.last_unit:
        return f"{first.unit} {first.first_unit}"
    return f"{first.unit}s {first.first_unit}-{last.last_unit}"


def split_passages(text: str, structure: DocumentStructure) -> Iterator[Passage]:
    """Split `text` into passages that do not cross sections. An empty text gives one empty passage."""
    line_number = 1
    for number, (start, end, heading_path) in enumerate(_iter_passage_spans(text, structure), 1):
        passage_text = text[start:end]
        content_end = start + len(passage_text.rstrip())
        if structure.unit_starts:
            first_unit = _find_unit_number(structure, start)
            last_unit = _find_unit_number(structure, max(content_end - 1, start))
        else:
            first_unit, last_unit = line_number, line_number + text.count("\n", start, content_end)
            line_number += passage_text.count("\n")
        yield Passage(number, start, structure.unit, first_unit, last_unit, heading_path, passage_text)


def _find_unit_number(structure: DocumentStructure, offset: int) -> int:
    index = bisect_right(structure.unit_starts, offset, key=itemgetter(0)) - 1
    _, unit_number = structure.unit_starts[max(index, 0)]
    return unit_number


def _iter_passage_spans(text: str, structure: DocumentStructure) -> Iterator[tuple[int, int, str]]:
    """Yield the start, the end and the heading path of each passage."""
    break_patterns = _PROSE_BREAKS if structure.is_prose else _CODE_BREAKS
    section_ends = [*(section.start for section in structure.sections[1:]), len(text)]
    for (start, heading_path), section_end in zip(structure.sections, section_ends, strict=True):
        while section_end - start > MAX_PASSAGE_CHARS:
            end = _find_split_point(text, start, section_end - start, break_patterns)
            yield start, end, heading_path
            start = end
        yield start, section_end, heading_path


def _find_split_point(text: str, start: int, remaining_length: int, break_patterns: Sequence[re.Pattern[str]]) -> int:
    """Return the end of the passage that begins at `start`.

    Except near the end of a section, chunking is content-defined: the break whose following text has the smallest
    hash wins. After an edit the split points realign, so later passages keep their vectors.
    """
    is_balanced = remaining_length <= _BALANCED_PASSAGE_COUNT * MAX_PASSAGE_CHARS
    remaining_passage_count = math.ceil(remaining_length / MAX_PASSAGE_CHARS)
    target_length = remaining_length // remaining_passage_count if is_balanced else MAX_PASSAGE_CHARS
    min_end = start + target_length // 2
    max_end = start + min(target_length * 3 // 2, MAX_PASSAGE_CHARS)
    for pattern in break_patterns:
        if ends := [match.end() for match in pattern.finditer(text, min_end, max_end)]:
            if is_balanced:
                return min(ends, key=lambda end: abs(end - start - target_length))
            return min(reversed(ends), key=lambda end: crc32(text[end : end + _BREAK_HASH_CHARS].encode()))
    return start + target_length
