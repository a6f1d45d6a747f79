from contextlib import closing
from pathlib import Path

from lexpand import Collection
from lexpand.storage.sqlite.connection import Database
from tests.support.corpus import NOTES
from tests.support.files import POSIX_ONLY
from tests.support.results import get_document_ids


@POSIX_ONLY
def test_database_opens_on_unc_path(index_location, monkeypatch):
    # The URI of a UNC path has the host as its authority. Here the path's first component takes that role.
    get_uri = Path.as_uri
    monkeypatch.setattr(Path, "as_uri", lambda path: get_uri(path).replace("file:///", "file://"))
    with Collection.open(index_location / "a #1?", start_worker=False) as collection:
        collection.add(NOTES)
        assert get_document_ids(collection.search("heart")) == ["health/heart"]


def test_connection_enables_full_fsync(collection, index_location):
    with closing(Database(index_location / "default")) as database, database.begin_transaction() as connection:
        assert connection.execute("PRAGMA fullfsync").fetchone() == (1,)
