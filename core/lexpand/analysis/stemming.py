"""Stemming: the terms that one word is indexed under, depending on its script and the collection's language."""

import threading
import unicodedata
from functools import lru_cache

import regex
import Stemmer

from lexpand.analysis.normalization import get_script, normalize_text
from lexpand.errors import InvalidArgumentError

DEFAULT_LANGUAGE = "english"
# The setting for a language that has no stemmer.
_UNSTEMMED_LANGUAGE = "other"

# The first language of each script is its default. Languages that are not listed use the Latin script.
_LANGUAGES_BY_SCRIPT = {
    "CYRILLIC": ("russian", "serbian"),
    "GREEK": ("greek",),
    "ARABIC": ("arabic", "persian"),
    "HEBREW": (_UNSTEMMED_LANGUAGE, "yiddish"),
    "DEVANAGARI": ("hindi", "nepali"),
    "TAMIL": ("tamil",),
    "ARMENIAN": ("armenian",),
}
_NON_LATIN_LANGUAGES = set().union(*_LANGUAGES_BY_SCRIPT.values()) - {"serbian", _UNSTEMMED_LANGUAGE}

_DIGIT = regex.compile(r"\d")
_VIETNAMESE_LETTER = regex.compile(r"[ơư\u1ea0-\u1ef9]")
_HEBREW_PROCLITICS = regex.compile(r"[והבלמשכ]{1,3}(?=\w{3})")

# A word is also indexed under its prefix, which matches compounds, derived words and languages without a stemmer.
# English gains nothing from this.
_PREFIX_LENGTH = 5
PREFIX_TERM_SUFFIX = "*"


def normalize_language(language: str) -> str:
    """Return the stored form of a language setting. Raise `InvalidArgumentError` if the language is unknown."""
    supported = [*(name for name in Stemmer.algorithms() if "porter" not in name), _UNSTEMMED_LANGUAGE]
    normalized = language.strip().lower()
    if normalized not in supported:
        raise InvalidArgumentError(
            f"language is {language[:40]!r}; it must be one of: {', '.join(supported)}. "
            "Chinese, Japanese, Korean and Thai need no setting."
        )
    return normalized


@lru_cache(maxsize=4096)
def analyze_word(word: str, language: str) -> tuple[str, ...]:
    """Return the terms of `word`, with its stem first."""
    normalized = normalize_text(word)
    if not normalized.isalpha() and _DIGIT.search(normalized):
        return (normalized,)
    script = get_script(normalized[:1])
    language = _resolve_language(script, language)
    stem = _STEMMERS.stem_word(normalized, language)
    if script == "HEBREW":
        # Articles, conjunctions and prepositions are prefix letters that look like part of the word.
        proclitics = _HEBREW_PROCLITICS.match(normalized)
        proclitic_count = proclitics.end() if proclitics else 0
        return stem, *(normalized[start:] for start in range(1, proclitic_count + 1))
    accented_word = unicodedata.normalize("NFC", word).lower()
    if not word.isascii() and _VIETNAMESE_LETTER.search(accented_word):
        return stem, accented_word  # Tone marks distinguish words.
    if language == "english" or script == "ARABIC":
        return (stem,)
    terms = [stem]
    if script == "LATIN":  # Stemmers recognize suffixes by their accents. `stem` is for text typed without them.
        terms.append(normalize_text(_STEMMERS.stem_word(accented_word, language)))
    if len(normalized) >= _PREFIX_LENGTH:
        terms.append(normalized[:_PREFIX_LENGTH] + PREFIX_TERM_SUFFIX)
    return tuple(dict.fromkeys(terms))


def _resolve_language(script: str, language: str) -> str:
    """Return `language` if it is written in `script`, and otherwise the default language of `script`."""
    if script == "LATIN":
        return DEFAULT_LANGUAGE if language in _NON_LATIN_LANGUAGES else language
    default_language, *other_languages = _LANGUAGES_BY_SCRIPT.get(script, (_UNSTEMMED_LANGUAGE,))
    return language if language in other_languages else default_language


class _ThreadLocalStemmers(threading.local):
    """One stemmer per thread and language, because PyStemmer's stemmers are not thread-safe."""

    def __init__(self) -> None:
        self._stemmers: dict[str, Stemmer.Stemmer] = {}

    def stem_word(self, word: str, language: str) -> str:
        if language == _UNSTEMMED_LANGUAGE:
            return word
        if language not in self._stemmers:
            self._stemmers[language] = Stemmer.Stemmer(language, 0)
        return self._stemmers[language].stemWord(word) or word


_STEMMERS = _ThreadLocalStemmers()
