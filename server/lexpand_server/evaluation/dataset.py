"""Reading a dataset's queries and relevance judgments."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, TextIO

from lexpand.errors import InvalidArgumentError
from lexpand_indexer.extractors.table import Header, find_header, iter_rows
from lexpand_indexer.ingest.records import open_text, prefix_errors_with_path, read_records
from lexpand_server.evaluation.metrics import Qrels

_QRELS_COLUMNS = ("query-id", "corpus-id", "score")


class JudgedQuery(NamedTuple):
    id: str
    text: str
    qrels: Qrels


def read_judged_queries(dataset_directory: Path, split: str) -> list[JudgedQuery]:
    """Return the queries of `queries.jsonl` that have judgments in `qrels/SPLIT.tsv`.

    Raises:
        InvalidArgumentError: `split` is unknown, or a file is malformed.
        OSError: A file is missing or unreadable.
    """
    qrels_file = dataset_directory / "qrels" / f"{split}.tsv"
    if not qrels_file.exists() and (splits := sorted(file.stem for file in qrels_file.parent.glob("*.tsv"))):
        raise InvalidArgumentError(
            f"split is {split!r}, but {qrels_file} does not exist. Choose one of: {', '.join(splits)}."
        )
    with open_text(qrels_file) as stream, prefix_errors_with_path(qrels_file):
        qrels_by_query = _parse_qrels(stream)
    query_texts = {record.id: record.text for record in read_records(dataset_directory / "queries.jsonl")}
    if missing_ids := qrels_by_query.keys() - query_texts.keys():
        raise InvalidArgumentError(
            f"{qrels_file} has judgments for query {min(missing_ids)!r}, which is not in queries.jsonl. Add it there."
        )
    if not qrels_by_query:
        raise InvalidArgumentError(f"{qrels_file} has no judgments. Add rows of query-id, corpus-id and score.")
    return [JudgedQuery(query_id, query_texts[query_id], qrels) for query_id, qrels in qrels_by_query.items()]


def _parse_qrels(stream: TextIO) -> dict[str, dict[str, int]]:
    """Find the columns by BEIR's names. A file without those must have exactly the three columns, in order."""
    header = find_header(stream, _is_qrels_header) or Header(last_line=0, delimiter="\t", cells=[])
    column_names = _normalize_column_names(header.cells)
    qrels_by_query: dict[str, dict[str, int]] = {}
    for row in iter_rows(stream, header.delimiter, skipped_line_count=header.last_line, strict=True):
        if not any(row.cells) or row.cells == header.cells:
            continue
        values = _select_qrels_cells(row.cells, column_names)
        if len(values) != len(_QRELS_COLUMNS) or not all(values):
            raise InvalidArgumentError(f"line {row.first_line} is not query-id, corpus-id and score, separated by tabs")
        query_id, document_id, score = values
        grade = _parse_grade(score)
        is_custom_header = row.first_line == 1 and score[-1].isalpha()
        if grade is not None:
            qrels_by_query.setdefault(query_id, {})[document_id] = grade
        elif not is_custom_header:
            raise InvalidArgumentError(f"line {row.first_line} has the score {score!r}; it must be an integer")
    return qrels_by_query


def _is_qrels_header(cells: Sequence[str]) -> bool:
    return set(_QRELS_COLUMNS).issubset(_normalize_column_names(cells))


def _normalize_column_names(cells: Sequence[str]) -> list[str]:
    return [name.lower().replace("_", "-") for name in cells]


def _select_qrels_cells(cells: Sequence[str], column_names: Sequence[str]) -> list[str]:
    """Return the cells of `_QRELS_COLUMNS`, or without `column_names`, all cells that are not empty."""
    if not column_names:
        return [cell for cell in cells if cell]
    cells_by_name = dict(zip(column_names, cells, strict=False))
    return [cells_by_name.get(name, "") for name in _QRELS_COLUMNS]


def _parse_grade(score: str) -> int | None:
    """Return None unless `score` is an integer. A spreadsheet may write 1 as 1.0."""
    try:
        number = float(score)
    except ValueError:
        return None
    return int(number) if number.is_integer() else None
