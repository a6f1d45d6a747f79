import pytest
from hypothesis import given
from hypothesis import strategies as st

from lexpand.highlight.snippets import build_snippet


@given(st.integers(0, 300), st.integers(0, 300), st.sampled_from(["word ", "字", "x", "Some text. ", "é "]))
def test_snippet_contains_match_and_respects_size_limit(count_before, count_after, filler):
    text = f"{filler * count_before} needle {filler * count_after}"
    snippet = build_snippet(text, [(text.index("needle"), 0, 1.0)], 300)
    assert "needle" in snippet
    assert len(snippet.encode()) <= 300 + len("……".encode())


def test_snippet_prefers_distinct_terms_to_repeated_term():
    text = "apple " * 5 + "filler " * 100 + "apple pear " + "filler " * 100
    apple_matches = [(offset, 0, 1.0) for offset in [0, 6, 12, 18, 24, text.rindex("apple")]]
    assert "apple pear" in build_snippet(text, [*apple_matches, (text.index("pear"), 1, 0.5)], 200)


@pytest.mark.parametrize(
    ("code", "expected_start"), [("response.headers.", "…filler response."), ("response.headers." * 3, "…headers.")]
)
def test_snippet_of_code_starts_at_word_boundary(code, expected_start):
    text = f"{'filler ' * 50}{code}add_vary_header({'x, ' * 77}cookie){' filler' * 50}"
    snippet = build_snippet(text, [(text.index("add_vary"), 0, 1.0), (text.index("cookie"), 1, 1.0)], 300)
    assert snippet.startswith(expected_start)
    assert "cookie" in snippet
