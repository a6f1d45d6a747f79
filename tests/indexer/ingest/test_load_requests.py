"""The assignment of document ids to files."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from lexpand_indexer.discovery.roots import Roots
from lexpand_indexer.ingest.sync import FileSync
from tests.support.backends import ON_EVERY_BACKEND
from tests.support.files import write_files
from tests.support.results import get_document_ids, list_indexed_files

pytestmark = ON_EVERY_BACKEND


def test_new_file_takes_no_id_of_another_file_or_inline_document(collection, index_paths, tmp_path):
    write_files(tmp_path, {"one/docs/a.md": "river", "two/docs/a.md": "stone", "two/docs/b.md": "cloud"})
    collection.add([{"id": "b.md", "text": "paper"}])
    first_root, second_root = tmp_path / "one/docs", tmp_path / "two/docs"
    index_paths(roots=[first_root])
    index_paths(roots=[second_root])
    assert index_paths(roots=[first_root, second_root]).unchanged == 3
    document_ids = get_document_ids(collection.search("river stone cloud paper"))
    assert set(document_ids) == {"a.md", "docs/a.md", "docs/b.md", "b.md"}


def test_file_gets_one_id_despite_links_and_concurrent_syncs(collection, index_paths, root_directory, tmp_path):
    write_files(root_directory, {"docs/a.md": "river"})
    (root_directory / "link").symlink_to(root_directory / "docs")
    (tmp_path / "alias").symlink_to(root_directory)
    with ThreadPoolExecutor() as executor:
        futures = [
            executor.submit(index_paths, roots=[root])
            for root in (root_directory, root_directory, root_directory / "docs")
        ]
    assert sum(future.result().added for future in futures) == 1
    roots = Roots([tmp_path / "alias", root_directory / "docs"])
    equivalent_paths = ["link/a.md", "./docs/../docs/a.md", str(tmp_path / "alias/docs")]
    assert index_paths(*map(roots.resolve_path, equivalent_paths)).added == 0
    assert len(list_indexed_files(collection)) == 1


def test_sync_never_replaces_or_removes_inline_document(collection, index_paths, parser_pool, root_directory):
    write_files(root_directory, {"a.md": "river", "b.md": "stone"})
    index_paths()
    collection.add([{"id": "a.md", "text": "paper"}])
    write_files(root_directory, {"c.md": "cloud"})
    original_write_files = collection.store.write_files

    def write_files_after_concurrent_add(*arguments):
        collection.add([{"id": "c.md", "text": "music"}])
        return original_write_files(*arguments)

    file_sync = FileSync(collection, Roots([root_directory]), parser_pool, include_roots=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(collection.store, "write_files", write_files_after_concurrent_add)
        file_sync.sync_paths([str(root_directory)])
    index_paths()
    assert list_indexed_files(collection) == {"root/a.md", "b.md", "root/c.md"}
    for file in root_directory.iterdir():
        file.unlink()
    assert index_paths().removed == 3
    assert (collection.get("a.md").text, collection.get("c.md").text) == ("paper", "music")
