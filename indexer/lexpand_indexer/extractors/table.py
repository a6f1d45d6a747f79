"""CSV and TSV: one line of text per row, with the header row as the heading."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple, TextIO

from lexpand import limits
from lexpand_indexer.extractors.content import Content, ContentBuilder, Heading, format_table_row
from lexpand_indexer.extractors.decoding import clean_text, decode_text
from lexpand_indexer.extractors.errors import RejectedFileError

# The first is the default, for a table with one column.
_DELIMITERS = "\t,;|"
# The delimiter and the header are detected in this many leading rows. A spreadsheet often has a title above its header.
_SAMPLE_ROW_COUNT = 20
_QUOTED_CELL = re.compile(r'"(?:[^"]|"")*+"')


class Row(NamedTuple):
    """A row on the lines from `first_line` to `last_line`, counted from 1. Its cells are stripped of whitespace."""

    first_line: int
    last_line: int
    cells: list[str]


class Header(NamedTuple):
    """A header row that ends on the line `last_line`, and the delimiter that splits it into `cells`."""

    last_line: int
    delimiter: str
    cells: list[str]


class _DelimiterScore(NamedTuple):
    """The number of sample rows that a delimiter splits into `column_count` cells. Higher tuples are better."""

    row_count: int
    column_count: int


def extract_table(data: bytes, _suffix: str) -> Content:
    stream = io.StringIO(clean_text(decode_text(data)))
    delimiter = max(_DELIMITERS, key=lambda candidate: _score_delimiter(stream, candidate))
    builder = ContentBuilder("line")
    for first_line, last_line, cells in iter_rows(stream, delimiter):
        if text := format_table_row(cells):
            # The last character is attributed to `last_line`, so that a location covers a whole multiline row.
            builder.append_text(text[:-1], first_line)
            builder.append_text(text[-1] + "\n", last_line)
    builder.headings.append(Heading(0, 0, format_table_row(_detect_header_cells(stream, delimiter))))
    return builder.build_content(is_prose=False)


def iter_rows(stream: TextIO, delimiter: str, *, skipped_line_count: int = 0, strict: bool = False) -> Iterator[Row]:
    """Parse `stream` from its start.

    Args:
        stream: A seekable stream.
        delimiter: The character between cells.
        skipped_line_count: This many leading lines are read as blank lines.
        strict: Whether to reject malformed quoting.

    Raises:
        RejectedFileError: A line is malformed or too long.
    """
    if delimiter == "\t" and _has_constant_tab_count(_iter_lines(stream, skipped_line_count)):
        # Each line is a whole row, so an unbalanced quote is literal text. Most programs write TSV without quoting.
        for line_number, line in enumerate(_iter_lines(stream, skipped_line_count), 1):
            yield Row(line_number, line_number, [_unquote_cell(cell.strip()) for cell in line.split("\t")])
        return
    csv.field_size_limit(limits.MAX_DOCUMENT_CHARS)
    lines = _iter_lines(stream, skipped_line_count)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)
    first_line = 1
    try:
        for cells in reader:
            yield Row(first_line, reader.line_num, [cell.strip() for cell in cells])
            first_line = reader.line_num + 1
    except csv.Error as error:
        raise RejectedFileError(f"line {first_line}: {error}; check the quotes there") from error


def find_header(stream: TextIO, is_header: Callable[[list[str]], bool]) -> Header | None:
    """Return the first of the leading rows whose cells satisfy `is_header`, trying each delimiter in turn."""
    for delimiter in _DELIMITERS:
        for row in _iter_sample_rows(stream, delimiter):
            if is_header(row.cells):
                return Header(row.last_line, delimiter, row.cells)
    return None


def _detect_header_cells(stream: TextIO, delimiter: str) -> list[str]:
    """Return the first row with over half as many non-empty cells as the fullest row. A title has far fewer."""
    rows = list(_iter_sample_rows(stream, delimiter))
    filled_counts = [len(row.cells) - row.cells.count("") for row in rows]
    for row, filled_count in zip(rows, filled_counts, strict=True):
        if 2 * filled_count > max(filled_counts):
            return row.cells
    return []


def _score_delimiter(stream: TextIO, delimiter: str) -> _DelimiterScore:
    """Score the most frequent column count above 1. The score is zero if more rows than that stay unsplit."""
    row_counts = Counter(len(row.cells) for row in _iter_sample_rows(stream, delimiter))
    scores = (
        _DelimiterScore(row_count, column_count)
        for column_count, row_count in row_counts.items()
        if column_count > 1 and row_count >= row_counts[1]
    )
    return max(scores, default=_DelimiterScore(0, 0))


def _iter_sample_rows(stream: TextIO, delimiter: str) -> Iterator[Row]:
    return islice(iter_rows(stream, delimiter), _SAMPLE_ROW_COUNT)


def _iter_lines(stream: TextIO, skipped_line_count: int) -> Iterator[str]:
    stream.seek(0)
    line_number = 0
    while line := stream.readline(limits.MAX_RECORD_CHARS + 1):
        line_number += 1
        if len(line) > limits.MAX_RECORD_CHARS:
            raise RejectedFileError(f"line {line_number} is over {limits.MAX_RECORD_CHARS:,} characters; split it")
        yield line if line_number > skipped_line_count else "\n"


def _has_constant_tab_count(lines: Iterator[str]) -> bool:
    tab_counts = (line.count("\t") for line in lines if line != "\n")
    first_count = next(tab_counts, None)
    return all(count == first_count for count in tab_counts)


def _unquote_cell(cell: str) -> str:
    return cell[1:-1].replace('""', '"').strip() if _QUOTED_CELL.fullmatch(cell) else cell
