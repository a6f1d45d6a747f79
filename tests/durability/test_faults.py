"""A disk fault or a corrupt file is repaired or gives a clear error, and never damages the index further."""

import os
import shutil
import sqlite3
import sys
from contextlib import closing

import anyio
import psutil
import pytest

from lexpand import Collection, CorruptIndexError, StorageError, UnsupportedFormatError, copy
from tests.support.corpus import NOTES, generate_documents
from tests.support.files import write_json_lines
from tests.support.mcp_client import call_tool, create_stdio_client
from tests.support.models import encode_pending
from tests.support.processes import has_exited, list_worker_processes, wait_until
from tests.support.results import get_document_ids

LINUX_ONLY = pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit and setpriv")
PAGE_SIZE = 16384


@pytest.fixture(autouse=True)
def disable_bytecode_cache(monkeypatch):
    """Under a file size limit, Python would write a truncated .pyc file, and every later import of it would fail."""
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")


@pytest.fixture
def database_file(index_location):
    return index_location / "default" / "collection.db"


def overwrite_bytes(file, offset, content):
    with file.open("r+b") as stream:
        stream.seek(offset)
        stream.write(content)


def truncate_keeping_mtime(file):
    stat = file.stat()
    os.truncate(file, 400)
    os.utime(file, ns=(stat.st_atime_ns, stat.st_mtime_ns))


def list_segment_files(index_location):
    return set(index_location.glob("*/*.postings"))


def read_collection_files(index_location):
    transient_names = {"collection.db-shm", "damaged"}
    return {
        file.name: file.read_bytes() for file in index_location.glob("default/*") if file.name not in transient_names
    }


@LINUX_ONLY
@pytest.mark.parametrize("max_file_bytes", [100_000, 400_000], ids=["in segment file", "in database"])
def test_full_disk_rolls_back_write_and_leaves_no_files(
    collection, index_location, root_directory, run_cli_process, max_file_bytes
):
    collection.add(NOTES)
    collection.compact()
    expected_result, old_segment_files = collection.search("heart river"), list_segment_files(index_location)
    records = [{"id": NOTES[0]["id"], "text": "x"}, *generate_documents(1000)]
    command = ["index", "--no-wait", "--records", write_json_lines(root_directory / "more.jsonl", records)]
    for _ in range(2):
        process = run_cli_process(*command, wrapper=["prlimit", f"--fsize={max_file_bytes}"])
        assert (process.returncode, process.stderr.count("\n")) == (1, 1)
        assert "disk may be full" in process.stderr
    assert collection.search("heart river") == expected_result
    assert len(list_segment_files(index_location) - old_segment_files) <= 1

    assert run_cli_process(*command).returncode == 0
    assert (collection.status().documents, len(list_segment_files(index_location))) == (1006, 1)


@LINUX_ONLY
def test_read_only_directory_is_named_in_error_and_left_unchanged(collection, index_location, run_cli_process):
    collection.add(NOTES)
    collection.close()
    expected_files = read_collection_files(index_location)
    for path in [index_location, *index_location.rglob("*")]:
        path.chmod(0o500)
    unprivileged_wrapper = ["setpriv", "--bounding-set=-dac_override,-fowner"] if os.geteuid() == 0 else []
    for command in (["delete", "health/heart"], ["worker", "--watch", "--collection", "new"]):
        process = run_cli_process(*command, wrapper=unprivileged_wrapper, timeout=120)
        assert (process.returncode, process.stderr.count("\n")) == (1, 1)
        assert str(index_location) in process.stderr
        assert "read and write permissions" in process.stderr
    assert read_collection_files(index_location) == expected_files


