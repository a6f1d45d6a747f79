"""Incremental syncs of a collection with directories."""

import os
import random
import shutil

import pytest

from lexpand import Collection
from lexpand_indexer.discovery.roots import Roots
from lexpand_indexer.ingest.sync import FileSync
from tests.support.backends import ON_EVERY_BACKEND
from tests.support.corpus import generate_documents
from tests.support.files import write_files
from tests.support.models import encode_pending
from tests.support.results import get_document_ids, get_skip_reasons, list_indexed_files

pytestmark = ON_EVERY_BACKEND


def get_counts(result):
    return result.added, result.updated, result.unchanged, result.removed


@pytest.fixture
def file_sync(collection, parser_pool, root_directory):
    """A sync that includes the whole root, like that of a server's watcher."""
    return FileSync(collection, Roots([root_directory]), parser_pool, include_roots=True)


def test_sync_applies_additions_edits_renames_and_deletions(collection, index_paths, root_directory):
    write_files(
        root_directory, {"a.md": "# Rivers\n\nThe river.", "sub/b.txt": "stone", "c.txt": "cloud", "d.txt": "music"}
    )
    collection.add([{"id": "inline", "text": "paper"}])
    assert index_paths().added == 4
    (hit,) = collection.search("river").hits
    assert (hit.document, hit.title, hit.trail, hit.location) == ("a.md", "Rivers", "", "lines 1-3")
    write_files(root_directory, {"sub/b.txt": "\x1b[32mwheel\x1b[0m"})
    (root_directory / "c.txt").unlink()
    (root_directory / "d.txt").rename(root_directory / "e.txt")
    assert get_counts(index_paths()) == (1, 1, 1, 2)
    assert set(get_document_ids(collection.search("stone cloud wheel music paper"))) == {"sub/b.txt", "e.txt", "inline"}
    assert get_document_ids(collection.search("wheel music", path=str(root_directory / "sub"))) == ["sub/b.txt"]
    assert get_document_ids(collection.search("music paper", path="*.txt", limit=1)) == ["e.txt"]


def test_sync_does_not_reload_unchanged_files(file_sync, root_directory):
    write_files(root_directory, {"a.md": "river", "b.md": "stone", "c.bin": b"\0", "d.pdf": "damaged"})
    file_sync.sync_paths([str(root_directory)])
    assert file_sync.total_count == 4
    file_sync.sync_paths([str(root_directory)])
    assert file_sync.total_count == 0
    os.utime(root_directory / "a.md")
    assert get_counts(file_sync.sync_paths([str(root_directory)])) == (0, 0, 0, 0)
    assert file_sync.total_count == 1


def test_sync_detects_edit_with_same_size_and_mtime(collection, index_paths, root_directory):
    write_files(root_directory, {"a.md": "river"})
    index_paths()
    old_status = (root_directory / "a.md").stat()
    write_files(root_directory, {"a.md": "stone"})
    os.utime(root_directory / "a.md", ns=(old_status.st_atime_ns, old_status.st_mtime_ns))
    assert index_paths().updated == 1
    assert get_document_ids(collection.search("stone")) == ["a.md"]


def test_sync_queues_only_changed_passages_for_encoding(collection, index_paths, root_directory, monkeypatch):
    monkeypatch.setattr("lexpand.utils.batching.MAX_BATCH_ITEM_COUNT", 2)
    functions = [f"def step_{number}():\n    return {number}\n\n\n" for number in range(20)]
    notes = {f"old/{document['id']}.txt": document["text"] for document in generate_documents(7)}
    write_files(root_directory, {"old/a.py": "".join(functions)} | notes)
    index_paths()
    encode_pending(collection)
    write_files(
        root_directory,
        {"old/a.py": "def first():\n    pass\n\n\n" + "".join(functions).replace("return 7", "return -7")},
    )
    assert index_paths().pending == 2
    encode_pending(collection)
    (root_directory / "old/doc0.txt").rename(root_directory / "old/other.txt")
    (root_directory / "old").rename(root_directory / "new")
    result = index_paths()
    assert (result.added, result.removed, result.pending) == (8, 8, 0)
    assert get_document_ids(collection.search("other", mode="bm25")) == ["new/other.txt"]
    assert not collection.search("old", mode="bm25").hits


def test_sync_does_not_follow_link_that_replaces_directory(
    collection, index_paths, file_sync, root_directory, tmp_path
):
    write_files(tmp_path, {"root/docs/sub/a.md": "river", "outside/sub/a.md": "stone"})
    index_paths(root_directory / "docs/sub")
    shutil.rmtree(root_directory / "docs")
    (root_directory / "docs").symlink_to(tmp_path / "outside")
    file_sync.sync_paths([str(root_directory / "docs/sub/a.md")])
    assert list_indexed_files(collection) == set()
    file_sync.sync_paths([str(root_directory)])
    assert list_indexed_files(collection) == set()


def read_file_texts(collection):
    return {document_id: collection.get(document_id).text for document_id in list_indexed_files(collection)}


@pytest.mark.parametrize("seed", range(4))
def test_random_incremental_syncs_equal_full_sync(collection, file_sync, parser_pool, root_directory, tmp_path, seed):
    generator = random.Random(seed)
    subdirectories = ["", "a/", "a/b/", "c/", "build/", ".hidden/"]
    for step in range(40):
        directory = root_directory / generator.choice(subdirectories)
        name = generator.choice(["x.md", "y.py", "z.log", ".env"])
        changed_paths = [directory / name]
        action = generator.choice(["write", "write", "write", "delete", "ignore", "move"])
        if action == "write":
            write_files(directory, {name: generator.choice([f"word{step}", "", "\0"])})
        elif action == "delete":
            (directory / name).unlink(missing_ok=True)
        elif action == "ignore":
            rules = generator.choice(["", "*.log", "b/", "/x.md", "!z.log"])
            write_files(directory, {generator.choice([".gitignore", ".lexpandignore"]): rules})
            changed_paths = [directory]
        elif directory != root_directory and directory.exists():
            changed_paths = [directory, directory.rename(root_directory / f"moved{step}")]
        file_sync.sync_paths(map(str, changed_paths))
    with Collection.open(tmp_path / "reference", start_worker=False) as reference:
        FileSync(reference, Roots([root_directory]), parser_pool).add_paths([root_directory])
        assert read_file_texts(collection) == read_file_texts(reference)


def test_reworded_skip_reason_changes_no_document(collection, index_paths, file_sync, root_directory, monkeypatch):
    """A skip reason is also the stored stat signature of its path, and its wording can change between releases."""
    write_files(root_directory, {"a.md": "river", "node_modules/named/b.md": "stone", "node_modules/c.md": "cloud"})
    with monkeypatch.context() as patch:
        patch.setattr("lexpand_indexer.discovery.exclusions.GENERATED_DIRECTORY", "has an older reason")
        index_paths(root_directory, root_directory / "node_modules/named")
    monkeypatch.setattr(collection.store, "compact", lambda: pytest.fail("the sync compacted the collection"))
    assert get_counts(file_sync.sync_paths([str(root_directory)])) == (0, 0, 0, 0)
    assert file_sync.total_count == 0
    assert list_indexed_files(collection) == {"a.md", "node_modules/named/b.md"}
    assert get_skip_reasons(collection.status()) == {"node_modules": "is a dependency or build directory"}
