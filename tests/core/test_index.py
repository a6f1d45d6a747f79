import pytest

from lexpand import Collection, InvalidArgumentError, NotFoundError


@pytest.mark.parametrize(
    "name", ["", "../x", "a/b", "a\\b", "a#1", "*", "a'; --", "a\n", "\udcff", "con", "NUL", "lpt1"]
)
def test_open_rejects_invalid_collection_name_and_creates_nothing(tmp_path, name):
    with pytest.raises(InvalidArgumentError, match="collection name"):
        Collection.open(tmp_path / "index", name)
    assert not list(tmp_path.iterdir())


def test_open_without_create_lists_existing_collections(tmp_path):
    Collection.open(tmp_path, "notes").close()
    with pytest.raises(NotFoundError, match=r"no collection 'other'.*Choose one of: notes"):
        Collection.open(tmp_path, "other", create=False)
