"""Loading one file: read, extract, redact and analyze it, or return the reason for skipping it."""

import os
import stat
import time
from pathlib import Path
from typing import NamedTuple

from pydantic import ValidationError

from lexpand import limits
from lexpand.analysis.analyzer import AnalyzedDocument, Analyzer, compute_digest
from lexpand.schema import Document
from lexpand.utils.validation import describe_validation_error
from lexpand_indexer.discovery import credential_files, exclusions
from lexpand_indexer.extractors.content import Content
from lexpand_indexer.extractors.decoding import BINARY_PROBE_BYTES, validate_not_binary
from lexpand_indexer.extractors.errors import RejectedFileError
from lexpand_indexer.extractors.registry import PLAIN_TEXT, get_file_format
from lexpand_indexer.utils.paths import describe_read_error
lazy from lexpand_indexer.redaction.redactor import redact_content  # A server imports this module, but loads no file.

# Part of every stored stat signature. Increment it when files would load differently, so that all are loaded again.
LOADER_VERSION = 2

_NS_PER_SECOND = 1_000_000_000
# The resolution of modification times: the kernel's tick, or two seconds on file systems that store no fractions.
_FINE_MTIME_RESOLUTION_NS = 20_000_000
_COARSE_MTIME_RESOLUTION_NS = 2 * _NS_PER_SECOND


class LoadRequest(NamedTuple):
    """A file to load.

    Attributes:
        file: The absolute path, without symbolic links.
        relative_path: The path from the file's root, as shown to users.
        stored_digest: The digest of the file's stored document, or None if it has none.
        as_plain_text: Whether to bypass the parser of the file's format.
    """

    file: str
    relative_path: str
    document_id: str
    stored_digest: bytes | None
    language: str
    as_plain_text: bool = False


class LoadResult(NamedTuple):
    """The result of loading a file. If `document` and `skip_reason` are both None, the stored document is current.

    Attributes:
        skip_reason: Why the file is not indexed, as a predicate that follows its path.
        is_transient: Whether the cause of the skip is an I/O error, so that a retry may succeed.
        redaction_count: The number of credentials that were removed from the text.
        warning: Which part of the file the text lacks, as a predicate that follows its path.
    """

    document: AnalyzedDocument | None = None
    skip_reason: str | None = None
    is_transient: bool = False
    redaction_count: int = 0
    warning: str | None = None


def load_file(request: LoadRequest, analyzer: Analyzer) -> LoadResult:
    """Load a file in this process. `ParserPool` runs this function in subprocesses.

    Args:
        request: The file, and the id and digest of its document.
        analyzer: An analyzer for `request.language`.

    Returns:
        The analyzed document, unless it is unchanged. An unreadable or rejected file gives a `skip_reason` instead.
    """
    file = Path(request.file)
    try:
        _validate_not_excluded(file, request.relative_path)
        content = _extract_content(file, as_plain_text=request.as_plain_text)
        content, redaction_count = redact_content(content, request.relative_path)
        title = (content.title or file.stem)[: limits.MAX_TITLE_CHARS]
        document = Document(id=request.document_id, title=title, text=content.text)
    except OSError as error:
        return LoadResult(skip_reason=describe_read_error(error), is_transient=True)
    except RejectedFileError as error:
        return LoadResult(skip_reason=str(error))
    except ValidationError as error:
        return LoadResult(skip_reason=f"has a path that is not a valid id ({describe_validation_error(error)})")
    structure = content.build_structure()
    is_unchanged = request.stored_digest is not None and request.stored_digest == compute_digest(document, structure)
    analyzed_document = None if is_unchanged else analyzer.analyze_document(document, structure, request.file)
    return LoadResult(analyzed_document, redaction_count=redaction_count, warning=content.warning)


def _validate_not_excluded(file: Path, relative_path: str) -> None:
    reason = credential_files.get_credential_exclusion_reason(
        file, relative_path
    ) or exclusions.get_file_exclusion_reason(file)
    if reason:
        raise RejectedFileError(reason)


def _extract_content(file: Path, *, as_plain_text: bool) -> Content:
    file_format = PLAIN_TEXT if as_plain_text else get_file_format(file)
    content = file_format.extract_content(_read_bytes(file, is_rich=file_format.is_rich), file.suffix.lower())
    if not content.text.strip():
        raise RejectedFileError("is empty, or has no text")
    if credential_files.contains_private_key(content.text):
        raise RejectedFileError("contains a private key")
    return content


def _read_bytes(file: Path, *, is_rich: bool) -> bytes:
    file_stat = file.lstat()
    # The scan found no symbolic link in this path, but one may have been created since.
    if stat.S_ISLNK(file_stat.st_mode) or os.path.realpath(file) != str(file):
        raise RejectedFileError("is a symbolic link, and links inside a directory are not followed")
    if not stat.S_ISREG(file_stat.st_mode):
        raise RejectedFileError("is not a regular file")
    _wait_for_next_mtime_tick(file_stat.st_mtime_ns)
    max_bytes = limits.MAX_RICH_FILE_BYTES if is_rich else limits.MAX_DOCUMENT_CHARS
    with file.open("rb") as stream:
        head = stream.read(BINARY_PROBE_BYTES)
        if not is_rich:
            validate_not_binary(head)
        if file_stat.st_size > max_bytes:
            raise RejectedFileError(f"is over {max_bytes:,} bytes; split it")
        return head + stream.read(max_bytes)


def _wait_for_next_mtime_tick(mtime_ns: int) -> None:
    """Sleep until a write would change the modification time. A sync cannot detect a second write in the same tick."""
    resolution_ns = _FINE_MTIME_RESOLUTION_NS if mtime_ns % _NS_PER_SECOND else _COARSE_MTIME_RESOLUTION_NS
    age_ns = time.time_ns() - mtime_ns
    if 0 <= age_ns < resolution_ns:
        time.sleep((resolution_ns - age_ns) / _NS_PER_SECOND)
