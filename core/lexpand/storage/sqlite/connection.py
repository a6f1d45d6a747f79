"""A collection's SQLite database: creation, migration, connections, transactions and error translation."""

import errno
import os
import re
import shutil
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from lexpand.errors import CorruptIndexError, DiskFullError, InvalidArgumentError, StorageError
from lexpand.query.path_patterns import compile_path_matcher
from lexpand.storage.migration import check_format_version, plan_migrations
from lexpand.storage.records import INITIAL_MODELS
from lexpand.storage.sqlite import meta_table
from lexpand.storage.sqlite.migrations import MIGRATIONS
from lexpand.storage.sqlite.schema import FORMAT_VERSION, SCHEMA
from lexpand.utils.locks import create_lock

DATABASE_FILE_NAME = "collection.db"
_BUSY_TIMEOUT_SECONDS = 300
_CHECKPOINT_RETRY_SECONDS = 0.05
_CONNECTION_PRAGMAS = """
PRAGMA foreign_keys = ON;
PRAGMA fullfsync = ON;  -- On macOS, a plain fsync does not flush the drive's cache. Other platforms ignore this.
PRAGMA synchronous = FULL;
PRAGMA secure_delete = ON;  -- Overwrite deleted text.
PRAGMA journal_size_limit = 67108864;  -- Shrink the write-ahead log after a large write.
"""


class _FailureKind(NamedTuple):
    error_type: type[StorageError]
    fix: str


_DISK_FULL = _FailureKind(DiskFullError, "The disk may be full, or a quota reached. Free some space, and try again.")
_ACCESS_DENIED = _FailureKind(
    StorageError, "Check the read and write permissions of that directory, or choose another index."
)
_CORRUPT = _FailureKind(
    CorruptIndexError,
    "The database is damaged, and was left unchanged. Restore a backup, or move its directory away and index again.",
)
_BUSY = _FailureKind(
    StorageError, f"Another process has locked it for {_BUSY_TIMEOUT_SECONDS} s. Wait for that process, or stop it."
)
_UNKNOWN = _FailureKind(StorageError, "Check that file, its permissions and its disk.")
_FAILURE_KINDS_BY_SQLITE_CODE = {
    sqlite3.SQLITE_FULL: _DISK_FULL,
    sqlite3.SQLITE_IOERR: _DISK_FULL,
    sqlite3.SQLITE_READONLY: _ACCESS_DENIED,
    sqlite3.SQLITE_CANTOPEN: _ACCESS_DENIED,
    sqlite3.SQLITE_PERM: _ACCESS_DENIED,
    sqlite3.SQLITE_CORRUPT: _CORRUPT,
    sqlite3.SQLITE_NOTADB: _CORRUPT,
    sqlite3.SQLITE_BUSY: _BUSY,
}


