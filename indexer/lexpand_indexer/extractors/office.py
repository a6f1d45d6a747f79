"""Word documents and PowerPoint presentations.

python-docx and python-pptx open the package and locate its parts. The text comes from the XML of those parts, because
the libraries' own accessors omit content controls, tracked insertions, text boxes and equations.
"""

import io
import re
import zipfile
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

lazy import docx
lazy import pptx
lazy from docx.oxml.parser import parse_xml

from lexpand import limits
from lexpand_indexer.extractors.content import Content, ContentBuilder, format_table_row, validate_page_count
from lexpand_indexer.extractors.errors import RejectedFileError

type _Element = Any  # An lxml element. lxml has no type annotations.

_OLE_SIGNATURE = b"\xd0\xcf\x11\xe0"
_WORD_NAMESPACE = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
# Tracked deletions and moves, duplicate content for older applications, and phonetic guides.
_HIDDEN_TAGS = ("{*}del", "{*}moveFrom", "{*}Fallback", "{*}rt")
# The text that represents an element other than a text run.
_TEXT_BY_TAG = frozendict(p="\n", br="\n", cr="\n", tab=" ", ptab=" ", noBreakHyphen="-")
_TEXT_TAGS = tuple(f"{{*}}{tag}" for tag in ("t", *_TEXT_BY_TAG))
# Word stores its built-in styles under their English names in every locale.
_HEADING_STYLE_NAME = re.compile(r"title|heading ([1-9])", re.IGNORECASE)
_BODY_TEXT_OUTLINE_LEVEL = "9"
_TITLE_LEVEL = 0


class _Block(NamedTuple):
    """A paragraph or a table row. `text` includes the trailing newlines."""

    element: _Element
    text: str


def extract_docx(data: bytes, _suffix: str) -> Content:
    """Extract the body, then the footnotes and endnotes. A location counts the paragraphs and rows that have text."""
    document = docx.Document(_open_package(data))
    styles = {style.styleId: style for style in document.styles.element.style_lst}
    note_parts = [
        parse_xml(relationship.target_part.blob)
        for relationship in document.part.rels.values()
        if relationship.reltype.endswith(("/footnotes", "/endnotes"))
    ]
    builder = ContentBuilder("paragraph")
    paragraph_number = 0
    for part in (document.element.body, *note_parts):
        builder.start_section(_TITLE_LEVEL)  # Notes do not belong to the last heading of the body.
        for element, text in _iter_blocks(part):
            paragraph_number += 1
            if _get_local_name(element) == "p" and (level := _get_heading_level(element, styles)) is not None:
                builder.start_section(level, text)
            builder.append_text(text, paragraph_number)
    titles = (heading.name.strip() for heading in builder.headings if heading.name and heading.level == _TITLE_LEVEL)
    return builder.build_content(next(titles, ""))


def extract_pptx(data: bytes, _suffix: str) -> Content:
    """Extract each slide as a section under its title, with its tables and its speaker notes."""
    slides = pptx.Presentation(_open_package(data)).slides
    validate_page_count(len(slides), "slides")
    builder = ContentBuilder("slide")
    for slide_number, slide in enumerate(slides, 1):
        title = slide.shapes.title
        builder.start_section(1, "" if title is None else _get_text(title.element))
        notes = slide.notes_slide.notes_placeholder if slide.has_notes_slide else None
        for part in filter(None, (slide, notes)):
            builder.append_text("".join(block.text for block in _iter_blocks(part.element)), slide_number)
    return builder.build_content()


def _open_package(data: bytes) -> io.BytesIO:
    """Return `data` as a stream, if it is a zip archive that the libraries can load within the memory limit."""
    if data.startswith(_OLE_SIGNATURE):
        raise RejectedFileError(
            "is encrypted, or in the Office 97-2003 format; save a copy in the current format, without a password"
        )
    stream = io.BytesIO(data)
    with zipfile.ZipFile(stream) as archive:
        if sum(member.file_size for member in archive.infolist()) > limits.MAX_UNCOMPRESSED_BYTES:
            raise RejectedFileError(f"decompresses to over {limits.MAX_UNCOMPRESSED_BYTES:,} bytes; split it")
        if b"purl.oclc.org/ooxml" in archive.read("_rels/.rels"):
            raise RejectedFileError("is in the Strict Open XML format; save a copy in the default format")
    return stream


def _iter_blocks(parent: _Element) -> Iterator[_Block]:
    """Remove the hidden elements from `parent`, and yield its paragraphs and table rows that have text."""
    for hidden_element in list(parent.iter(*_HIDDEN_TAGS)):
        hidden_element.getparent().remove(hidden_element)
    for element in _iter_outermost_elements(parent, "p", "tr"):
        cells = list(_iter_outermost_elements(element, "tc")) if _get_local_name(element) == "tr" else []
        if len(cells) == 1:  # A row with one cell is a layout frame, not tabular data.
            yield from _iter_blocks(cells[0])
        elif cells:
            if text := format_table_row(map(_get_text, cells)):
                yield _Block(element, f"{text}\n")
        elif text := _get_text(element):
            yield _Block(element, f"{text}\n\n")


def _get_heading_level(paragraph: _Element, styles: Mapping[str, _Element]) -> int | None:
    """Return the level that `paragraph` has or inherits from its styles, or None for body text."""
    element = paragraph
    for _ in range(len(styles) + 1):  # Bounded, because style inheritance may have a cycle.
        if style_name := _HEADING_STYLE_NAME.fullmatch(_get_property(element, "name")):
            return int(style_name[1]) if style_name[1] else _TITLE_LEVEL
        if outline_level := _get_property(element, "pPr", "outlineLvl"):
            return None if outline_level == _BODY_TEXT_OUTLINE_LEVEL else int(outline_level) + 1
        element = styles.get(_get_property(element, "pPr", "pStyle") or _get_property(element, "basedOn"))
        if element is None or _get_property(element, "name") == "Subtitle":
            break
    return None


def _get_property(element: _Element, *tag_path: str) -> str:
    """Return the `w:val` attribute of the descendant at `tag_path`, or an empty string."""
    descendant = element.find("/".join(_WORD_NAMESPACE + tag for tag in tag_path))
    return "" if descendant is None else str(descendant.get(f"{_WORD_NAMESPACE}val", ""))


def _iter_outermost_elements(parent: _Element, *local_names: str) -> Iterator[_Element]:
    """Yield the descendants that have one of `local_names`, without descending into them."""
    for child in parent.iterchildren("*"):
        if _get_local_name(child) in local_names:
            yield child
        else:
            yield from _iter_outermost_elements(child, *local_names)


def _get_text(parent: _Element) -> str:
    # `text` is read last, because python-docx computes it from all descendants for a paragraph.
    fragments = (_TEXT_BY_TAG.get(_get_local_name(child)) or child.text or "" for child in parent.iter(*_TEXT_TAGS))
    return "".join(fragments).strip()


def _get_local_name(element: _Element) -> str:
    return str(element.tag).rpartition("}")[2]
