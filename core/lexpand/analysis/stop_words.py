"""English stop words. They are indexed like any other word, and removed only from queries."""

_STOP_WORD_TEXT = """
    a about an and are as at be been being but by can could did do does for from had has have he her his how i if in
    into is it its me my no not of on or our s she should so such t than that the their them then there these they this
    those to was we were what when where which who whom why will with would you your
"""
STOP_WORDS = frozenset(_STOP_WORD_TEXT.split())


def is_stop_word(text: str, start: int, end: int) -> bool:
    """Return whether `text[start:end]` is a stop word. In upper case it is a name, as in IT, WHO and "vitamin A"."""
    word = text[start:end]
    if word.lower() not in STOP_WORDS:
        return False
    return not word.isupper() or word == "I" or (word == "A" and start == 0)
