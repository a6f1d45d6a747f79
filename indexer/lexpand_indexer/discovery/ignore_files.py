"""Read and decode one ignore file."""

import codecs
import os
import re
from functools import lru_cache
from typing import NamedTuple

import bracex

from lexpand import limits
from lexpand.errors import LexpandError
from lexpand_indexer.discovery.exclusions import LEXPAND_IGNORE
from lexpand_indexer.discovery.ignore_patterns import Pattern, PatternList, parse_patterns
from lexpand_indexer.utils.paths import escape_path

IGNORED_BY_LEXPAND = f"is ignored by {LEXPAND_IGNORE}"
_IGNORED_BY_GIT = "is ignored by git"
_IGNORED_BY_UTF16_FILE = "is ignored by an ignore file in UTF-16, which git cannot read; save that file as UTF-8"
_UTF16_LE_LINE = re.compile(rb"(?:^|(?<=\n\0))[^\n]*\n\0", re.MULTILINE)


class IgnoreFileError(LexpandError):
    """An ignore file exists, but its patterns are unknown. The message is the skip reason of its directory."""


class IgnoreFile(NamedTuple):
    """`patterns` apply to a path without its first `prefix_length` characters. `reason` describes a match."""

    patterns: PatternList
    prefix_length: int
    reason: str


def load_ignore_file(file: str, base_directory: str, ignore_case: bool) -> IgnoreFile | None:
    """Load `file`, whose patterns are relative to `base_directory`. Return None if there is no such file.

    Raises:
        IgnoreFileError: `file` is unreadable, too large, a pipe or a device.
    """
    if not os.path.exists(file) or os.path.isdir(file) or os.path.realpath(file) == os.devnull:
        return None
    name = escape_path(file.removeprefix(os.path.join(base_directory, "")))
    if not os.path.isfile(file):
        raise IgnoreFileError(f"has a {name} that is a pipe or a device; remove it")
    try:
        if os.path.getsize(file) > limits.MAX_DOCUMENT_CHARS:
            raise IgnoreFileError(f"has a {name} of over {limits.MAX_DOCUMENT_CHARS:,} bytes; shorten it")
        with open(file, "rb") as stream:
            content = stream.read()
    except OSError as error:
        raise IgnoreFileError(f"has a {name} that cannot be read: {error.strerror}") from error
    patterns, reason = _compile_content(content, name == LEXPAND_IGNORE, ignore_case)
    return IgnoreFile(patterns, len(os.path.join(base_directory, "")), reason)


@lru_cache(maxsize=512)
def _compile_content(content: bytes, is_lexpand_file: bool, ignore_case: bool) -> tuple[PatternList, str]:
    transcoded_content = _transcode_utf16(content)
    patterns = list(parse_patterns(transcoded_content))
    if not is_lexpand_file:
        reason = _IGNORED_BY_GIT if transcoded_content == content else _IGNORED_BY_UTF16_FILE
        return PatternList(patterns, ignore_case), reason
    # A pattern in a legacy encoding matches no UTF-8 name, and unlike for a .gitignore, no tool would reveal that.
    try:
        b"\n".join(pattern.glob for pattern in patterns).decode()
    except UnicodeDecodeError as error:
        raise IgnoreFileError(f"has a {LEXPAND_IGNORE} with a pattern that is not UTF-8; save it as UTF-8") from error
    expanded_patterns = [*_expand_braces(pattern) for pattern in patterns]
    return PatternList(expanded_patterns, ignore_case), IGNORED_BY_LEXPAND


def _expand_braces(pattern: Pattern) -> list[Pattern]:
    """Return `pattern`, whose braces git takes literally, and one pattern for each alternative in `{a,b}`."""
    if b"{" not in pattern.glob:
        return [pattern]
    try:
        globs = bracex.expand(pattern.glob, keep_escapes=True)
    except bracex.ExpansionLimitException as error:
        raise IgnoreFileError(f"has a {LEXPAND_IGNORE} whose braces expand to too many patterns; use *") from error
    return [pattern, *(pattern._replace(glob=glob) for glob in globs)]


def _transcode_utf16(content: bytes) -> bytes:
    """Convert UTF-16 lines to UTF-8, and leave all other bytes unchanged.

    In Windows PowerShell, `>` writes UTF-16 with a byte order mark, and `>>` appends UTF-16 to a file in any encoding.
    """
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        appended_utf8_lines = content.rpartition(b"\0")[2] if content.endswith(b"\n") else b""
        return content.decode("utf-16", "replace").encode() + b"\n" + appended_utf8_lines
    return _UTF16_LE_LINE.sub(lambda line: line[0].decode("utf-16-le", "replace").encode(), content)
