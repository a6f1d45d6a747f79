"""reStructuredText: the source text, with its section titles."""

import re
from collections.abc import Iterator

from docutils import frontend, nodes, utils
from docutils.parsers.rst import Parser

from lexpand import limits
from lexpand_indexer.extractors.content import Content, Heading, compute_line_offsets
from lexpand_indexer.extractors.decoding import clean_text, decode_text

_SETTINGS = frontend.get_default_settings(Parser)
# Directives must not read other files or fetch URLs.
_SETTINGS.file_insertion_enabled = _SETTINGS.raw_enabled = False
# No error is reported or fatal, because Sphinx's directives are unknown to docutils.
_SETTINGS.report_level = _SETTINGS.halt_level = utils.Reporter.SEVERE_LEVEL + 1
_SETTINGS.syntax_highlight = "none"
_SETTINGS.line_length_limit = limits.MAX_OUTLINE_CHARS
# docutils splits lines at these characters too, which would shift its line numbers.
_UNICODE_LINE_SEPARATOR = re.compile("[\x1c-\x1e\x85\u2028\u2029]")
_REFERENCE_LABEL = re.compile(r"\.\. _.*:\s*")
_ROLE_PREFIX = re.compile(r":[\w:]+:`")


def extract_rst(data: bytes, _suffix: str) -> Content:
    text = clean_text(decode_text(data))
    if len(text) > limits.MAX_OUTLINE_CHARS:
        return Content(text)
    document = utils.new_document("", _SETTINGS)
    Parser().parse(_UNICODE_LINE_SEPARATOR.sub(" ", text), document)
    headings = list(_iter_headings(document, 1, text.split("\n"), compute_line_offsets(text)))
    return Content(text, headings, headings[0].name if headings else "")


def _iter_headings(parent: nodes.Element, level: int, lines: list[str], line_offsets: list[int]) -> Iterator[Heading]:
    for section in parent.children:
        if isinstance(section, nodes.section) and section.line:
            title_index = section.line - 2  # `line` is the number of the underline, counted from 1.
            name = _ROLE_PREFIX.sub("", lines[title_index]).replace("`", "").strip()
            yield Heading(line_offsets[_find_first_line_index(lines, title_index)], level, name)
            yield from _iter_headings(section, level + 1, lines, line_offsets)


def _find_first_line_index(lines: list[str], title_index: int) -> int:
    """A section starts at its reference label or its overline, if it has one."""
    has_overline = title_index > 0 and lines[title_index - 1].rstrip() == lines[title_index + 1].rstrip()
    first_index = title_index - 1 if has_overline else title_index
    has_label = first_index >= 2 and _REFERENCE_LABEL.fullmatch(lines[first_index - 2])
    return first_index - 2 if has_label else first_index
