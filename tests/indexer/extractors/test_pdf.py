import pytest
from fpdf import FPDF
from PIL import Image

from lexpand import limits
from lexpand_indexer.extractors.errors import RejectedFileError
from lexpand_indexer.ingest.loader import LoadResult
from tests.indexer.sample_files import build_pdf, extract_content, load_sample_file
from tests.support.files import write_files


def test_pdf_bookmark_starts_section_at_its_title_line(index_file, locate_top_hit):
    index_file("a.pdf", build_pdf(["INTRO", "river"], [], ["stone", "on method", "1. METHOD", "cloud"]))
    assert locate_top_hit("river") == ("INTRO", "page 1")
    assert locate_top_hit("stone") == ("INTRO", "page 3")
    assert locate_top_hit("cloud") == ("METHOD", "page 3")


@pytest.mark.parametrize(
    ("pages", "expected_warning"),
    [
        ("T-B", None),
        ("TI", "has no text layer on page 2; run OCR on it to index that page"),
        ("TI-BIII", "has no text layer on pages 2, 5-7; run OCR on it to index them"),
        ("IT" * 20, "has no text layer on pages 1, 3, 5, 7, 9, 11, 13, 15 and 12 more; run OCR on it to index them"),
    ],
)
def test_image_only_pdf_pages_are_listed_in_warning(root_directory, pages, expected_warning):
    """In `pages`, T is a page with text, I has an image, B has both, and - is blank."""
    document = FPDF()
    document.set_font("helvetica")
    for page in pages:
        document.add_page()
        if page in "TB":
            document.cell(text="river")
        if page in "IB":
            document.image(Image.new("L", (8, 8)))
    write_files(root_directory, {"a.pdf": bytes(document.output())})
    result = load_sample_file(root_directory, "a.pdf")
    assert result.warning == expected_warning
    unchanged_result = load_sample_file(root_directory, "a.pdf", result.document.digest)
    assert unchanged_result == LoadResult(warning=expected_warning)


def test_pdf_page_count_is_limited(monkeypatch):
    monkeypatch.setattr(limits, "MAX_PAGES", 2)
    assert extract_content("a.pdf", build_pdf(["river"], ["stone"])).text
    with pytest.raises(RejectedFileError, match="over 2 pages"):
        extract_content("a.pdf", build_pdf(["river"], [], []))


def test_pdf_text_length_is_limited(monkeypatch):
    monkeypatch.setattr(limits, "MAX_DOCUMENT_CHARS", 50)
    assert extract_content("a.pdf", build_pdf(["river"], ["stone"])).text
    with pytest.raises(RejectedFileError, match="over 50 characters"):
        extract_content("a.pdf", build_pdf(["river"] * 20))
