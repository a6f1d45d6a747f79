import pytest

from lexpand import Collection
from lexpand.errors import StorageError, UnsupportedFormatError
from lexpand.storage.qdrant import keys
from lexpand.storage.qdrant.migrations import MIGRATIONS
from lexpand.storage.qdrant.operations import build_meta_update
from lexpand.storage.qdrant.schema import FORMAT_VERSION, META_POINT_ID
from tests.support.corpus import NOTES
from tests.support.results import get_document_ids


def get_format_version(points):
    return points.get_payload(META_POINT_ID)[keys.FORMAT_VERSION]


def set_format_version(points, version):
    points.apply_operations(build_meta_update({keys.FORMAT_VERSION: version}))


def test_open_store_applies_each_migration_once_in_order(collection, points, index_location, monkeypatch):
    collection.add(NOTES)
    set_format_version(points, FORMAT_VERSION - 2)
    source_versions = []
    for version in (FORMAT_VERSION - 1, FORMAT_VERSION - 2):
        monkeypatch.setitem(MIGRATIONS, version, lambda points: source_versions.append(get_format_version(points)))
    for _ in range(2):
        with Collection.open(index_location, start_worker=False) as reopened:
            assert get_document_ids(reopened.search("heart")) == ["health/heart"]
    assert source_versions == [FORMAT_VERSION - 2, FORMAT_VERSION - 1]
    assert get_format_version(points) == FORMAT_VERSION


def test_open_store_resumes_at_failed_migration(collection, points, index_location, monkeypatch):
    def fail_migration(points):
        raise StorageError("interrupted")

    applied_steps = []
    set_format_version(points, FORMAT_VERSION - 2)
    monkeypatch.setitem(MIGRATIONS, FORMAT_VERSION - 2, lambda _: applied_steps.append("first"))
    monkeypatch.setitem(MIGRATIONS, FORMAT_VERSION - 1, fail_migration)
    with pytest.raises(StorageError, match="interrupted"):
        Collection.open(index_location)
    assert get_format_version(points) == FORMAT_VERSION - 1
    monkeypatch.setitem(MIGRATIONS, FORMAT_VERSION - 1, lambda _: applied_steps.append("second"))
    Collection.open(index_location).close()
    assert (applied_steps, get_format_version(points)) == (["first", "second"], FORMAT_VERSION)


@pytest.mark.parametrize("version", [0, FORMAT_VERSION + 1])
def test_open_store_rejects_format_without_migration(collection, points, index_location, version):
    set_format_version(points, version)
    with pytest.raises(UnsupportedFormatError, match=f"format {version}"):
        Collection.open(index_location)
    assert get_format_version(points) == version


def test_write_rejects_format_upgraded_after_open(collection, points):
    set_format_version(points, 99)
    with pytest.raises(UnsupportedFormatError, match=r"format 99.*Upgrade Lexpand"):
        collection.add(NOTES)
