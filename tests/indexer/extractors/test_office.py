import docx
import pptx
import pytest
from docx.oxml import parse_xml

from lexpand import limits
from lexpand_indexer.extractors.errors import RejectedFileError
from tests.indexer.sample_files import extract_content, serialize_office_file

TITLE_ONLY_LAYOUT = 5
BLANK_LAYOUT = 6


def test_docx_includes_tables_and_tracked_insertions_but_not_moved_text(collection, index_file, locate_top_hit):
    document = docx.Document()
    document.add_heading("Plan", 0)
    document.add_heading("Costs", 1)
    cells = document.add_table(2, 2)._cells
    for cell, text in zip(cells, ["Item", "Price", "river", "7"], strict=True):
        cell.text = text
    document.add_heading("Risks", 1)
    tracked_changes = "<w:ins><w:r><w:t>stone</w:t></w:r></w:ins><w:moveFrom><w:r><w:t>cloud</w:t></w:r></w:moveFrom>"
    namespace = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
    content_control = f'<w:sdt xmlns:w="{namespace}"><w:sdtContent><w:p>{tracked_changes}</w:p></w:sdtContent></w:sdt>'
    document.element.body.insert(-1, parse_xml(content_control))
    index_file("a.docx", serialize_office_file(document))
    assert locate_top_hit("river") == ("Plan > Costs", "paragraphs 1-4")
    assert locate_top_hit("stone") == ("Plan > Risks", "paragraphs 5-6")
    assert collection.get("a.docx").text == "Plan\n\nCosts\n\nItem | Price\nriver | 7\nRisks\n\nstone\n\n"


def test_pptx_includes_tables_grouped_shapes_and_notes(index_file, locate_top_hit):
    presentation = pptx.Presentation()
    first_slide, _, third_slide = (
        presentation.slides.add_slide(presentation.slide_layouts[layout])
        for layout in (TITLE_ONLY_LAYOUT, BLANK_LAYOUT, BLANK_LAYOUT)
    )
    first_slide.shapes.title.text = "Budget"
    first_slide.shapes.add_table(1, 2, 0, 0, 900, 900).table.cell(0, 1).text = "river"
    third_slide.shapes.add_group_shape().shapes.add_textbox(0, 0, 9, 9).text = "stone"
    third_slide.notes_slide.notes_text_frame.text = "cloud"
    index_file("a.pptx", serialize_office_file(presentation))
    assert locate_top_hit("river") == ("Budget", "slide 1")
    assert locate_top_hit("stone") == locate_top_hit("cloud") == ("", "slide 3")


def test_pptx_slide_count_is_limited(monkeypatch):
    monkeypatch.setattr(limits, "MAX_PAGES", 2)
    presentation = pptx.Presentation()
    for _ in range(3):
        presentation.slides.add_slide(presentation.slide_layouts[BLANK_LAYOUT])
    with pytest.raises(RejectedFileError, match="over 2 slides"):
        extract_content("a.pptx", serialize_office_file(presentation))
