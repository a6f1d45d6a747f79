"""The input of the detectors: a text, and what its path implies about its syntax."""

import re
from enum import Enum, auto
from functools import lru_cache
from pathlib import PurePosixPath
from typing import NamedTuple

type Span = tuple[int, int]

# Bounds the context that is read before a match, which keeps a single long line linear.
_MAX_PREFIX_LENGTH = 160
_TEMPLATE_SUFFIXES = r"(\.(example|sample|template|tmpl|tpl|dist|default|in|j2|jinja2?|ejs|erb|local))*"
_CODE_PATH = re.compile(
    r"""\.(py[iwx]?|[cm]?[jt]sx?|go|rs|java|kts?|scala|groovy|gradle|[ch](pp|xx)?|cc|hh|cuh?|cs|fs|vb|swift|mm?|rb|rake
    |php|p[lm]|lua|exs?|erl|hs|ml|clj|dart|r|jl|zig|vue|svelte|sql|tf|hcl|nix|bicep|proto|graphql|s?css|less|ps1)"""
    + rf"{_TEMPLATE_SUFFIXES}$",
    re.VERBOSE,
)
_CONFIGURATION_PATH = re.compile(
    r"""(\.(ya?ml|toml|ini|cfg|cnf|conf|config|properties|env|json[c5l]?|ndjson|xml|plist|[ct]sv|(ba|z|k)?sh|bat|cmd
    |service|mk)|(^|[/.])(dockerfile|containerfile|makefile|procfile|config|env)|(^|/)(\.[\w-]+|dockerfile\.\w+))"""
    + rf"{_TEMPLATE_SUFFIXES}$",
    re.VERBOSE,
)
_TRANSLATION_PATH = re.compile(
    r"(^|[/_.-])(i18n|l10n|langs?|languages|locales?|translations?|messages|strings)[/_.]|\.(pot?|xlf|xliff|resx|arb)$"
    r"|(^|/)[a-z]{2}([_-][a-z]{2})?\.(json|ya?ml)$(?<!db\.json)(?<!db\.yml)(?<!db\.yaml)(?<!ci\.yml)(?<!ci\.yaml)"
)


class Syntax(Enum):
    """What an unquoted value is: an identifier in `CODE`, a literal in `CONFIGURATION`, and either in `PROSE`."""

    CODE = auto()
    CONFIGURATION = auto()
    PROSE = auto()


class Source(NamedTuple):
    """`lowercase` is `text` in lowercase ASCII, with the same offsets."""

    text: str
    lowercase: str
    syntax: Syntax
    is_translation: bool
    suffix: str

    def get_line_prefix(self, offset: int) -> str:
        """Return the text between the start of the line and `offset`, or the end of that text if it is long."""
        return self.text[max(offset - _MAX_PREFIX_LENGTH, 0) : offset].rpartition("\n")[2]

    def find_line_end(self, offset: int) -> int:
        end = self.text.find("\n", offset)
        return len(self.text) if end < 0 else end


def create_source(text: str, path: str) -> Source:
    lowercase = text.replace("\xa0", " ").encode("ascii", "replace").lower().decode()
    return Source(text, lowercase, _get_syntax(path), is_translation_path(path), PurePosixPath(path).suffix.lower())


def is_translation_path(path: str) -> bool:
    """Return whether `path` is a message catalog, where the key `password` has a label as its value."""
    return bool(_TRANSLATION_PATH.search(path.lower()))


@lru_cache(maxsize=16)
def _get_syntax(path: str) -> Syntax:
    if _CODE_PATH.search(path.lower()):
        return Syntax.CODE
    return Syntax.CONFIGURATION if _CONFIGURATION_PATH.search(path.lower()) else Syntax.PROSE
