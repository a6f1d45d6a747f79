"""Input validation of the public methods, with unusual, oversized and generated arguments."""

import datetime
import json
import re
from functools import reduce

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lexpand import InvalidArgumentError, NotFoundError, limits
from lexpand.ids import format_passage_id, parse_id
from lexpand.query.phrases import parse_phrases
from tests.support.backends import ON_EVERY_BACKEND
from tests.support.results import get_document_ids
from tests.support.strategies import ANY_JSON, ANY_TEXT, concatenate_samples

QUERY_FRAGMENTS = ('"', "“", "”", "„", " ", "heart", "the", "-", "_", "\u0301", "\u00ad", "字", "ﾞ", "\\", "😀", "1.")


def build_nested_dict(depth):
    return reduce(lambda child, _: {"a": child}, range(depth), 1)


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ({"a": float("nan")}, "NaN"),
        ({"a": [float("-inf")]}, "infinity"),
        ({"a": 10**5000}, "4,300 digits"),
        ({"\ud800": 1}, "lone surrogate"),
        ({"a": "\udcff"}, "lone surrogate"),
        ({"a": datetime.date(2031, 1, 1)}, "is not JSON"),
        (build_nested_dict(limits.MAX_METADATA_DEPTH + 1), "nested over"),
        (build_nested_dict(5000), "nested over"),
        ({"a" * 600: {"b" * 600: 1}}, "has a key of over"),
        ({"a": "b" * limits.MAX_WHERE_BYTES}, "bytes; the maximum is"),
    ],
)
def test_invalid_metadata_is_rejected_and_stored_document_is_kept(collection, value, message):
    collection.add([{"id": "a", "text": "river"}])
    with pytest.raises(InvalidArgumentError, match=f"metadata: .*{message}"):
        collection.add([{"id": "a", "text": "stone", "metadata": value}])
    with pytest.raises(InvalidArgumentError, match=f"where .*{message}"):
        collection.search("river", where=value)
    assert collection.get("a").text == "river"


def test_metadata_and_where_accept_frozendict(collection):
    metadata = frozendict(owner=frozendict(team="ops"))
    collection.add([{"id": "a", "text": "river", "metadata": metadata}, {"id": "b", "text": "river"}])
    assert collection.get("a").metadata == {"owner": {"team": "ops"}}
    assert get_document_ids(collection.search("river", where=metadata)) == ["a"]


def test_add_and_search_accept_input_at_every_limit(collection):
    many_keys = {f"{number}": number for number in range(limits.MAX_WHERE_KEYS - 3)}
    metadata = build_nested_dict(limits.MAX_METADATA_DEPTH) | {"k" * limits.MAX_KEY_CHARS: "😀", "large": 10**400}
    metadata |= many_keys
    document_id, title = "😀" * limits.MAX_ID_CHARS, "\ufdfa" * limits.MAX_TITLE_CHARS
    collection.add([{"id": document_id, "title": title, "text": "\ufdfa" * 1990 + " river", "metadata": metadata}])
    (hit,) = collection.search("river".ljust(limits.MAX_QUERY_CHARS, "?"), path=document_id, where=metadata).hits
    assert collection.get(hit.id).metadata == metadata
    with pytest.raises(InvalidArgumentError, match="where has 101 keys; the maximum is 100"):
        collection.search("river", where=metadata | {"more": 1})


def test_nul_character_does_not_truncate_id_or_filter(collection):
    collection.add([{"id": "a", "text": "river", "metadata": {"team": "ops"}}])
    with pytest.raises(InvalidArgumentError, match="NUL"):
        collection.delete("a\0b")
    with pytest.raises(InvalidArgumentError, match="NUL"):
        collection.get("a\0b")
    with pytest.raises(InvalidArgumentError, match="NUL"):
        collection.search("river", where={"team": "ops\0b"})
    assert get_document_ids(collection.search("river", path="a\0")) == []
    assert get_document_ids(collection.search("river")) == ["a"]


@pytest.mark.parametrize("text", ["", " \n\t", "\0", "a" * 1_000_000], ids=len)
def test_add_stores_text_with_no_words_or_one_long_word(collection, text):
    collection.add([{"id": "a", "text": text}])
    assert collection.get("a", count=1000).text == text
    assert "No match" in collection.explain("river", "a").summary


@ON_EVERY_BACKEND
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"query": "  "}, "query is empty"),
        ({"query": "a" * 9000}, "query has 9,000 characters; the maximum is 8,000"),
        ({"query": "a\ud800"}, "query is not valid Unicode"),
        ({"query": "a", "path": "\udcff"}, "path is not valid Unicode"),
        ({"query": "a", "limit": 101}, "limit is 101"),
        ({"query": "a", "mode": "fuzzy"}, "mode is 'fuzzy'"),
        ({"query": "a", "where": {"year": {"$gt": 1}}}, "where has no operators"),
        ({"query": "a", "path": "*a" * 20}, "path has 20 asterisks"),
        ({"query": "a", "path": "{1..99999}"}, "braces in path"),
    ],
)
def test_search_rejects_invalid_argument_by_name(notes, arguments, message):
    with pytest.raises(InvalidArgumentError, match=message):
        notes.search(**arguments)


@ON_EVERY_BACKEND
@pytest.mark.parametrize(("unknown_id", "message"), [("nothing", "no document"), ("health/heart##2", "has 1 passage")])
def test_explain_raises_not_found_for_unknown_id(notes, unknown_id, message):
    with pytest.raises(NotFoundError, match=message):
        notes.explain("heart", unknown_id)


@given(ANY_TEXT | concatenate_samples(*QUERY_FRAGMENTS))
def test_search_answers_or_rejects_arbitrary_query(notes, query):
    try:
        hits = notes.search(query).hits
    except InvalidArgumentError as error:
        assert re.search("is empty|not valid Unicode", str(error))  # noqa: PT017
        return
    for hit in hits:
        excerpt = notes.get(hit.id)
        assert all(phrase.occurs_in(f"{excerpt.title}\n{excerpt.text}") for phrase in parse_phrases(query))
    assert notes.explain(query, "health/heart").model_dump_json()


@given(
    document_id=ANY_TEXT | concatenate_samples("#", "##", "1", "a", "/", "٣", "\u2028"),
    arbitrary_metadata=st.dictionaries(ANY_TEXT, ANY_JSON, max_size=3),
)
def test_accepted_id_and_metadata_round_trip(collection, document_id, arbitrary_metadata):
    for metadata in ({}, arbitrary_metadata):
        try:
            collection.add([{"id": document_id, "text": "river", "metadata": metadata}])
        except InvalidArgumentError as error:
            assert str(error).startswith("document 1: ")  # noqa: PT017
            continue
        assert parse_id(format_passage_id(document_id, 1)) == (document_id, 1)
        assert json.loads(collection.get(document_id).model_dump_json())["metadata"] == metadata
        assert collection.delete(document_id).removed == 1
