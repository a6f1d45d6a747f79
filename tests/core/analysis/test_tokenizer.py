import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lexpand.analysis.tokenizer import tokenize, tokenize_query
from tests.support.results import get_document_ids


@pytest.mark.parametrize(
    ("query", "expected_terms"),
    [
        ("the running of dogs", ["run", "dog"]),
        ("to be or not", ["to", "be", "or", "not"]),
        ("the WHO report", ["who", "report"]),
        ("A lack of vitamin A in T cells", ["lack", "vitamin", "a", "t", "cell"]),
        ("a to-do list", ["to-do", "list"]),
        ("max-age", ["max-age", "max", "age"]),
        ("TS2345", ["ts2345", "ts", "2345"]),
        ("3f9a1c07be", ["3f9a1c07be"]),
        ("a/v1.2/b_c.py", ["a/v1.2/b_c.py", "v1.2", "b_c.py", "b_c", "1.2", "v1", "2", "b", "c", "py"]),
    ],
)
def test_tokenize_query(query, expected_terms):
    assert [term.text for term in tokenize_query(query)] == expected_terms


@pytest.mark.parametrize(
    ("query", "relevant_text", "other_text"),
    [
        ("连接池", "数据库的连接池已经满了", "请连上网络"),
        ("검색", "우리는 검색엔진을 만든다", "오늘 날씨가 좋다"),
        ("cafe", "Le café est fermé", "La porte est ouverte"),
        ("книга", "Он прочитал книгу", "Он купил хлеб"),
        ("किताब", "यह किताब अच्छी है", "कुत्ता बाहर है"),
        ("load_user_row", "call load_user_row here", "load the user row"),
        ("loadUserRow", "call loadUserRow here", "load the user row"),
        ("user row", "call loadUserRow here", "call something else"),
        ("OPS-0412", "see ticket OPS-0412 today", "ops 0412"),
        ("@acme/ui-kit", "install @acme/ui-kit first", "acme ui kit"),
        ("2031.4.10", "version 2031.4.10 is out", "version 2031.10.4"),
        ("2031.4.10", "see pkg-v2031.4.10.tar", "2031 4 10"),
        ("load_user_row", "then self.db.load_user_row(key)", "load user row"),
        ("OPS-0412", "https://example.org/browse/OPS-0412", "ops 0412"),
        ("std::vector", "use a std::vector here", "vector std"),
        ("C++", "it is written in C++.", "in C"),
        ("c#", "it is written in C#.", "in C"),
        ("2345", "error TS2345 again", "error again"),
        ("ΟΔΟΣ", "στις οδούς της πόλης", "στην πόλη"),
        ("كتاب", "قرأت الْكِتَابَ أمس", "شربت الماء"),
        ("كتابي", "کتابی خواندم", "آب خوردم"),
        ("2031", "عام ٢٠٣١", "عام آخر"),
        ("ספר", "קראתי את הַסֵּפֶר", "שתיתי מים"),
        ("किताब", "उसने किताबें पढ़ीं", "कुत्ता बाहर है"),
        ("புத்தகம்", "அவன் புத்தகங்களை படித்தான்", "மழை பெய்கிறது"),
        ("หนังสือ", "ฉันอ่านหนังสือทุกวัน", "วันนี้อากาศดีมาก"),
        ("елка", "Во дворе стоит ёлка", "Во дворе стоит дом"),
        ("замок", "Старый за́мок на горе", "Старый дом"),
        ("データ", "ﾃﾞｰﾀを読む", "本を読む"),
        ("データ", unicodedata.normalize("NFD", "データを読む"), "本を読む"),
        ("검색", unicodedata.normalize("NFD", "검색엔진을 만든다"), "날씨가 좋다"),
        ("istanbul isik", "İSTANBUL'da ışık", "Ankara'da"),
        ("strasse", "die Straße", "der Weg"),
        ("lodz", "mieszkam w Łodz", "mieszkam tu"),
        ("office", "the o\ufb03ce", "the house"),
        ("information", "more infor\u00admation", "more data"),
        ("ABC", "ＡＢＣ社", "ＸＹＺ社"),
        ("bạn", "người bạn tốt", "bán"),
        ("물", "물을 마셨다", "책이 좋다"),
        ("what is 🍕", "I like 🍕️!", "what is this"),
        ("max-age header", "the max-age header", "header: max speed, age"),
        ("ban", "người bạn tốt", "người tốt"),
    ],
)
def test_bm25_ranks_match_first_across_scripts_and_identifiers(collection, query, relevant_text, other_text):
    collection.add([{"id": "other", "text": other_text}, {"id": "relevant", "text": relevant_text}])
    assert get_document_ids(collection.search(query, mode="bm25"))[0] == "relevant"


@given(st.text(max_size=40) | st.text("éÅệ한글がパй ß-", max_size=12))
def test_tokenize_gives_same_terms_for_nfc_and_nfd(text):
    composed_terms, decomposed_terms = (
        {term for term, _, _ in tokenize(unicodedata.normalize(form, text))} for form in ("NFC", "NFD")
    )
    assert composed_terms == decomposed_terms
