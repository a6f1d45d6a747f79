"""An inline document takes precedence over a file with the same id, on every backend."""

from lexpand import Document
from lexpand.analysis.analyzer import Analyzer
from lexpand.storage.records import FileRecord
from tests.support.backends import ON_EVERY_BACKEND
from tests.support.results import get_document_ids

pytestmark = ON_EVERY_BACKEND


def write_file_documents(collection, files):
    """Write a document with the text "stone" and a record for each file. The file's name is the id."""
    analyzer = Analyzer("english")
    documents = [analyzer.analyze_document(Document(id=file.name, text="stone"), file=str(file)) for file in files]
    collection.store.write_files(documents, [], {str(file): FileRecord("1") for file in files})


def test_write_files_drops_document_and_record_if_inline_document_has_id(collection, tmp_path):
    collection.add([{"id": "a.md", "text": "river"}])
    write_file_documents(collection, [tmp_path / "a.md", tmp_path / "b.md"])
    assert collection.get("a.md").text == "river"
    assert get_document_ids(collection.search("stone")) == ["b.md"]
    with collection.store.open_snapshot() as snapshot:
        assert snapshot.get_source_files(["a.md", "b.md"]) == {"a.md": None, "b.md": str(tmp_path / "b.md")}
        assert snapshot.get_stat_signatures() == {str(tmp_path / "b.md"): "1"}


def test_inline_document_replaces_file_document_and_changes_revision(collection, tmp_path):
    write_file_documents(collection, [tmp_path / "a.md"])
    with collection.store.open_snapshot() as snapshot:
        old_revision = snapshot.get_sync_revision()
    assert collection.add([{"id": "a.md", "text": "river"}]).updated == 1
    assert collection.get("a.md").text == "river"
    with collection.store.open_snapshot() as snapshot:
        assert snapshot.get_source_files(["a.md"]) == {"a.md": None}
        assert snapshot.get_stat_signatures() == {}
        assert snapshot.get_sync_revision() != old_revision
