import pytest

from lexpand.analysis.stemming import analyze_word


@pytest.mark.parametrize(
    ("language", "word", "related_word"),
    [
        ("turkish", "göz", "gözler"),
        ("french", "aimé", "aimée"),
        ("spanish", "comer", "comió"),
        ("german", "Datei", "Dateisystem"),
    ],
)
def test_analyze_word_gives_related_words_common_term(language, word, related_word):
    assert set(analyze_word(word, language)) & set(analyze_word(related_word, language))
