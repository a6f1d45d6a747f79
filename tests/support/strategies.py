"""Hypothesis strategies for arbitrary user input."""

from hypothesis import strategies as st

# Includes lone surrogates.
ANY_TEXT = st.text(st.characters(codec=None, exclude_categories=()), max_size=30)
ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | ANY_TEXT,
    lambda children: st.lists(children, max_size=3) | st.dictionaries(ANY_TEXT, children, max_size=3),
    max_leaves=5,
)


def concatenate_samples(*fragments):
    """Return a strategy for strings that consist of `fragments`."""
    return st.lists(st.sampled_from(fragments), min_size=1, max_size=14).map("".join)
