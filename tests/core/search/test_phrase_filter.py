from hypothesis import given, settings
from hypothesis import strategies as st

from lexpand.query.phrases import parse_phrases
from lexpand.ranking_config import RankingConfig
from tests.support.backends import ON_EVERY_BACKEND
from tests.support.corpus import generate_documents
from tests.support.models import encode_pending
from tests.support.results import get_document_ids
from tests.support.strategies import concatenate_samples

DOCUMENTS = [
    {"id": "exact", "text": "He had a Heart  attack, twice."},
    {"id": "wrapped", "text": "signs of a heart\nattack"},
    {"id": "apart", "text": "An attack of the heart."},
    {"id": "plural", "text": "Two heart attacks."},
    {"id": "inside", "text": "A sweetheart attack, with heart."},
    {"id": "band", "text": "The Who played."},
    {"id": "code", "text": "call pool.get_conn() now"},
    {"id": "comment", "text": "# get_conn_pool 1.2.3: retry later,\n# then fail"},
    {"id": "words", "text": "get a conn from the pool"},
    {"id": "chinese", "text": "数据库的连接池已经满了"},
    {"id": "chinese apart", "text": "连接到接池"},
]
EXPECTED_IDS_BY_QUERY = {
    "“heart attack” twice": ["exact", "wrapped"],
    '"heart-attack" "signs"': ["wrapped"],
    '"the who" heart': ["band"],
    '"get_conn()"': ["code"],
    '"get_conn"': ["code"],
    '如何配置"连接池"': ["chinese"],
    '"later, then"': ["comment"],
    '"1.2"': [],
    '"attack heart"': [],
}


@ON_EVERY_BACKEND
def test_hits_contain_every_quoted_phrase(collection):
    collection.add(DOCUMENTS)
    encode_pending(collection)
    for mode in ("hybrid", "bm25", "splade"):
        assert set(get_document_ids(collection.search('"heart attack" played', 100, mode=mode))) == {"exact", "wrapped"}
    actual_ids_by_query = {query: get_document_ids(collection.search(query, 100)) for query in EXPECTED_IDS_BY_QUERY}
    assert actual_ids_by_query == EXPECTED_IDS_BY_QUERY


@ON_EVERY_BACKEND
def test_missing_phrase_is_reported_in_notice_and_explanation(collection):
    collection.add(DOCUMENTS)
    encode_pending(collection)
    assert "quotation marks" in collection.search('"attack heart"').notice
    assert 'lacks the phrase "heart attack"' in collection.explain('"heart attack"', "apart").summary


@settings(max_examples=25)
@given(st.lists(st.sampled_from(["heart", "river", "the", "of", "stone"]), min_size=1, max_size=3))
def test_phrase_search_agrees_with_substring_scan(collection, words):
    documents, phrase = generate_documents(150), " ".join(words)
    collection.add(documents)
    expected_ids = {document["id"] for document in documents if f" {phrase} " in f" {document['text']} "}
    hit_ids = get_document_ids(collection.search(f'"{phrase}"', 100))
    assert set(hit_ids) <= expected_ids
    assert len(hit_ids) == min(len(expected_ids), 100)


@given(concatenate_samples(" ", "heart", "The", "-", "_", ".", "é", "字", "물", "\\", "(", "+", "😀", "12", "ß"))
def test_quoted_text_matches_itself(collection, text):
    collection.add([{"id": "a", "text": text}])
    if parse_phrases(query := f'"{text}"'):
        assert get_document_ids(collection.search(query)) == ["a"]


@ON_EVERY_BACKEND
def test_low_ranked_phrase_is_found_or_notice_reports_candidate_limit(collection):
    collection.add({"id": str(number), "text": "stone river"} for number in range(250))
    collection.add([{"id": "match", "text": "a river stone among a great many other words"}])
    assert get_document_ids(collection.search('"river stone"')) == ["match"]
    collection.ranking_config = RankingConfig(max_phrase_candidates=220)
    assert "Only the top 220" in collection.search('"river stone"').notice
