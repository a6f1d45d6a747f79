"""Decoding bytes, and normalizing the text."""

import codecs
import re

import webencodings

from lexpand_indexer.extractors.errors import RejectedFileError

INVALID_ENCODING_REASON = "is not UTF-8, and its encoding cannot be detected reliably; save it as UTF-8"
UTF_16_BYTE_ORDER_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
# As in git, a file is binary if this many leading bytes contain a NUL.
BINARY_PROBE_BYTES = 8000

_BINARY_REASON = "is binary, since it contains NUL bytes; if it is text, save it as UTF-8"
# In a saved log, the end of an ANSI color code would be tokenized as part of the next word.
_ANSI_COLOR_CODE = re.compile(r"\x1b\[[0-9;]*m")
# An embedded image would produce many passages without words.
_BASE64_PAYLOAD = re.compile(r";base64,[A-Za-z0-9+/=]{100,}")


def decode_text(data: bytes, encoding: str = "utf-8") -> str:
    """Decode `data` and normalize its newlines. A byte order mark overrides `encoding`."""
    try:
        text: str = webencodings.decode(data, encoding, errors="strict")[0]
    except UnicodeDecodeError as error:
        raise RejectedFileError(INVALID_ENCODING_REASON) from error
    if "\0" in text:
        raise RejectedFileError(_BINARY_REASON)
    return normalize_newlines(text)


def validate_not_binary(head: bytes) -> None:
    """Reject a file whose leading bytes `head` contain a NUL, unless it is UTF-16."""
    if b"\0" in head and not head.startswith(UTF_16_BYTE_ORDER_MARKS):
        raise RejectedFileError(_BINARY_REASON)


def normalize_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def clean_text(text: str) -> str:
    """Remove ANSI color codes and the base64 payloads of data URLs. Line numbers are preserved."""
    return _BASE64_PAYLOAD.sub(";base64,", _ANSI_COLOR_CODE.sub("", text))


def replace_lone_surrogates(text: str) -> str:
    """Replace each lone surrogate, which a JSON escape can produce, with a question mark."""
    return text.encode(errors="replace").decode()
