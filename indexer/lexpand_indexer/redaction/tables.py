"""The cells under a column header such as `password`, in Markdown tables and in the rows that extractors produce."""

import re
from collections.abc import Iterator

from lexpand_indexer.redaction.keys import Key, classify_key, contains_keyword
from lexpand_indexer.redaction.source import Source, Span, Syntax
from lexpand_indexer.redaction.values import Strength, measure_strength

_MAX_HEADER_LENGTH = 40
# A spreadsheet may have a title or column groups above its column names.
_MAX_SPREADSHEET_HEADER_ROWS = 3
_SPREADSHEET_SUFFIXES = (".csv", ".tsv")
# The extractors of these formats separate cells as `format_table_row` does.
_EXTRACTED_SUFFIXES = (*_SPREADSHEET_SUFFIXES, ".html", ".htm", ".xhtml", ".docx", ".pptx")
_EXTRACTED_SEPARATOR = re.compile(r" \| ")
_MARKDOWN_SEPARATOR = re.compile(r"(?<!\\)\|")
_DELIMITER_ROW = re.compile(r"[ |:-]++")
_CELL_PADDING = " `"


def find_column_values(source: Source) -> Iterator[Span]:
    if source.syntax is Syntax.CODE or source.is_translation:
        return
    for rows in _iter_tables(source):
        # Elsewhere a vertical bar is usually a pipe, or starts a YAML block scalar.
        is_table = len(rows) > 1 and (
            source.suffix in _EXTRACTED_SUFFIXES or _DELIMITER_ROW.fullmatch(source.text, *rows[1])
        )
        if not is_table:
            continue
        header_index, keys = _find_header(source, rows)
        if not keys:
            continue
        for row in rows[header_index + 1 :]:
            for column, (start, end) in enumerate(_split_row(source.text, row)):
                if column in keys and keys[column].accepts_value(source.text[start:end], Strength.PHRASE):
                    yield start, end


def _find_header(source: Source, rows: list[Span]) -> tuple[int, dict[int, Key]]:
    """Return the index of the row that names credential columns, and the key of each such column."""
    candidate_count = _MAX_SPREADSHEET_HEADER_ROWS if source.suffix in _SPREADSHEET_SUFFIXES else 1
    for index, row in enumerate(rows[:candidate_count]):
        if not contains_keyword(source.text[slice(*row)]):
            continue
        cells = [source.text[start:end] for start, end in _split_row(source.text, row)]
        keys = {
            column: key
            for column, cell in enumerate(cells)
            if len(cell) <= _MAX_HEADER_LENGTH and (key := classify_key(cell))
        }
        # A row such as `password | hunter2` is a key and its value.
        is_entry = 0 in keys and len(cells) == 2 and (index > 0 or measure_strength(cells[1]) >= Strength.MIXED)
        if keys and not is_entry:
            return index, keys
    return 0, {}


def _iter_tables(source: Source) -> Iterator[list[Span]]:
    """Yield each run of consecutive lines that contain a vertical bar."""
    rows: list[Span] = []
    end = 0
    while (separator := source.text.find("|", end)) >= 0:
        start = source.text.rfind("\n", 0, separator) + 1
        # A row whose last cells are empty has no separator, so only a blank line ends a table.
        if rows and source.text.find("\n\n", end, start) >= 0:
            yield rows
            rows = []
        end = source.find_line_end(separator)
        rows.append((start, end))
    if rows:
        yield rows


def _split_row(text: str, row: Span) -> Iterator[Span]:
    start, end = row
    separator = _MARKDOWN_SEPARATOR if text.startswith("|", start) else _EXTRACTED_SEPARATOR
    separator_spans = [match.span() for match in separator.finditer(text, start, end)]
    for cell_end, next_start in [*separator_spans, (end, end)]:
        cell = text[start:cell_end]
        content_start = cell_end - len(cell.lstrip(_CELL_PADDING))
        yield content_start, content_start + len(cell.strip(_CELL_PADDING))
        start = next_start
