"""The output of every extractor: a text, its headings, and its locations in the original file."""

import re
from collections.abc import Iterable, Sequence
from itertools import accumulate, groupby
from typing import NamedTuple

from lexpand import limits
from lexpand.chunking import DocumentStructure, Section
from lexpand_indexer.extractors.errors import RejectedFileError

# The level of a section break that closes no heading, such as a page break.
BREAK_LEVEL = 1_000_000
_WORD_CHARACTER = re.compile(r"\w")
_SINGLE_LINE_OF_WORDS = re.compile(r"\W*+[^\n]*+\W*+")


class Heading(NamedTuple):
    """A section start at the character offset `start`.

    It closes every open heading whose level is `level` or greater. If `name` is empty, it opens none.
    """

    start: int
    level: int
    name: str


class Content(NamedTuple):
    """The text of a file. `unit`, `unit_starts` and `is_prose` are as in `DocumentStructure`.

    Attributes:
        headings: In ascending order of offset.
        warning: Which part of the file `text` lacks, as a predicate that follows the file's path.
    """

    text: str
    headings: Sequence[Heading] = ()
    title: str = ""
    unit: str = "line"
    unit_starts: Sequence[tuple[int, int]] = ()
    is_prose: bool = True
    warning: str | None = None

    def build_structure(self) -> DocumentStructure:
        headings = self.headings if len(self.headings) <= limits.MAX_SECTIONS else ()
        return DocumentStructure(_build_sections(self.text, headings), self.unit, self.unit_starts, self.is_prose)


class ContentBuilder:
    """Accumulates the `Content` of a format whose text differs from the file's bytes."""

    def __init__(self, unit: str) -> None:
        self.length = 0
        self.headings: list[Heading] = []
        self._unit = unit
        self._fragments: list[str] = []
        self._unit_starts: list[tuple[int, int]] = []
        self._last_unit_number: int | None = None

    def start_section(self, level: int, name: str = "") -> None:
        """Add a heading at the current end of the text."""
        self.headings.append(Heading(self.length, level, name))

    def append_text(self, text: str, unit_number: int) -> None:
        """Append text that comes from the line, page or other unit `unit_number` of the original file."""
        if unit_number != self._last_unit_number and text.strip():
            self._unit_starts.append((self.length, unit_number))
            self._last_unit_number = unit_number
        self._fragments.append(text)
        self.length += len(text)
        if self.length > limits.MAX_DOCUMENT_CHARS:
            raise RejectedFileError(f"has over {limits.MAX_DOCUMENT_CHARS:,} characters of text; split it")

    def build_content(self, title: str = "", *, is_prose: bool = True, warning: str | None = None) -> Content:
        return Content("".join(self._fragments), self.headings, title, self._unit, self._unit_starts, is_prose, warning)


def validate_page_count(page_count: int, plural_unit: str) -> None:
    if page_count > limits.MAX_PAGES:
        raise RejectedFileError(f"has over {limits.MAX_PAGES:,} {plural_unit}; split it")


def compute_line_offsets(text: str) -> list[int]:
    """Return the character offset at which each line starts."""
    return list(accumulate((len(line) + 1 for line in text.split("\n")), initial=0))


def format_table_row(cells: Iterable[str]) -> str:
    """Join `cells` into one line, without the empty cells at the end."""
    return " | ".join(" ".join(cell.split()) for cell in cells).rstrip(" |")


def _build_sections(text: str, headings: Sequence[Heading]) -> list[Section]:
    """Start a section at each heading.

    A section is merged into the next one if it has no words, or if it is only a heading above a nested heading.
    """
    sections = [Section(0, "")]
    open_headings: list[Heading] = []
    scan_start = 0  # The last section has no words before this offset.
    for heading in headings:
        is_nested = bool(heading.name and open_headings) and heading.level > open_headings[-1].level
        open_headings = [outer for outer in open_headings if outer.level < heading.level]
        if heading.name:
            open_headings.append(heading)
        heading_path = _format_heading_path(open_headings)
        preceding_text = text[scan_start : heading.start]
        if not _WORD_CHARACTER.search(preceding_text):
            sections[-1] = Section(sections[-1].start, heading_path)
            scan_start = heading.start
        elif is_nested and _SINGLE_LINE_OF_WORDS.fullmatch(preceding_text):
            sections[-1] = Section(sections[-1].start, heading_path)
        else:
            sections.append(Section(heading.start, heading_path))
            scan_start = heading.start
    if len(sections) > 1 and not text[sections[-1].start :].strip():
        sections.pop()
    return sections


def _format_heading_path(headings: Sequence[Heading]) -> str:
    # Consecutive duplicates are dropped, because a page's title is often also its first heading.
    names = [name for name, _ in groupby(" ".join(heading.name.split()) for heading in headings)]
    return " > ".join(name[: limits.MAX_HEADING_CHARS] for name in names[-limits.MAX_HEADING_DEPTH :])