@pytest.mark.parametrize("is_mapped", [False, True])
@pytest.mark.parametrize(
    "corrupt_file",
    [
        pytest.param(lambda file: file.unlink(), id="deleted"),
        pytest.param(lambda file: os.truncate(file, 0), id="empty"),
        pytest.param(lambda file: os.truncate(file, 400), id="truncated"),
        pytest.param(truncate_keeping_mtime, id="truncated with same mtime"),
        pytest.param(lambda file: overwrite_bytes(file, 0, b"\xff" * 24), id="header"),
        pytest.param(lambda file: overwrite_bytes(file, file.stat().st_size // 2, b"\x7f"), id="one byte"),
        pytest.param(lambda file: file.write_bytes(min(file.parent.glob("bm25-*")).read_bytes()), id="other segment"),
    ],
)
def test_corrupt_segment_file_is_rebuilt(notes, collection, index_location, corrupt_file, is_mapped):
    if is_mapped and sys.platform == "win32":
        pytest.skip("Windows does not allow changes to a mapped file")
    copy(notes, collection)
    collection.close()
    with Collection.open(index_location, start_worker=False) as reopened:
        if is_mapped:
            reopened.search("cardiac dough")
        (segment_file,) = index_location.glob("*/splade-*")
        corrupt_file(segment_file)
        assert reopened.search("cardiac dough") == notes.search("cardiac dough")
    assert list(index_location.glob("*/splade-*")) not in ([segment_file], [])


@pytest.mark.parametrize(
    "corrupt_file",
    [
        pytest.param(lambda file: os.truncate(file, 0), id="empty"),
        pytest.param(lambda file: os.truncate(file, 50_000), id="truncated"),
        pytest.param(lambda file: overwrite_bytes(file, 0, b"garbage" * 10), id="header"),
        pytest.param(lambda file: overwrite_bytes(file, PAGE_SIZE, b"garbage" * 10_000), id="tables"),
    ],
)
def test_corrupt_database_is_named_in_error_and_left_unchanged(collection, index_location, database_file, corrupt_file):
    collection.add(NOTES)
    collection.close()
    corrupt_file(database_file)
    expected_files = read_collection_files(index_location)
    operations = [
        lambda reopened: reopened.search("heart"),
        lambda reopened: reopened.add(generate_documents(1)),
        Collection.compact,
    ]
    for run_operation in operations:
        with (
            pytest.raises(CorruptIndexError, match=r"default.collection\.db.*is damaged"),
            Collection.open(index_location, start_worker=False) as reopened,
        ):
            run_operation(reopened)
    assert read_collection_files(index_location) == expected_files


def test_detected_corruption_blocks_writes_until_backup_is_restored(
    collection, index_location, database_file, run_cli_process
):
    collection.add(NOTES)
    collection.close()
    with closing(sqlite3.connect(database_file)) as connection:  # Searches do not read this table.
        (page_number,) = connection.execute("SELECT rootpage FROM sqlite_schema WHERE name = 'choices'").fetchone()
    backup = database_file.read_bytes()
    overwrite_bytes(database_file, (page_number - 1) * PAGE_SIZE, b"garbage")
    expected_files = read_collection_files(index_location)
    with Collection.open(index_location, start_worker=False) as reopened:
        assert get_document_ids(reopened.search("heart")) == ["health/heart"]
        with pytest.raises(CorruptIndexError):
            reopened.compact()
    assert "database is damaged" in run_cli_process("delete", "health/heart").stderr
    assert read_collection_files(index_location) == expected_files

    database_file.write_bytes(backup)
    assert run_cli_process("delete", "health/heart").returncode == 0


def test_newer_format_is_rejected_by_open_and_new_connections(collection, index_location, database_file):
    collection.add(NOTES)
    with closing(sqlite3.connect(database_file)) as connection:
        connection.execute("PRAGMA user_version = 99")
    with pytest.raises(UnsupportedFormatError, match=r"format 99.*Upgrade"):
        collection.delete("health/heart")
    collection.close()
    expected_files = read_collection_files(index_location)
    with pytest.raises(UnsupportedFormatError, match=r"format 99.*Upgrade"):
        Collection.open(index_location)
    assert read_collection_files(index_location) == expected_files


def test_write_to_deleted_and_recreated_index_fails(collection, index_location):
    shutil.rmtree(index_location)
    with Collection.open(index_location, start_worker=False), pytest.raises(StorageError, match="deleted or replaced"):
        collection.add(NOTES)


def test_open_rejects_directory_that_lost_its_database(collection, index_location, database_file):
    collection.add(NOTES)
    collection.close()
    database_file.unlink()
    with pytest.raises(CorruptIndexError, match=r"files but no collection\.db"):
        Collection.open(index_location)


def test_corrupt_collection_does_not_block_encoding_of_others(collection, index_location, run_cli_process):
    (index_location / "broken").mkdir()
    (index_location / "broken" / "collection.db").write_bytes(b"garbage" * 1000)
    collection.add(NOTES)
    encode_pending(collection)
    assert collection.status().pending == 0
    process = run_cli_process("worker")
    assert (process.returncode, process.stdout) == (1, "")
    assert "broken: cannot use" in process.stderr


@LINUX_ONLY
@pytest.mark.anyio
async def test_server_reports_full_disk_and_resumes_encoding_afterwards(collection, index_location):
    import resource  # Windows lacks this module.

    collection.add(generate_documents(100))
    async with create_stdio_client("--index", index_location) as client:
        (worker,) = wait_until(lambda: list_worker_processes(index_location))
        server = worker.parent()
        for process in (server, worker):
            process.rlimit(psutil.RLIMIT_FSIZE, (1000, resource.RLIM_INFINITY))
        wait_until(lambda: has_exited(worker))
        with anyio.fail_after(120):
            while "disk may be full" not in (await call_tool(client, "search", query="heart"))["notice"]:
                await anyio.sleep(0.05)
        assert list_worker_processes(index_location) == []

        server.rlimit(psutil.RLIMIT_FSIZE, (resource.RLIM_INFINITY, resource.RLIM_INFINITY))
        wait_until(lambda: not collection.status().pending)
        assert collection.status().set_aside == []
