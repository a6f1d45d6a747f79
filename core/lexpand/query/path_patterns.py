"""The `path` filter, parsed once into a prefix, an extension or a glob. Backends translate each kind."""

__lazy_modules__ = ["wcmatch", "wcmatch._wcparse", "wcmatch.glob"]

import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path, PureWindowsPath

import wcmatch.glob
from wcmatch._wcparse import PatternLimitException

from lexpand import limits
from lexpand.errors import InvalidArgumentError
from lexpand.utils.validation import validate_count, validate_unicode

_IS_WINDOWS = os.name == "nt"
_GLOB_CHARACTERS = frozenset("*?[{")
# *.ext, **/*.ext or directory/**/*.ext. Qdrant stores only the first 20 characters of an extension.
_EXTENSION_GLOB = re.compile(r"(?:(?P<prefix>[^*?\[{\\]*/)?\*\*/)?\*\.(?P<extension>\w{1,19})")


@dataclass(frozen=True)
class _BasePattern:
    text: str

    @property
    def is_absolute(self) -> bool:
        """Whether the pattern applies to each document's file path as well as to its id."""
        return Path(self.text).is_absolute() or PureWindowsPath(self.text).is_absolute()


@dataclass(frozen=True)
class PrefixPattern(_BasePattern):
    """Matches the ids that start with `text`."""


@dataclass(frozen=True)
class ExtensionPattern(_BasePattern):
    """Matches the ids that start with `prefix`, which can be empty, and end with a dot and `extension`."""

    prefix: str
    extension: str


@dataclass(frozen=True)
class GlobPattern(_BasePattern):
    """Needs `compile_path_matcher(text)` for each id. Every match starts with one of `prefixes`, which can be ""."""

    prefixes: tuple[str, ...]


type PathPattern = PrefixPattern | ExtensionPattern | GlobPattern


def parse_path_pattern(path: str | None) -> PathPattern | None:
    """Parse the `path` argument. Return None if it matches every document."""
    text = "" if path in (None, ".") else str(path).removeprefix("./")
    return _classify_pattern(text) if text else None


@lru_cache(maxsize=32)
def _classify_pattern(text: str) -> PathPattern:
    validate_count("path", len(text), "characters", limits.MAX_ID_CHARS)
    validate_count("path", text.count("*"), "asterisks", limits.MAX_GLOB_ASTERISKS)
    validate_unicode("path", text)
    compile_path_matcher(text)  # Rejects an invalid glob.
    if _is_windows_path(text):
        return GlobPattern(text, _list_windows_prefixes(text))
    if not has_wildcards(text):
        return PrefixPattern(text)
    if match := _EXTENSION_GLOB.fullmatch(text):
        return ExtensionPattern(text, match["prefix"] or "", match["extension"])
    return GlobPattern(text, (_get_literal_prefix(text),))


def has_wildcards(pattern: str) -> bool:
    return not _GLOB_CHARACTERS.isdisjoint(pattern)


@lru_cache(maxsize=32)
def compile_path_matcher(pattern: str) -> Callable[[str], bool]:
    """Return a predicate for the ids that start with `pattern` or match it as a glob.

    A glob without a slash matches at any depth.
    """
    if not _is_windows_path(pattern):
        return _compile_glob(pattern)
    matches = _compile_glob(_normalize_windows_path(pattern))
    return lambda document_id: matches(_normalize_windows_path(document_id))


def _compile_glob(pattern: str) -> Callable[[str], bool]:
    if not has_wildcards(pattern):
        return lambda document_id: document_id.startswith(pattern)
    glob = wcmatch.glob
    try:
        matcher = glob.compile(
            pattern, flags=glob.GLOBSTAR | glob.MATCHBASE | glob.BRACE | glob.DOTGLOB | glob.FORCEUNIX
        )
    except PatternLimitException as error:
        raise InvalidArgumentError(f"the braces in path {pattern!r} expand to too many patterns. Use *.") from error
    # wcmatch does not descend into a directory named "..", so the file name is also matched separately.
    is_name_pattern = "/" not in pattern.removeprefix("**/")

    def matches_id(document_id: str) -> bool:
        if document_id.startswith(pattern) or matcher.match(document_id):
            return True
        return is_name_pattern and matcher.match(document_id.rpartition("/")[2])

    return matches_id


def _get_literal_prefix(glob: str) -> str:
    return re.split(r"[*?\[{\\]", glob)[0] if "/" in glob else ""


def _list_windows_prefixes(pattern: str) -> tuple[str, ...]:
    """Return each first character that a match can have. A relative id can also start with "./"."""
    initial = _get_literal_prefix(_normalize_windows_path(pattern))[:1]
    initials = {"/", "\\"} if initial == "/" else {initial, initial.upper()}
    if not PureWindowsPath(pattern).is_absolute():
        initials.add(".")
    return tuple(sorted(initials))


def _is_windows_path(path: str) -> bool:
    """Return whether `path` is compared as on Windows: case-insensitively, and with either slash as the separator.

    A drive letter or a UNC prefix counts on every platform, because a remote index can hold files from Windows.
    """
    if PureWindowsPath(path).is_absolute():
        return _IS_WINDOWS or not path.startswith("/")
    return _IS_WINDOWS and "\\" in path


def _normalize_windows_path(path: str) -> str:
    return path.replace("\\", "/").removeprefix("./").lower()
