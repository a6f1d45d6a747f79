"""Deleted files are excluded from later syncs."""

import pytest

from lexpand import Collection, copy
from lexpand_indexer.discovery.roots import Roots
from lexpand_indexer.ingest.deletion import delete_documents
from lexpand_indexer.ingest.sync import FileSync
from tests.support.backends import ON_EVERY_BACKEND
from tests.support.files import write_files
from tests.support.results import get_skip_reasons, list_indexed_files

pytestmark = ON_EVERY_BACKEND


@pytest.fixture
def file_sync(collection, parser_pool, root_directory):
    """A sync that includes the whole root, like that of a server's watcher."""
    return FileSync(collection, Roots([root_directory]), parser_pool, include_roots=True)


def test_deleted_paths_are_excluded_until_named(collection, index_paths, file_sync, root_directory):
    write_files(root_directory, {"a.md": "river", "b.md": "stone", "docs/c.md": "cloud", "docs/d.md": "music"})
    file_sync.sync_paths([str(root_directory)])
    assert delete_documents(collection, ["a.md"], [root_directory / "docs"]).removed == 3
    write_files(root_directory, {"a.md": "edited", "docs/e.md": "paper"})
    file_sync.sync_paths([str(root_directory / "a.md"), str(root_directory / "docs/e.md")])
    file_sync.sync_paths([str(root_directory)])
    assert list_indexed_files(collection) == {"b.md"}
    assert get_skip_reasons(collection.status()).keys() == {"a.md", "docs"}
    index_paths(root_directory / "docs/c.md")
    file_sync.sync_paths([str(root_directory)])
    assert list_indexed_files(collection) == {"b.md", "docs/c.md"}
    assert index_paths().added == 0
    assert index_paths(root_directory / "docs").added == 2
    assert index_paths(root_directory / "a.md").added == 1


def test_collection_delete_excludes_file(collection, index_paths, file_sync, root_directory):
    write_files(root_directory, {"a.md": "river", "b.md": "stone"})
    index_paths()
    collection.delete("a.md")
    file_sync.sync_paths([str(root_directory)])
    index_paths()
    assert list_indexed_files(collection) == {"b.md"}
    assert index_paths(root_directory / "a.md").added == 1


def test_deleted_file_stays_excluded_when_its_directory_is_deleted_and_named(collection, index_paths, root_directory):
    write_files(root_directory, {"docs/a.md": "river", "docs/b.md": "stone"})
    index_paths()
    delete_documents(collection, ["docs/a.md"], [])
    delete_documents(collection, [], [root_directory / "docs"])
    index_paths(root_directory / "docs")
    assert list_indexed_files(collection) == {"docs/b.md"}


def test_delete_excludes_file_that_no_longer_exists(collection, index_paths, root_directory):
    write_files(root_directory, {"a.md": "river", "b.md": "stone"})
    index_paths()
    (root_directory / "a.md").unlink()
    collection.delete("a.md")
    write_files(root_directory, {"a.md": "river"})
    assert index_paths().added == 0


def test_copy_with_delete_does_not_exclude_files_from_target(collection, index_paths, root_directory, tmp_path):
    write_files(root_directory, {"a.md": "river"})
    index_paths()
    with Collection.open(tmp_path / "source", start_worker=False) as source:
        assert copy(source, collection, delete=True).removed == 1
    assert index_paths().added == 1


def test_delete_during_sync_excludes_file(collection, file_sync, root_directory, monkeypatch):
    monkeypatch.setattr("lexpand.utils.batching.MAX_BATCH_ITEM_COUNT", 1)
    write_files(root_directory, {f"{name}.md": "river" for name in "abcdefgh"})
    file_sync.sync_paths([str(root_directory)], lambda: delete_documents(collection, [], [root_directory / "c.md"]))
    assert list_indexed_files(collection) == {f"{name}.md" for name in "abdefgh"}
