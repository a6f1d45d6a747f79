"""Match paths against patterns in the syntax of gitignore(5). Like git, the matcher compares bytes, not characters."""

import os
import re
import sys
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

# One member of a bracket expression: a POSIX class, or a byte with an optional end of range.
_MEMBER = rb"\[:([^\]]*):\]|(\\.|[^\\])(?:-(\\.|[^\\\]]))?"
_BRACKET_MEMBER = re.compile(_MEMBER)
# The first member may be "]". A lone "[" or "\" token is a syntax error.
_TOKEN = re.compile(rb"\[[!^]?+(?>%b)(?:(?!\])(?>%b))*+\]|\\.|\*+|." % (_MEMBER, _MEMBER))
_GLOB_SYNTAX = re.compile(rb"[*?[\\]")
_POSIX_CLASSES = frozendict(
    {
        b"alnum": rb"0-9A-Za-z",
        b"alpha": rb"A-Za-z",
        b"blank": rb" \t",
        b"cntrl": rb"\x00-\x1f\x7f",
        b"digit": rb"0-9",
        b"graph": rb"!-~",
        b"lower": rb"a-z",
        b"print": rb" -~",
        b"punct": rb"!-/:-@\[-`{-~",
        b"space": rb" \t\n\r",
        b"upper": rb"A-Z",
        b"xdigit": rb"0-9A-Fa-f",
    }
)
_NEVER_MATCH = b"(?!)"


class Pattern(NamedTuple):
    """One line of an ignore file. An anchored `glob` matches the relative path, any other the last component."""

    glob: bytes
    is_negated: bool
    is_anchored: bool
    is_directory_only: bool


class PatternList:
    """The compiled patterns of one ignore file."""

    def __init__(self, patterns: Sequence[Pattern], ignore_case: bool) -> None:
        self._ignore_case = ignore_case
        self._directory_groups = _group_patterns(patterns, ignore_case)
        file_patterns = [pattern for pattern in patterns if not pattern.is_directory_only]
        self._file_groups = _group_patterns(file_patterns, ignore_case)

    def match_path(self, relative_path: str, is_directory: bool) -> bool | None:
        """Return True if the last matching pattern excludes the path, False if it is negated, None without a match."""
        path = encode_path(relative_path, self._ignore_case)
        name = path.rpartition(b"/")[2]
        groups = self._directory_groups if is_directory else self._file_groups
        for is_negated, name_globs, path_globs in groups:
            if name_globs.match_any(name) or path_globs.match_any(path):
                return not is_negated
        return None


def encode_path(relative_path: str, ignore_case: bool) -> bytes:
    """Convert a path to the bytes that git compares: "/" as separator, and ASCII lower case if `ignore_case`."""
    if sys.platform == "darwin":  # `git init` sets core.precomposeUnicode there.
        relative_path = unicodedata.normalize("NFC", relative_path)
    encoded_path = os.fsencode(relative_path.replace(os.sep, "/"))
    return encoded_path.lower() if ignore_case else encoded_path


def parse_patterns(content: bytes) -> Iterator[Pattern]:
    """Yield the patterns of an ignore file in order, without comments and blank lines."""
    for raw_line in content.removeprefix(b"\xef\xbb\xbf").split(b"\n"):
        line = _strip_trailing_spaces(raw_line.removesuffix(b"\r").partition(b"\0")[0])
        glob = line.removeprefix(b"!").removesuffix(b"/")
        if glob and not line.startswith(b"#"):
            yield Pattern(
                glob.removeprefix(b"/"),
                is_negated=line.startswith(b"!"),
                is_anchored=b"/" in glob,
                is_directory_only=line.endswith(b"/"),
            )


def _strip_trailing_spaces(line: bytes) -> bytes:
    stripped_line = line.rstrip(b" ")
    backslash_count = len(stripped_line) - len(stripped_line.rstrip(b"\\"))
    # An odd number of backslashes escapes the first space.
    return line[: len(stripped_line) + backslash_count % 2]


