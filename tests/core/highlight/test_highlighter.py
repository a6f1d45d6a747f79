"""The highlight spans of an explanation."""

from hypothesis import given
from hypothesis import strategies as st

FRAGMENTS = st.sampled_from(["heart", "the", "a_b", "getRow", "心脏", "👍🏽", "é", " ", "\n"]) | st.text(max_size=3)
TEXTS = st.lists(FRAGMENTS).map("".join)


@given(query=TEXTS.filter(str.strip), title=TEXTS, text=TEXTS)
def test_spans_concatenate_to_texts_and_highlight_every_contributing_word(collection, query, title, text):
    collection.add([{"id": "a", "title": title, "text": text}])
    explanation = collection.explain(query, "a")
    view = explanation.picture
    joined_texts = ["".join(span.text for span in spans) for spans in (view.query, view.heading, view.text)]
    assert joined_texts == [query, title, text]
    highlighted_words = {word for span in view.heading + view.text for word in span.words}
    assert highlighted_words == {term.word for term in explanation.bm25.terms if term.contribution}
