"""Markdown: the source text, with its headings and its front matter title."""

import re

from markdown_it import MarkdownIt

from lexpand import limits
from lexpand_indexer.extractors.content import Content, Heading, compute_line_offsets
from lexpand_indexer.extractors.decoding import clean_text, decode_text

_BLOCK_PARSER = MarkdownIt().disable("inline")
_INLINE_PARSER = MarkdownIt()
_FRONT_MATTER = re.compile(
    r"""(---|\+\+\+) *\n(?=(?:\n|#[^\n]*\n)*+["']?[\w-]+["']? *[:=]).*?\n\1 *(?:\n|\Z)""", re.DOTALL
)
_TITLE_FIELD = re.compile(r"""^title *[:=] *["']?([^\s>|"'].*?)["']?$""", re.MULTILINE)


def extract_markdown(data: bytes, _suffix: str) -> Content:
    """The title comes from the front matter, or else from a level 1 heading at the start of the body."""
    text = clean_text(decode_text(data))
    front_matter = match[0] if (match := _FRONT_MATTER.match(text)) else ""
    body_start = len(front_matter)
    headings = find_headings(text[body_start:], body_start)
    title = ""
    if headings and headings[0].level == 1 and not text[body_start : headings[0].start].strip():
        title = headings[0].name
        headings[0] = headings[0]._replace(start=0)
    if title_field := _TITLE_FIELD.search(front_matter):
        title = title_field[1]
        headings.insert(0, Heading(0, 0, title))
    return Content(text, headings, title)


def find_headings(text: str, base_offset: int) -> list[Heading]:
    """Return the headings outside code blocks and quotations, with `base_offset` added to their offsets."""
    if len(text) > limits.MAX_OUTLINE_CHARS:
        return []
    tokens = _BLOCK_PARSER.parse(text)
    line_offsets = compute_line_offsets(text)
    headings = []
    for index, token in enumerate(tokens):
        if token.type == "heading_open" and token.level == 0 and token.map:
            start = base_offset + line_offsets[token.map[0]]
            level = int(token.tag.removeprefix("h"))
            headings.append(Heading(start, level, _strip_inline_markup(tokens[index + 1].content)))
    return headings


def _strip_inline_markup(source: str) -> str:
    (inline,) = _INLINE_PARSER.parseInline(source)
    fragments = (
        " " if token.type == "softbreak" else token.content
        for token in inline.children or ()
        if token.type in ("text", "code_inline", "softbreak")
    )
    return "".join(fragments).strip()
