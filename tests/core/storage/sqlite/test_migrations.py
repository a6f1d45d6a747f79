import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from lexpand import Collection, StorageError, UnsupportedFormatError
from lexpand.storage.migration import plan_migrations
from lexpand.storage.sqlite.connection import DATABASE_FILE_NAME
from lexpand.storage.sqlite.migrations import MIGRATIONS
from lexpand.storage.sqlite.schema import FORMAT_VERSION
from tests.support.corpus import NOTES
from tests.support.results import get_document_ids

OLD_VERSION = FORMAT_VERSION - 2


@pytest.fixture
def database(index_location):
    """A connection to a collection of `NOTES` that claims `OLD_VERSION`. Migrations log to its table `steps`."""
    with Collection.open(index_location, start_worker=False) as collection:
        collection.add(NOTES)
    with closing(sqlite3.connect(index_location / "default" / DATABASE_FILE_NAME, autocommit=True)) as connection:
        connection.execute("CREATE TABLE steps (source_version INTEGER)")
        connection.execute(f"PRAGMA user_version = {OLD_VERSION}")
        yield connection


@pytest.fixture
def register_migration(monkeypatch, index_location):
    def register(source_version, fails=False):
        def migrate(connection, directory):
            assert directory.samefile(index_location / "default")
            connection.execute("INSERT INTO steps VALUES (?)", (source_version,))
            if fails:
                connection.execute("SELECT * FROM missing_table")

        monkeypatch.setitem(MIGRATIONS, source_version, migrate)

    return register


def read_version_and_steps(database):
    (version,) = database.execute("PRAGMA user_version").fetchone()
    return version, [source_version for (source_version,) in database.execute("SELECT source_version FROM steps")]


def assert_collection_is_searchable(index_location):
    with Collection.open(index_location, start_worker=False) as collection:
        assert get_document_ids(collection.search("heart")) == ["health/heart"]


def test_open_applies_migrations_in_order_and_once(database, register_migration, index_location):
    register_migration(OLD_VERSION + 1)
    register_migration(OLD_VERSION)
    for _ in range(2):
        assert_collection_is_searchable(index_location)
        assert read_version_and_steps(database) == (FORMAT_VERSION, [OLD_VERSION, OLD_VERSION + 1])


def test_failed_migration_rolls_back_its_step_and_resumes(database, register_migration, index_location):
    register_migration(OLD_VERSION)
    register_migration(OLD_VERSION + 1, fails=True)
    with pytest.raises(StorageError, match="missing_table"):
        Collection.open(index_location)
    assert read_version_and_steps(database) == (OLD_VERSION + 1, [OLD_VERSION])

    register_migration(OLD_VERSION + 1)
    assert_collection_is_searchable(index_location)
    assert read_version_and_steps(database) == (FORMAT_VERSION, [OLD_VERSION, OLD_VERSION + 1])


def test_concurrent_opens_apply_each_migration_once(database, register_migration, index_location, monkeypatch):
    register_migration(OLD_VERSION)
    register_migration(OLD_VERSION + 1)
    barrier = threading.Barrier(2, timeout=60)

    def plan_and_wait(*arguments):
        """Make both threads read the old version before either migrates."""
        barrier.wait()
        return plan_migrations(*arguments)

    monkeypatch.setattr("lexpand.storage.sqlite.connection.plan_migrations", plan_and_wait)
    with ThreadPoolExecutor(2) as executor:
        list(executor.map(assert_collection_is_searchable, [index_location] * 2))
    assert read_version_and_steps(database) == (FORMAT_VERSION, [OLD_VERSION, OLD_VERSION + 1])


def test_open_applies_no_migration_if_later_step_is_missing(database, register_migration, index_location, monkeypatch):
    monkeypatch.delitem(MIGRATIONS, OLD_VERSION + 1)
    register_migration(OLD_VERSION)
    with pytest.raises(UnsupportedFormatError, match=f"format {OLD_VERSION}.*index again"):
        Collection.open(index_location)
    assert read_version_and_steps(database) == (OLD_VERSION, [])


def test_open_rejects_newer_format(database, register_migration, index_location):
    register_migration(FORMAT_VERSION + 1)
    database.execute(f"PRAGMA user_version = {FORMAT_VERSION + 1}")
    with pytest.raises(UnsupportedFormatError, match=f"format {FORMAT_VERSION + 1}.*Upgrade"):
        Collection.open(index_location)
    assert read_version_and_steps(database) == (FORMAT_VERSION + 1, [])


def test_open_of_current_format_takes_no_write_lock(database, index_location, monkeypatch):
    monkeypatch.setattr("lexpand.storage.sqlite.connection._BUSY_TIMEOUT_SECONDS", 0)
    database.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
    database.execute("BEGIN IMMEDIATE")
    assert_collection_is_searchable(index_location)
