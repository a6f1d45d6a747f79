"""PDF: the text layer of each page, with the bookmarks as headings."""

import re
from collections import defaultdict
from itertools import groupby
from typing import NamedTuple

import pypdfium2
from pypdfium2.raw import FPDF_ERR_PASSWORD, FPDF_ERR_SECURITY, FPDF_PAGEOBJ_IMAGE

from lexpand_indexer.extractors.content import BREAK_LEVEL, Content, ContentBuilder, Heading, validate_page_count
from lexpand_indexer.extractors.errors import RejectedFileError

# A `str.translate` table. PDFium ends lines with CR LF, and marks the hyphen of a word that it joined across lines.
_DELETE_CONTROL_CHARACTERS = str.maketrans("", "", "\r\0\x02\ufffe")
# What may surround a bookmark's title on the page, such as "Chapter 2: " before it.
_NUMBERING = r"(?:(?:\w+ )?[\w.]{0,9}[\d.:] )?"
_PUNCTUATION = r"[^\w\n]{0,9}"
# This many lines at the top of a page may be a running header.
_RUNNING_HEADER_LINE_COUNT = 1
# The warning is repeated in status replies, so it lists this many page ranges and counts the other pages.
_MAX_LISTED_RANGES = 8


class _Bookmark(NamedTuple):
    level: int
    title: str


def extract_pdf(data: bytes, _suffix: str) -> Content:
    builder = ContentBuilder("page")
    image_only_page_numbers = []
    with _open_pdf(data) as pdf:
        validate_page_count(len(pdf), "pages")
        bookmarks_by_page_index = _read_bookmarks(pdf)
        for page_index, page in enumerate(pdf):
            text = page.get_textpage().get_text_range().translate(_DELETE_CONTROL_CHARACTERS).strip()
            if not text and any(page.get_objects(filter=[FPDF_PAGEOBJ_IMAGE])):
                image_only_page_numbers.append(page_index + 1)
            page.close()
            _append_page(builder, text, page_index + 1, bookmarks_by_page_index[page_index])
    if not builder.length:
        raise RejectedFileError("has no text layer; run OCR on it first")
    return builder.build_content(warning=_format_ocr_warning(image_only_page_numbers))


def _open_pdf(data: bytes) -> pypdfium2.PdfDocument:
    try:
        return pypdfium2.PdfDocument(data)
    except pypdfium2.PdfiumError as error:
        if error.err_code in (FPDF_ERR_PASSWORD, FPDF_ERR_SECURITY):
            raise RejectedFileError("is encrypted; save a copy without the password") from error
        raise


def _read_bookmarks(pdf: pypdfium2.PdfDocument) -> defaultdict[int, list[_Bookmark]]:
    bookmarks_by_page_index = defaultdict(list)
    for entry in pdf.get_toc():
        if destination := entry.get_dest():
            bookmarks_by_page_index[destination.get_index()].append(_Bookmark(entry.level, entry.get_title().strip()))
    return bookmarks_by_page_index


def _append_page(builder: ContentBuilder, text: str, page_number: int, bookmarks: list[_Bookmark]) -> None:
    builder.start_section(BREAK_LEVEL)
    offset = 0
    for bookmark in bookmarks:
        offset = _find_title_offset(bookmark.title, text, offset)
        builder.headings.append(Heading(builder.length + offset, bookmark.level, bookmark.title))
    if text:
        builder.append_text(f"{text}\n\n", page_number)


def _find_title_offset(title: str, page_text: str, min_offset: int) -> int:
    """Return the offset of the line that shows `title`, possibly numbered or wrapped.

    Return `min_offset` if there is none, or if only a running header precedes it, so that the header joins its section.
    """
    words = r"\W{0,9}".join(re.findall(r"\w+", title))
    match = re.compile(f"(?im)^{_NUMBERING}{_PUNCTUATION}{words}{_PUNCTUATION}$").search(page_text, min_offset)
    if match and page_text.count("\n", 0, match.start()) > _RUNNING_HEADER_LINE_COUNT:
        return match.start()
    return min_offset


def _format_ocr_warning(page_numbers: list[int]) -> str | None:
    if not page_numbers:
        return None
    if len(page_numbers) == 1:
        return f"has no text layer on page {page_numbers[0]}; run OCR on it to index that page"
    # Consecutive page numbers have the same difference from their index.
    groups = groupby(enumerate(page_numbers), key=lambda item: item[1] - item[0])
    ranges = [[number for _, number in group] for _, group in groups]
    description = ", ".join(
        f"{pages[0]}-{pages[-1]}" if len(pages) > 1 else str(pages[0]) for pages in ranges[:_MAX_LISTED_RANGES]
    )
    if omitted_count := sum(map(len, ranges[_MAX_LISTED_RANGES:])):
        description += f" and {omitted_count:,} more"
    return f"has no text layer on pages {description}; run OCR on it to index them"
