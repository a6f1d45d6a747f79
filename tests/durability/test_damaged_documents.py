"""Compaction detects stored text that fails its checksum, and repairs what it can."""

import sqlite3
from contextlib import closing

import pytest

from lexpand import Collection, CorruptIndexError
from lexpand.storage.sqlite.connection import DATABASE_FILE_NAME
from tests.support.backends import ON_QDRANT
from tests.support.corpus import NOTES
from tests.support.files import write_files


def replace_stored_bytes(index_location, old_bytes, new_bytes):
    """Modify the database file directly, as a failing disk does."""
    database_file = index_location / "default" / DATABASE_FILE_NAME
    with closing(sqlite3.connect(database_file)) as connection:
        connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    content = database_file.read_bytes()
    assert old_bytes in content
    database_file.write_bytes(content.replace(old_bytes, new_bytes))


@pytest.mark.parametrize("damaged_text", [b"pay 900 euros", b"pay \xff00 euros"], ids=["digit", "invalid UTF-8"])
def test_compact_reloads_damaged_files_and_names_damaged_inline_documents(
    run_cli, index_location, root_directory, damaged_text
):
    inline_document = {"id": "invoice", "text": "Please pay 100 euros."}
    write_files(root_directory, {"a.md": "We pay 100 euros.", "deleted.md": "They pay 100 euros.", "b.md": "river"})
    run_cli("index", root_directory, "--no-wait")
    with Collection.open(index_location, start_worker=False) as collection:
        collection.add([inline_document, *NOTES])
    (root_directory / "deleted.md").unlink()
    replace_stored_bytes(index_location, b"pay 100 euros", damaged_text)
    output = run_cli("compact", exit_code=1)
    assert "a.md was damaged. The document was read again" in output
    assert "deleted.md was damaged. The document was removed" in output
    assert "damaged: 'invoice'. Add them again" in output
    with Collection.open(index_location, start_worker=False) as collection:
        assert collection.get("a.md").text == "We pay 100 euros."
        assert collection.add([inline_document]).updated == 1
        assert collection.get("invoice").text == inline_document["text"]
    assert "damaged" not in run_cli("compact")


@ON_QDRANT
def test_compact_detects_damaged_text_in_qdrant(run_cli, collection, index_paths, root_directory):
    # Imported here, so that the other tests do not load qdrant-client.
    from lexpand.storage.qdrant import conditions, keys, operations

    write_files(root_directory, {"a.md": "river"})
    index_paths()
    collection.add(NOTES)
    damaged_points = conditions.match_all(conditions.match_values(keys.DOCUMENT_ID, ["a.md", "health/heart"]))
    collection.store._points.apply_operations(operations.build_payload_update(damaged_points, {keys.TEXT: "other"}))
    assert "damaged: 'health/heart'" in run_cli("compact", exit_code=1)
    assert collection.get("a.md").text == "river"
    assert collection.add(NOTES).updated == 1


def test_compact_detects_damaged_metadata(index_location):
    with Collection.open(index_location, start_worker=False) as collection:
        collection.add(NOTES)
    replace_stored_bytes(index_location, b'"year": 2031', b'"year": 2039')
    with (
        Collection.open(index_location, start_worker=False) as collection,
        pytest.raises(CorruptIndexError, match="'health/heart'"),
    ):
        collection.compact()
