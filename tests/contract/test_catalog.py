"""Several collections in one index, on every backend."""

import pytest

from lexpand import Collection, InvalidArgumentError, NotFoundError
from tests.support.backends import ON_EVERY_BACKEND

pytestmark = ON_EVERY_BACKEND


def test_collections_do_not_share_documents(collection, index_location):
    collection.add([{"id": "a", "text": "river"}])
    with Collection.open(index_location, "Other", start_worker=False) as other:
        assert other.search("river").hits == []
        assert other.status().collections == ["default", "other"]


def test_open_rejects_collection_name_with_path(index_location):
    with pytest.raises(InvalidArgumentError, match=r"collection name '\.\./x'"):
        Collection.open(index_location, "../x")


def test_open_without_create_lists_existing_collections(collection, index_location):
    Collection.open(index_location, "Other", start_worker=False).close()
    with pytest.raises(NotFoundError, match=r"'third'.*default, other"):
        Collection.open(index_location, "third", create=False)
