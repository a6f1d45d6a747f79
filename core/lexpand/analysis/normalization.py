"""Unicode normalization and script detection."""

import unicodedata

import regex

# Marks that writers often omit: accents, vowel points, stress marks, the nukta, the tatweel and invisible characters.
_OPTIONAL_MARKS = regex.compile(
    r"(?<=[\p{Latin}\p{Greek}\p{Arabic}\p{Hebrew}])\p{M}+|[\u0300\u0301\u093c\u0640\p{Default_Ignorable_Code_Point}]"
)
# Letters without a Unicode decomposition, and variants that differ between keyboard layouts.
_LETTER_VARIANTS = str.maketrans("ıđłøħёیکى\u0901’", "idlohеيكي\u0902'")
_NON_ASCII_DIGIT = regex.compile(r"(?V1)[\d--[0-9]]")


def normalize_text(text: str) -> str:
    """Remove differences of case, accent, width, digit script and Unicode normal form."""
    if text.isascii():
        return text.lower()
    text = _OPTIONAL_MARKS.sub("", unicodedata.normalize("NFKD", text).casefold())
    text = _NON_ASCII_DIGIT.sub(lambda digit: str(unicodedata.decimal(digit[0], 0)), text)
    return unicodedata.normalize("NFC", text).translate(_LETTER_VARIANTS)


def get_script(letter: str) -> str:
    """Return the first word of the letter's Unicode name, such as "CYRILLIC"."""
    return "LATIN" if letter.isascii() else unicodedata.name(letter, "").partition(" ")[0]
