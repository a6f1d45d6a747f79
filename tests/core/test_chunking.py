import pytest
from hypothesis import given
from hypothesis import strategies as st

from lexpand import limits
from lexpand.chunking import DocumentStructure, Section, format_location, split_passages
from tests.support.corpus import generate_documents

ONE_SECTION = DocumentStructure([Section(0, "")])
FRAGMENTS = st.text(max_size=12) | st.sampled_from(["\n\n", ". ", "\n# ", " "])
LONG_TEXTS = st.lists(st.tuples(FRAGMENTS, st.integers(1, 900))).map(
    lambda runs: "".join(fragment * count for fragment, count in runs)
)


@given(LONG_TEXTS)
def test_split_passages_partitions_text_with_correct_offsets_and_lines(text):
    passages = list(split_passages(text, ONE_SECTION))
    assert "".join(passage.text for passage in passages) == text
    for number, passage in enumerate(passages, 1):
        assert passage.number == number
        assert len(passage.text) <= limits.MAX_PASSAGE_CHARS
        assert text.startswith(passage.text, passage.start)
        assert passage.first_unit == text.count("\n", 0, passage.start) + 1


def test_split_passages_prefers_break_before_heading():
    section = "A sentence about it.\n\n" * 60
    first, second = split_passages(f"# One\n{section}# Two\n{section}", ONE_SECTION)
    assert second.text.startswith("# Two")
    assert (format_location(first, first), format_location(second, second)) == ("lines 1-120", "lines 122-241")


@pytest.mark.parametrize("seed", range(5))
def test_split_passages_realigns_after_insertion(seed):
    text = "".join(f"{document['text']}.\n\n" for document in generate_documents(1500, seed, 60))
    original_texts = {passage.text for passage in split_passages(text, ONE_SECTION)}
    edited_texts = [passage.text for passage in split_passages("A new opening. " * 30 + text, ONE_SECTION)]
    assert len(edited_texts) > 100
    assert sum(text not in original_texts for text in edited_texts) <= 8