class Database:
    """A connection pool, so that no thread's read waits for another thread's write. The constructor migrates."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._file = directory / DATABASE_FILE_NAME
        # While this file exists, every write runs an integrity check first, so no process writes to a corrupt database.
        self._corruption_marker_path = directory / "damaged"
        self._idle_connections: list[sqlite3.Connection] = []
        self._initial_stat = self._file.stat()
        if not self._initial_stat.st_size:  # SQLite would treat it as a new database, and delete its write-ahead log.
            raise self._record_failure("the file is empty", _CORRUPT)
        try:
            self._apply_migrations()
        except BaseException:
            self.close()
            raise

    @contextmanager
    def begin_transaction(self, *, write: bool = False) -> Iterator[sqlite3.Connection]:
        """Yield a connection in a transaction. Writes are serialized across processes, and increment the generation."""
        with self._borrow_connection() as connection:
            connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            # In every transaction, because a later release can migrate the database while it is open here.
            check_format_version(self._directory, read_format_version(connection), FORMAT_VERSION)
            if write and self._corruption_marker_path.exists():
                self._run_integrity_check(connection)
            yield connection
            if write:
                meta_table.increment_counter(connection, meta_table.GENERATION)
            connection.commit()

    def check_integrity(self) -> None:
        """Read every page, and raise `CorruptIndexError` if the database is corrupt."""
        with self.begin_transaction() as connection:
            self._run_integrity_check(connection)

    def vacuum(self) -> None:
        """Rewrite the database, and truncate the write-ahead log, which holds earlier versions of pages."""
        with self._borrow_connection() as connection:
            try:
                connection.execute("VACUUM")
            finally:  # If the disk is full, the log has consumed the remaining space.
                self._truncate_log(connection)

    def close(self) -> None:
        while self._idle_connections:
            self._idle_connections.pop().close()

    def _apply_migrations(self) -> None:
        """Upgrade an older format, in one transaction per version. The current format takes no write lock."""
        with self._borrow_connection() as connection:
            migrations = plan_migrations(self._directory, read_format_version(connection), FORMAT_VERSION, MIGRATIONS)
            if migrations:
                self._run_integrity_check(connection)
            for source_version, migrate in migrations.items():
                connection.execute("BEGIN IMMEDIATE")
                # Another process can have applied this step while this one waited for the write lock.
                if read_format_version(connection) == source_version:
                    migrate(connection, self._directory)
                    connection.execute(f"PRAGMA user_version = {source_version + 1}")
                connection.commit()

    @contextmanager
    def _borrow_connection(self) -> Iterator[sqlite3.Connection]:
        """Yield a pooled connection, translate its errors, and roll back whatever is left uncommitted."""
        connection = None
        try:
            self._check_file_identity()
            connection = self._acquire_connection()
            yield connection
        except (sqlite3.Error, OSError) as error:
            raise self._record_failure(str(error), _classify_error(error)) from error
        except UnicodeEncodeError as error:
            raise InvalidArgumentError(f"{error.object[:80]!r} is not valid Unicode. Enter it again.") from error
        finally:
            if connection is not None:
                connection.rollback()
                self._idle_connections.append(connection)

    def _acquire_connection(self) -> sqlite3.Connection:
        try:
            return self._idle_connections.pop()
        except IndexError:
            connection = open_connection(self._file, _BUSY_TIMEOUT_SECONDS)
            connection.create_function("path_matches", 2, _matches_path)
            return connection

    def _record_failure(self, cause: str, kind: _FailureKind) -> StorageError:
        """Return the error to raise. For corruption, also create the marker file."""
        if kind is _CORRUPT:
            with suppress(OSError):
                self._corruption_marker_path.touch(mode=0o600)
        return kind.error_type(f"cannot use {self._file}: {cause}. {kind.fix}")

    def _run_integrity_check(self, connection: sqlite3.Connection) -> None:
        (report,) = connection.execute("PRAGMA quick_check(1)").fetchone()
        if report != "ok":
            raise self._record_failure(report.splitlines()[-1], _CORRUPT)
        self._corruption_marker_path.unlink(missing_ok=True)

    def _truncate_log(self, connection: sqlite3.Connection) -> None:
        """Checkpoint with retries: SQLite waits for readers and writers, but not for another process's checkpoint."""
        deadline = time.monotonic() + _BUSY_TIMEOUT_SECONDS
        while True:
            is_busy, _, _ = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
            if not is_busy:
                return
            if time.monotonic() > deadline:
                raise self._record_failure("its write-ahead log is in use", _BUSY)
            time.sleep(_CHECKPOINT_RETRY_SECONDS)

    def _check_file_identity(self) -> None:
        """Reject a deleted or replaced file. SQLite would keep using the unlinked one, and its writes would be lost."""
        with suppress(FileNotFoundError):
            if os.path.samestat(self._file.stat(), self._initial_stat):
                return
        raise StorageError(f"{self._file} was deleted or replaced while in use. Restart the server or program.")


def create_database(directory: Path) -> None:
    """Atomically create an empty collection that only the user can access, unless another process already has."""
    temporary_directory = directory.with_name(".new")
    try:
        directory.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with create_lock(directory.with_name("create.lock")):
            if (directory / DATABASE_FILE_NAME).exists():
                return
            if directory.is_dir() and any(directory.iterdir()):
                raise CorruptIndexError(
                    f"{directory} contains files but no {DATABASE_FILE_NAME}. Restore it, or move the directory away."
                )
            shutil.rmtree(temporary_directory, ignore_errors=True)  # A killed process can have left it.
            temporary_directory.mkdir(mode=0o700)
            database_file = temporary_directory / DATABASE_FILE_NAME
            database_file.touch(mode=0o600)  # SQLite gives the write-ahead log the same mode.
            with closing(open_connection(database_file, _BUSY_TIMEOUT_SECONDS)) as connection:
                connection.executescript(SCHEMA)
                for field, model_name in INITIAL_MODELS.items():
                    meta_table.write_values(connection, {meta_table.MODEL_NAMES[field].requested_model: model_name})
            with suppress(FileNotFoundError):  # Windows cannot rename onto a directory, even an empty one.
                directory.rmdir()
            temporary_directory.rename(directory)
    except (sqlite3.Error, OSError) as error:
        kind = _classify_error(error)
        raise kind.error_type(f"cannot create {directory}: {error}. {kind.fix}") from error


def open_connection(file: Path, busy_timeout_seconds: float) -> sqlite3.Connection:
    """Open an existing database file, and apply `_CONNECTION_PRAGMAS`."""
    # SQLite rejects a URI with an authority, so the host of a UNC path goes into the path: file:////host/share.
    uri = re.sub(r"^file://(?!/)", "file:////", file.as_uri()) + "?mode=rw"
    connection = sqlite3.connect(
        uri, timeout=busy_timeout_seconds, isolation_level=None, check_same_thread=False, uri=True
    )
    try:
        connection.executescript(_CONNECTION_PRAGMAS)
    except sqlite3.Error:
        connection.close()
        raise
    return connection


def read_format_version(connection: sqlite3.Connection) -> int:
    version: int = connection.execute("PRAGMA user_version").fetchone()[0]
    return version


def _matches_path(pattern: str, path: str | None) -> bool:
    """Implement the SQL function `path_matches`."""
    return path is not None and compile_path_matcher(pattern)(path)


def _classify_error(error: sqlite3.Error | OSError) -> _FailureKind:
    if isinstance(error, OSError):
        return _DISK_FULL if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG) else _ACCESS_DENIED
    primary_result_code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    return _FAILURE_KINDS_BY_SQLITE_CODE.get(primary_result_code, _UNKNOWN)