class _GlobSet:
    """Globs that are tested together. Literals are in a set, because generated ignore files list thousands."""

    def __init__(self, globs: Iterable[bytes], ignore_case: bool) -> None:
        self._literals: set[bytes] = set()
        expressions = []
        for glob in globs:
            if _GLOB_SYNTAX.search(glob):
                expressions.append(_translate_glob(glob))
            else:
                self._literals.add(glob.lower() if ignore_case else glob)
        self._regex = re.compile(b"|".join(expressions), re.IGNORECASE if ignore_case else re.NOFLAG)

    def match_any(self, path: bytes) -> bool:
        return path in self._literals or self._regex.fullmatch(path) is not None


def _group_patterns(patterns: Sequence[Pattern], ignore_case: bool) -> list[tuple[bool, _GlobSet, _GlobSet]]:
    """Merge consecutive patterns of one polarity into (is_negated, name globs, path globs), last group first."""
    groups = []
    for is_negated, consecutive_patterns in groupby(reversed(patterns), lambda pattern: pattern.is_negated):
        group = list(consecutive_patterns)
        name_globs = _GlobSet((pattern.glob for pattern in group if not pattern.is_anchored), ignore_case)
        path_globs = _GlobSet((pattern.glob for pattern in group if pattern.is_anchored), ignore_case)
        groups.append((is_negated, name_globs, path_globs))
    return groups


def _translate_glob(glob: bytes) -> bytes:
    """Translate `glob` to a regular expression. As in git, a malformed glob matches nothing."""
    components: list[list[bytes]] = [[]]
    for match in _TOKEN.finditer(glob):
        token = match[0]
        if token in (b"[", b"\\"):
            return _NEVER_MATCH
        if token == b"\\/" and _is_globstar(components[-1]):
            components.append([b"*"])  # Before an escaped slash, "**" matches at least one directory.
        if token in (b"/", b"\\/"):
            components.append([])
        else:
            components[-1].append(token)
    if _is_globstar(components[-1]):
        components.append([b"*"])
    chunks = [b""]
    for component in components[:-1]:
        if _is_globstar(component):
            chunks.append(b"")
        else:
            chunks[-1] += _translate_component(component) + b"/"
    chunks[-1] += _translate_component(components[-1])
    return _join_chunks(chunks, rb"(?:[^/]+/)*")


def _is_globstar(tokens: Sequence[bytes]) -> bool:
    return len(tokens) == 1 and tokens[0].startswith(b"**")


def _translate_component(tokens: Iterable[bytes]) -> bytes:
    chunks = [b""]
    for token in tokens:
        if token.startswith(b"*"):
            chunks.append(b"")
        elif token.startswith(b"["):
            chunks[-1] += _translate_bracket(token)
        else:
            chunks[-1] += b"[^/]" if token == b"?" else re.escape(token[-1:])
    return _join_chunks(chunks, b"[^/]*")


def _join_chunks(chunks: Sequence[bytes], wildcard: bytes) -> bytes:
    """Join fixed-length `chunks` with `wildcard`.

    The leftmost match of an inner chunk is always sufficient, so it is atomic. That prevents exponential backtracking.
    """
    if len(chunks) == 1:
        return chunks[0]
    inner_chunks = b"".join(b"(?>%b?%b)" % (wildcard, chunk) for chunk in chunks[1:-1])
    return chunks[0] + inner_chunks + wildcard + chunks[-1]


def _translate_bracket(token: bytes) -> bytes:
    is_negated = token[1:2] in (b"!", b"^")
    ranges = b""
    for class_name, start, end in _BRACKET_MEMBER.findall(token[2:-1] if is_negated else token[1:-1]):
        if start:
            # A descending range such as z-a matches only its first byte.
            first_byte = start[-1]
            last_byte = max(first_byte, end[-1]) if end else first_byte
            ranges += rb"\x%02x-\x%02x" % (first_byte, last_byte)
        elif class_name in _POSIX_CLASSES:
            ranges += _POSIX_CLASSES[class_name]
        else:
            return _NEVER_MATCH
    return b"(?!/)[%b%b]" % (b"^" if is_negated else b"", ranges)
