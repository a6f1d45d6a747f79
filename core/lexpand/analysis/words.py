"""Character classes for word boundaries, and the lookup of the word at an offset. Patterns need the (?V1) flag."""

import regex

# Scripts in which spaces do not delimit search terms.
_UNSPACED_SYLLABIC_SCRIPTS = r"\p{Han}\p{Hiragana}\p{Katakana}ーｰﾞﾟ\p{Hangul}"
UNSPACED_ALPHABETIC_SCRIPTS = r"\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
UNSPACED_CHARACTER = rf"[[{_UNSPACED_SYLLABIC_SCRIPTS}{UNSPACED_ALPHABETIC_SCRIPTS}]&&[\p{{L}}\p{{Nl}}]]"
# A letter or a digit of any other script.
WORD_START = rf"[[\p{{L}}\p{{N}}]--{UNSPACED_CHARACTER}--\p{{Default_Ignorable_Code_Point}}--[\u0640]]"
# Also combining marks, soft hyphens, joiners and the Arabic tatweel.
WORD_CONTINUATION = rf"[{WORD_START}\p{{M}}\u00ad\u200d\u2060\u0640]"
EMOJI = r"[\p{Extended_Pictographic}--[©®™‼⁉ℹ]]"

_ENCLOSING_WORD = regex.compile(
    rf"(?V1)(?<=({WORD_CONTINUATION}{{0,40}})){WORD_CONTINUATION}{{1,40}}|{UNSPACED_CHARACTER}"
)

# A start offset and an exclusive end offset, in characters.
type Span = tuple[int, int]


def find_word_span(text: str, offset: int) -> Span | None:
    """Return the span of the word that contains `offset`, or None at punctuation or past the end."""
    if text.startswith(" ", offset):  # Some model tokenizers include the preceding space in a token.
        offset += 1
    match = _ENCLOSING_WORD.match(text, offset)
    return (offset - len(match[1] or ""), match.end()) if match else None


def find_word(text: str, offset: int) -> str:
    """Return the word that contains `offset`, or an empty string."""
    start, end = find_word_span(text, offset) or (0, 0)
    return text[start:end]
