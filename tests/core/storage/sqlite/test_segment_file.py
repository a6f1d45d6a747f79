import os
import shutil
from types import SimpleNamespace

import pytest

from lexpand import Collection
from lexpand.storage.sqlite import segment_file
from tests.support.corpus import NOTES, generate_documents
from tests.support.files import POSIX_ONLY

MACOS_F_FULLFSYNC = 51


def get_segment_mtimes(index_location):
    return {file.name: file.stat().st_mtime for file in index_location.glob("*/*.postings")}


def test_copied_index_with_new_mtimes_opens_without_rebuild(collection, index_location, tmp_path):
    collection.add(NOTES)
    expected_result = collection.search("dough")
    collection.close()
    copied_location = shutil.copytree(index_location, tmp_path / "copy", copy_function=shutil.copy)
    with Collection.open(copied_location, start_worker=False) as copied:
        assert copied.search("dough") == expected_result
    assert get_segment_mtimes(copied_location) == get_segment_mtimes(index_location) != {}


@POSIX_ONLY
@pytest.mark.parametrize("supports_full_fsync", [True, False])
def test_write_on_macos_uses_full_fsync_if_supported(collection, index_location, monkeypatch, supports_full_fsync):
    fully_synced_inodes, plainly_synced_inodes = set(), set()

    def record_full_fsync(descriptor, command):
        if not supports_full_fsync:
            raise OSError("Operation not supported")
        assert command == MACOS_F_FULLFSYNC
        fully_synced_inodes.add(os.fstat(descriptor).st_ino)

    monkeypatch.setattr(segment_file, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setattr("fcntl.F_FULLFSYNC", MACOS_F_FULLFSYNC, raising=False)
    monkeypatch.setattr("fcntl.fcntl", record_full_fsync)
    monkeypatch.setattr(os, "fsync", lambda descriptor: plainly_synced_inodes.add(os.fstat(descriptor).st_ino))
    collection.add(generate_documents(1500))
    segment_inodes = {file.stat().st_ino for file in index_location.glob("*/*.postings")}
    assert segment_inodes
    assert segment_inodes <= (fully_synced_inodes if supports_full_fsync else plainly_synced_inodes)
