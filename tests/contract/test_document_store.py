"""Adding, replacing, reading and deleting documents, on every backend."""

import pytest

from lexpand import InvalidArgumentError
from tests.support.backends import ON_EVERY_BACKEND
from tests.support.corpus import NOTES
from tests.support.results import get_document_ids

pytestmark = ON_EVERY_BACKEND


def test_add_stores_one_document_per_id(collection):
    assert collection.add([{"id": "a", "text": "river"}]).added == 1
    assert collection.add([{"id": "a", "text": "river"}]).unchanged == 1
    assert collection.add([{"id": "a", "text": "cloud"}, {"id": "a", "text": "stone"}]).updated == 2
    assert get_document_ids(collection.search("river cloud")) == []
    assert get_document_ids(collection.search("stone")) == ["a"]


def test_delete_removes_replaced_document_and_reports_missing_id(collection):
    for text in ("river", "stone"):
        collection.add([{"id": "a", "text": text}])
    assert collection.delete(["a", "b"]).model_dump() == {"removed": 1, "not_found": ["b"]}
    assert get_document_ids(collection.search("river stone")) == []
    assert collection.status().documents == 0


@pytest.mark.parametrize("document_id", ["../x", "a#1", "it's; DROP TABLE documents", "*[?", "日本語/😀", '"', " "])
def test_special_characters_in_id_and_text_round_trip(collection, document_id):
    text = "a river\0 with 😀 and \x1b[31m\r\n"
    collection.add([{"id": document_id, "text": text}])
    (hit,) = collection.search("river", path=document_id[:1]).hits
    assert collection.get(hit.id).document == document_id
    assert collection.get(document_id).text == text
    assert collection.delete([document_id]).removed == 1


@pytest.mark.parametrize(
    ("document", "expected_message"),
    [
        ({"id": "", "text": "a"}, "id"),
        ({"id": "a##1", "text": "a"}, "passage id"),
        ({"id": "a\n", "text": "a"}, "control character"),
        ({"id": "a"}, "text: Field required"),
        ({"id": "a", "text": "\ud800"}, "text"),
        ({"id": "a", "text": "a", "metadata": {"key": "\ud800"}}, "metadata"),
        ({"id": "a", "text": "a", "metadata": {"key": "a" * 70_000}}, "64,000"),
        ({"id": "a", "text": "a", "body": "b"}, "body"),
    ],
)
def test_add_rejects_invalid_document_with_its_number_and_field(collection, document, expected_message):
    with pytest.raises(InvalidArgumentError, match=f"document 2: .*{expected_message}"):
        collection.add([NOTES[0], document])


@pytest.fixture
def log_text(collection):
    """The text of the stored document "log", which has many passages."""
    text = "".join(f"Line {number} of the log.\n" for number in range(1, 1001))
    collection.add([{"id": "log", "text": text, "metadata": {"kind": "log"}}])
    return text


def test_get_pages_through_whole_document(collection, log_text):
    excerpts = [collection.get("log")]
    while excerpts[-1].next:
        excerpts.append(collection.get("log", excerpts[-1].next))
    assert "".join(excerpt.text for excerpt in excerpts) == log_text
    assert excerpts[-1].location.endswith("-1000")


def test_get_centers_excerpt_on_passage_id(collection, log_text):
    excerpt = collection.get("log##5")
    assert (excerpt.first, excerpt.last, excerpt.metadata) == (4, 6, {"kind": "log"})
