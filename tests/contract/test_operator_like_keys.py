"""A stored metadata key that is spelled like an operator is an ordinary key in `where`."""

from tests.support.backends import ON_EVERY_BACKEND
from tests.support.corpus import NOTES
from tests.support.results import get_document_ids


@ON_EVERY_BACKEND
def test_where_filters_by_stored_key_named_like_operator(collection):
    collection.add([*NOTES, {"id": "a", "text": "river", "metadata": {"title": {"en": "river", "lt": "upė"}}}])
    assert get_document_ids(collection.search("river", where={"title": {"lt": "upė"}})) == ["a"]
    assert get_document_ids(collection.search("river", where={"title": {"lt": "akmuo"}})) == []
    assert get_document_ids(collection.search("river", where={"title": {"en": []}})) == []
