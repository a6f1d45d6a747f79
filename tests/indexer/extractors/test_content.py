"""Invariants of the extracted text and structure, in every text format."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lexpand import limits
from lexpand.chunking import split_passages
from tests.indexer.sample_files import extract_content

SYNTAX_FRAGMENTS = [
    *("\n", "\n\n", "  ", "# ", "def f():", "class A", "{", "}", "é"),
    *("===\n", "a: ", '"', "<h1>", "</h1>", ",", "x" * 700),
]
MALFORMED_FRAGMENTS = [
    *"\n\r\t\x0b\x0c\x1c\x85\u2028\ufeff\x1b #=-`*[]<>&;\"',:{}é😀",
    *("\n\n", "---\n", "===\n", "title: ", "word", "<h1>", "</h1>", "<pre>", "<title>", "<![", "<!--"),
    *("&#0;", "&#xD800;", "def f():", "\\u", "\\ud83d", ".. a::"),
]


@pytest.mark.parametrize("suffix", [".md", ".rst", ".py", ".js", ".cpp", ".yaml", ".json", ".lua", ".html", ".csv"])
@given(fragments=st.lists(st.sampled_from(SYNTAX_FRAGMENTS), min_size=1, max_size=60))
def test_passages_concatenate_to_text_and_have_valid_line_ranges(suffix, fragments):
    source = "".join(fragments)
    if suffix == ".js":
        source += "\n" * 100  # Otherwise it may be rejected as minified.
    source_lines = source.split("\n")
    content = extract_content(f"a{suffix}", source.encode())
    passages = list(split_passages(content.text, content.build_structure()))
    assert "".join(passage.text for passage in passages) == content.text
    for passage in passages:
        assert len(passage.text) <= limits.MAX_PASSAGE_CHARS
        assert passage.text.strip() or len(passages) == 1 or len(source) > limits.MAX_PASSAGE_CHARS
        assert 1 <= passage.first_unit <= passage.last_unit <= len(source_lines)
        if suffix not in (".html", ".csv"):
            assert passage.text.rstrip() in "\n".join(source_lines[passage.first_unit - 1 : passage.last_unit])


@pytest.mark.parametrize("suffix", [".md", ".rst", ".py", ".json", ".lua", ".html", ".csv"])
@given(fragments=st.lists(st.sampled_from(MALFORMED_FRAGMENTS), max_size=30))
def test_malformed_markup_gives_ordered_sections_of_valid_unicode(suffix, fragments):
    content = extract_content(f"a{suffix}", "".join(fragments).encode())
    passages = list(split_passages(content.text, content.build_structure()))
    assert "".join(passage.text for passage in passages) == content.text
    assert all(passage.indexed_text.encode() or not content.text for passage in passages)


@pytest.mark.parametrize(("heading_count", "expected_section_count"), [(2, 2), (3, 1)])
def test_build_structure_ignores_headings_over_section_limit(monkeypatch, heading_count, expected_section_count):
    monkeypatch.setattr(limits, "MAX_SECTIONS", 2)
    content = extract_content("a.md", b"# a\nb\n" * heading_count)
    assert len(content.build_structure().sections) == expected_section_count
