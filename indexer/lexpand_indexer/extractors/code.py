"""Source code, JSON and YAML: the source text, with a section for each definition."""

import json
import re
from collections.abc import Iterator

from lexpand import limits
from lexpand_indexer.extractors import syntax_tree
from lexpand_indexer.extractors.content import Content, Heading
from lexpand_indexer.extractors.decoding import clean_text, decode_text, replace_lone_surrogates
from lexpand_indexer.extractors.errors import RejectedFileError

# Code of at most this length after a definition, such as `else:` or an export, stays in the definition's section.
_MAX_TRAILING_CODE_CHARS = 40
# For languages without a grammar: the comments above a definition, its modifiers, a keyword and the name. The last
# alternative matches the start of an unindented paragraph.
_KEYWORD_DEFINITION = re.compile(
    r"""^(?:[ \t]*+(?:\#|//|--|;|%|@)[^\n]*+\n){0,30}+
    (?P<indent>[ \t]*+)\(?(?:(?:pub|public|private|protected|static|local|export|async|abstract|final)[ ]){0,4}
    (?:def[a-z-]{0,8}|fn|fun|func|function!?|sub|subroutine|proc|procedure|class|struct|enum|interface|module|contract
      |message|service|(?i:create(?:[ ]or[ ]replace)?[ ](?:table|view|function|procedure)(?:[ ]if[ ]not[ ]exists)?))
    [ ]+(?P<name>[^\W\d][\w.:?!-]*+)(?=[ ]*+(?:[^\w\s,.;]|$|(?:do|where|is|as|AS|extends|implements|with)\b))
    | (?<=\n\n)(?=\S)""",
    re.MULTILINE | re.VERBOSE,
)
_MINIFIABLE_SUFFIXES = frozenset({".js", ".mjs", ".cjs", ".css"})
# A file with a greater mean line length is minified, unless it fits one passage.
_MAX_MEAN_LINE_CHARS = 500
_JSON_ESCAPE = re.compile(r"(?:\\u[0-9a-fA-F]{4})+|\\[nrt\\]")
# A `str.translate` table that keeps a JSON string valid. ESC is preserved, so that `clean_text` finds color codes.
_JSON_STRING_TRANSLATION = str.maketrans(
    {chr(code): " " for code in range(0x20) if chr(code) != "\x1b"} | {'"': '\\"', "\\": "\\\\"}
)


def extract_code(data: bytes, suffix: str) -> Content:
    text = clean_text(decode_text(data))
    if suffix in _MINIFIABLE_SUFFIXES and _is_minified(text):
        raise RejectedFileError("is minified")
    return Content(text, _find_headings(text, suffix), is_prose=False)


def extract_json(data: bytes, suffix: str) -> Content:
    text = clean_text(_JSON_ESCAPE.sub(_decode_json_escape, decode_text(data)))
    return Content(text, _find_headings(text, suffix), is_prose=False)


def _is_minified(text: str) -> bool:
    line_count = text.count("\n") + 1
    return len(text) > max(_MAX_MEAN_LINE_CHARS * line_count, limits.MAX_PASSAGE_CHARS)


def _decode_json_escape(escape: re.Match[str]) -> str:
    """Decode an escape, which would be tokenized as part of the next word. A control character becomes a space."""
    text: str = json.loads(f'"{escape[0]}"')
    return replace_lone_surrogates(text).translate(_JSON_STRING_TRANSLATION)


def _find_headings(text: str, suffix: str) -> list[Heading]:
    """Return a named heading at the start of each definition, and an unnamed one where other code follows it."""
    if len(text) > limits.MAX_OUTLINE_CHARS:
        return []
    if syntax_tree.has_grammar(suffix):
        headings = syntax_tree.find_definitions(text, suffix)
    else:
        headings = list(_iter_keyword_definitions(text))
    ends = [heading.start for heading in headings[1:]]
    return [
        heading
        for heading, end in zip(headings, [*ends, len(text)], strict=False)
        if heading.name or end - heading.start > _MAX_TRAILING_CODE_CHARS
    ]


def _iter_keyword_definitions(text: str) -> Iterator[Heading]:
    """A definition ends at the next definition, or at an unindented paragraph."""
    is_definition_open = False
    for match in _KEYWORD_DEFINITION.finditer(text):
        if match["name"]:
            yield Heading(match.start(), len(match["indent"]), match["name"].rstrip(":"))
        elif is_definition_open:
            yield Heading(match.start(), 0, "")
        is_definition_open = bool(match["name"])
