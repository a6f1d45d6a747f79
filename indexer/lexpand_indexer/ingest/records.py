"""Reading documents from the records of a JSON, JSON Lines, CSV or TSV file."""

import io
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, BinaryIO, TextIO

import numpy as np
from pydantic import ValidationError

from lexpand.errors import InvalidArgumentError
from lexpand.schema import Document
from lexpand.utils.validation import describe_validation_error
from lexpand_indexer.extractors import table
from lexpand_indexer.extractors.decoding import (
    BINARY_PROBE_BYTES,
    INVALID_ENCODING_REASON,
    UTF_16_BYTE_ORDER_MARKS,
    clean_text,
    replace_lone_surrogates,
    validate_not_binary,
)
from lexpand_indexer.extractors.errors import RejectedFileError
from lexpand_indexer.ingest.json_stream import iter_json_objects

# The `Document` field for each lowercase key of a record. Every other key becomes metadata.
_FIELDS_BY_KEY = frozendict(id="id", _id="id", text="text", title="title", metadata="metadata")
_TABLE_SUFFIXES = (".csv", ".tsv")


class RecordFile:
    """The documents of a file. The constructor validates them all, and each iteration streams them again."""

    def __init__(self, file: Path, stream: TextIO) -> None:
        self._file = file
        self._stream = stream
        # A hash takes 8 bytes, whatever the length of the id.
        id_hashes = np.fromiter((hash(document.id) for document in self), np.int64)
        self._record_count = len(id_hashes)
        if not self._record_count:
            raise InvalidArgumentError(f"{file} contains no records")
        id_hashes.sort()
        for repeated_hash in id_hashes[1:][id_hashes[1:] == id_hashes[:-1]]:
            self._validate_unique_ids(int(repeated_hash))

    def __len__(self) -> int:
        return self._record_count

    def __iter__(self) -> Iterator[Document]:
        return (document for _, document in self._iter_documents_with_line_numbers())

    def _validate_unique_ids(self, id_hash: int) -> None:
        """Read the file again to compare the ids that have `id_hash`, since different ids may collide."""
        locations_by_id: dict[str, str] = {}
        for record_number, (line_number, document) in enumerate(self._iter_documents_with_line_numbers(), 1):
            if hash(document.id) != id_hash:
                continue
            location = f"line {line_number} (record {record_number})"
            if document.id in locations_by_id:
                raise InvalidArgumentError(
                    f"{self._file} has the id {document.id!r} on {locations_by_id[document.id]} and on {location}; "
                    "give each record a unique id"
                )
            locations_by_id[document.id] = location

    def _iter_documents_with_line_numbers(self) -> Iterator[tuple[int, Document]]:
        iter_records = _iter_table_records if self._file.suffix.lower() in _TABLE_SUFFIXES else iter_json_objects
        with prefix_errors_with_path(self._file):
            for line_number, record in iter_records(self._stream):
                yield line_number, _build_document(record, line_number)


@contextmanager
def open_records(file: Path) -> Iterator[RecordFile]:
    """Open a file of records, and validate all of them without holding them in memory.

    Args:
        file: A file or a pipe. It is read as a table if its suffix is .csv or .tsv, and otherwise as JSON.

    Raises:
        InvalidArgumentError: The file is not text, has no records, or has an invalid record or a duplicate id. The
            message gives the line numbers.
        OSError: The file cannot be read.
    """
    with open_text(file) as stream:
        yield RecordFile(file, stream)


def read_records(file: Path) -> list[Document]:
    """Read all documents of `file` into memory. See `open_records`."""
    with open_records(file) as records:
        return list(records)


@contextmanager
def open_text(file: Path) -> Iterator[TextIO]:
    """Open a UTF-8 or UTF-16 file as a seekable stream. A pipe is first copied to a temporary file."""
    with ExitStack() as stack:
        stream: BinaryIO = stack.enter_context(file.open("rb"))
        if not stream.seekable():
            temporary_file = stack.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(stream, temporary_file)
            stream = temporary_file
            stream.seek(0)
        head = stream.read(BINARY_PROBE_BYTES)
        with prefix_errors_with_path(file):
            validate_not_binary(head)
        stream.seek(0)
        encoding = "utf-16" if head.startswith(UTF_16_BYTE_ORDER_MARKS) else "utf-8-sig"
        yield stack.enter_context(io.TextIOWrapper(stream, encoding))


@contextmanager
def prefix_errors_with_path(file: Path) -> Iterator[None]:
    """Report an `InvalidArgumentError` or a decoding error in the block as a problem of `file`."""
    try:
        yield
    except UnicodeDecodeError as error:
        raise InvalidArgumentError(f"{file} {INVALID_ENCODING_REASON}") from error
    except InvalidArgumentError as error:
        raise InvalidArgumentError(f"{file} {error}") from error


def _iter_table_records(stream: TextIO) -> Iterator[tuple[int, dict[str, Any]]]:
    """Yield the first line number and the cells of each row, by column name. Only `text` may be empty."""
    header = table.find_header(stream, _has_required_columns)
    if header is None:
        raise RejectedFileError("has no header line with the columns id and text; add one")
    columns = header.cells
    if duplicate_columns := [column for column, count in Counter(columns).items() if column and count > 1]:
        raise RejectedFileError(f"has two columns named {duplicate_columns[0]!r}; rename one")
    rows = table.iter_rows(stream, header.delimiter, skipped_line_count=header.last_line, strict=True)
    for line_number, _, cells in rows:
        if any(cells[len(columns) :]):
            raise RejectedFileError(
                f"line {line_number} has more cells than the header; quote text that contains {header.delimiter!r}"
            )
        if any(cells) and cells != columns:  # Concatenated files repeat the header.
            pairs = zip(columns, cells, strict=False)
            yield line_number, {column: cell for column, cell in pairs if column and (cell or column.lower() == "text")}


def _has_required_columns(cells: list[str]) -> bool:
    return {"id", "text"} <= {_FIELDS_BY_KEY.get(cell.lower()) for cell in cells}


def _build_document(record: dict[str, Any], line_number: int) -> Document:
    fields: dict[str, Any] = {}
    extra_metadata: dict[str, Any] = {}
    for key, value in record.items():
        field = _FIELDS_BY_KEY.get(key.lower())
        # Of several keys for one field, such as `_id` and `id`, the exact name wins, or else the first.
        if field and (key == field or field not in record) and field not in fields:
            fields[field] = value
        else:
            extra_metadata[key] = value
    if isinstance(fields.get("text"), str):
        fields["text"] = clean_text(replace_lone_surrogates(fields["text"]))
    try:
        document = Document.model_validate(fields)
        if extra_metadata:
            document = Document.model_validate(fields | {"metadata": extra_metadata | document.metadata})
    except ValidationError as error:
        raise RejectedFileError(f"line {line_number}: {describe_validation_error(error)}") from error
    return document
