"""HTML: the text that a browser renders, located by the line numbers of the source."""

import re
from html.parser import HTMLParser
from typing import override

import webencodings

from lexpand_indexer.extractors.content import Content, ContentBuilder, Heading
from lexpand_indexer.extractors.decoding import decode_text

# As in the HTML standard, the declaration must be near the start, and a declaration of UTF-16 in ASCII means UTF-8.
_CHARSET_PROBE_BYTES = 1024
_CHARSET_DECLARATION = re.compile(
    rb"""<(?:meta[^>]+charset|\?xml[^>]+encoding)\s*=\s*["']?(?!utf-?16)([\w-]+)""", re.IGNORECASE
)
_HIDDEN_TAGS = frozenset({"script", "style", "template"})
_HEADING_LEVELS = frozendict(title=0, h1=1, h2=2, h3=3, h4=4, h5=5, h6=6)
_CELL_TAGS = ("td", "th")
_INLINE_BLOCK_TAGS = "button label img input svg text"
_LINE_TAGS = "div li dt dd tr br caption figcaption summary details address option legend center fieldset"
_PARAGRAPH_TAGS = "p pre blockquote table ul ol dl section article main header footer nav aside form figure hr"
_CELL_SEPARATOR = " | "
_PARAGRAPH_SEPARATOR = "\n\n"
# The separator that the start and the end of each element put into the text.
_SEPARATORS_BY_TAG = frozendict(
    dict.fromkeys([*_CELL_TAGS, *_INLINE_BLOCK_TAGS.split()], " ")
    | dict.fromkeys(_LINE_TAGS.split(), "\n")
    | dict.fromkeys([*_PARAGRAPH_TAGS.split(), *_HEADING_LEVELS], _PARAGRAPH_SEPARATOR)
)
# Of several separators between two words, only the one with the highest precedence is written.
_SEPARATOR_PRECEDENCE = frozendict({"": 0, " ": 1, _CELL_SEPARATOR: 2, "\n": 3, _PARAGRAPH_SEPARATOR: 4})
# A text node in a heading that consists of these characters is a permalink.
_PERMALINK_CHARACTERS = "¶#"


def extract_html(data: bytes, _suffix: str) -> Content:
    builder = ContentBuilder("line")
    parser = _TextParser(builder)
    parser.feed(decode_text(data, _detect_encoding(data)))
    parser.close()
    title = next((heading.name for heading in builder.headings if heading.level <= 1), "")
    return builder.build_content(title)


def _detect_encoding(data: bytes) -> str:
    declaration = _CHARSET_DECLARATION.search(data, 0, _CHARSET_PROBE_BYTES)
    encoding = webencodings.lookup(declaration[1].decode()) if declaration else None
    return str(encoding.name) if encoding else "utf-8"


class _TextParser(HTMLParser):
    """Appends the rendered text and the headings of a page to a `ContentBuilder`."""

    def __init__(self, builder: ContentBuilder) -> None:
        super().__init__()
        self._builder = builder
        self._pending_separator = ""
        self._hidden_depth = 0
        self._svg_depth = 0
        self._is_preformatted = False
        self._last_closed_tag = ""  # Empty if text has followed it.
        self._heading_level: int | None = None  # None outside a heading.
        self._heading_start = 0
        self._heading_fragments: list[str] = []

    @override
    def handle_starttag(self, tag: str, attrs: object) -> None:
        if self._is_hidden(tag):
            self._hidden_depth += 1
        if self._hidden_depth:
            return
        if tag == "pre":
            self._is_preformatted = True
        elif tag == "svg":
            self._svg_depth += 1
        elif tag == "a" and self._last_closed_tag == "a":  # Adjacent links, as in a menu, are separate words.
            self._add_separator(" ")
        separator = _CELL_SEPARATOR if tag in _CELL_TAGS else _SEPARATORS_BY_TAG.get(tag, "")
        self._add_separator(separator)
        # A paragraph ends an unclosed heading, unless the heading has no text yet, as in <h2><p>.
        if separator == _PARAGRAPH_SEPARATOR and (self._heading_fragments or tag in _HEADING_LEVELS):
            self._end_heading()
            self._heading_level = _HEADING_LEVELS.get(tag)

    @override
    def handle_endtag(self, tag: str) -> None:
        if self._hidden_depth:
            if self._is_hidden(tag):
                self._hidden_depth -= 1
            return
        if tag == "pre":
            self._is_preformatted = False
        elif tag == "svg" and self._svg_depth:
            self._svg_depth -= 1
        elif tag in _HEADING_LEVELS:
            self._end_heading()
        self._last_closed_tag = tag
        self._add_separator(_SEPARATORS_BY_TAG.get(tag, ""))

    @override
    def handle_data(self, data: str) -> None:
        if self._hidden_depth:
            return
        first_line_number, _ = self.getpos()
        for line_number, line in enumerate(data.split("\n"), first_line_number):
            if line_number > first_line_number:
                self._add_separator("\n" if self._is_preformatted else " ")
            if self._is_preformatted:
                self._append_text(line, line_number)
                continue
            if line[:1].isspace():
                self._add_separator(" ")
            self._append_text(" ".join(line.split()), line_number)
            if line[-1:].isspace():
                self._add_separator(" ")

    @override
    def close(self) -> None:
        super().close()
        self._end_heading()

    def _is_hidden(self, tag: str) -> bool:
        return tag in _HIDDEN_TAGS or (tag == "title" and self._svg_depth > 0)  # In SVG, a title is a tooltip.

    def _add_separator(self, separator: str) -> None:
        if _SEPARATOR_PRECEDENCE[separator] > _SEPARATOR_PRECEDENCE[self._pending_separator]:
            self._pending_separator = separator

    def _append_text(self, text: str, line_number: int) -> None:
        if not text:
            return
        separator = self._pending_separator if self._builder.length else ""
        self._builder.append_text(separator, line_number)
        if self._heading_level is not None:
            if not self._heading_fragments:
                self._heading_start = self._builder.length
            self._heading_fragments += separator, text
        self._builder.append_text(text, line_number)
        self._pending_separator = self._last_closed_tag = ""

    def _end_heading(self) -> None:
        if self._heading_fragments and self._heading_level is not None:
            name = "".join(fragment for fragment in self._heading_fragments if fragment not in _PERMALINK_CHARACTERS)
            self._builder.headings.append(Heading(self._heading_start, self._heading_level, " ".join(name.split())))
        self._heading_level = None
        self._heading_fragments = []
