import pytest

from lexpand.query.parser import parse_query
from lexpand.ranking_config import RankingConfig
from lexpand.retrievers.language_support import assess_language_support
from lexpand.subwords import SubwordTokenizer
from tests.support.models import encode_pending

INDONESIAN_NOTES = [
    "Sebelum memasang paket baru, perbarui daftar sumber dan periksa ruang kosong pada cakram keras Anda.",
    "Cadangan dibuat setiap malam dan disimpan selama tiga puluh hari pada peladen yang terpisah.",
]


def get_coverage(collection, tokenizer, query):
    with collection.store.open_snapshot() as snapshot:
        parsed_query = parse_query(query, "english", "splade")
        tokenized = tokenizer.tokenize_text(query)
        return assess_language_support(parsed_query, tokenized, tokenizer, snapshot, RankingConfig()).coverage


def test_fusion_weight_falls_with_vocabulary_coverage(notes):
    english = notes.explain("a sick car", "health/heart").splade
    polish = notes.explain("zawał mięśnia sercowego", "health/heart").splade
    assert english.note is None
    assert polish.weight <= 0.2 * english.weight
    assert "short subwords" in polish.note


@pytest.mark.parametrize("query", ["websocket ping timeout", "json logging config", "order 4815162342"])
def test_technical_english_is_not_foreign(notes, encoder, query):
    assert get_coverage(notes, encoder.query_encoder, query) == 1


def test_ascii_query_is_foreign_in_foreign_collection(collection, encoder):
    collection.add({"id": str(number), "text": text} for number, text in enumerate(INDONESIAN_NOTES))
    encode_pending(collection)
    assert get_coverage(collection, encoder.query_encoder, "memasang cadangan") == 0.1
    assert get_coverage(collection, encoder.query_encoder, "install a package") == 1


@pytest.mark.parametrize(
    "query", ["zawał mięśnia sercowego", "книга о море", "データベースの接続はどこですか", "검색엔진을"]
)
def test_multilingual_vocabulary_covers_other_languages(encoder, query):
    english_encoder = encoder.query_encoder
    model = english_encoder.model.model_copy(update={"scripts": frozenset(["LATIN", "CYRILLIC", "CJK", "HANGUL"])})
    tokenized = SubwordTokenizer(model, english_encoder.tokenizer_json).tokenize_text(query)
    assert (tokenized.has_supported_script, tokenized.fragmentation_rate) == (True, 0)
    assert english_encoder.tokenize_text(query).fragmentation_rate > 0.2
