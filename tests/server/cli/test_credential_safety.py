"""Commands report redactions, and remove credentials that an earlier release indexed."""

import subprocess
import sys
from pathlib import Path

import pytest

from lexpand import Document
from lexpand.analysis.analyzer import Analyzer
from lexpand.storage.records import FileRecord
from tests.support.backends import ON_EVERY_BACKEND
from tests.support.files import write_files
from tests.support.results import list_indexed_files

PASSWORD = "kq7Zt" + "Vm2xRw9p"
CONFIG = f"host: river\npassword: {PASSWORD}\nport: 5432\n"
LOADER_VERSION_WITHOUT_REDACTION = 1

FIND_FILES_SCRIPT = """
import pathlib, sys
print(*(file for file in sys.argv[2:] if sys.argv[1].encode() in pathlib.Path(file).read_bytes()))
"""


def find_files_containing(directory, text):
    """Read in a subprocess, because closing a file in this process would release SQLite's locks on it."""
    files = filter(Path.is_file, directory.rglob("*"))
    return subprocess.check_output([sys.executable, "-c", FIND_FILES_SCRIPT, text, *files], text=True).split()


def index_without_redaction(collection, root_directory, contents_by_path):
    write_files(root_directory, contents_by_path)
    for file in root_directory.iterdir():
        document = Analyzer("english").analyze_document(Document(id=file.name, text=file.read_text()), file=str(file))
        stat = file.stat()
        stat_signature = f"{stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns} {LOADER_VERSION_WITHOUT_REDACTION}"
        collection.store.write_files([document], [], {str(file): FileRecord(stat_signature)})


@ON_EVERY_BACKEND
def test_status_counts_redactions_per_file(run_cli, collection, index_paths, root_directory):
    write_files(root_directory, {"config.yaml": CONFIG, "a.md": "river"})
    assert index_paths().skipped == []
    status = run_cli("status", "--json")
    assert (status["redactions"], status["redacted_files"], status["skipped"]) == ({"config.yaml": 1}, 1, [])
    assert "Credentials redacted in config.yaml: 1" in run_cli("status")
    write_files(root_directory, {"config.yaml": "host: river\n"})
    index_paths()
    assert collection.status().redactions == {}


def test_compact_removes_unredacted_text_of_missing_file(run_cli, collection, index_location, root_directory, tmp_path):
    index_without_redaction(collection, root_directory, {"config.yaml": CONFIG, "a.md": "river"})
    root_directory.rename(tmp_path / "unmounted")
    assert "Removed config.yaml" in run_cli("compact")
    assert find_files_containing(index_location, PASSWORD) == []
    assert list_indexed_files(collection) == {"a.md"}


@pytest.mark.parametrize("command", ["index", "compact"])
def test_command_purges_text_indexed_without_redaction(run_cli, collection, index_location, root_directory, command):
    index_without_redaction(collection, root_directory, {"config.yaml": CONFIG, "password.txt": PASSWORD})
    assert find_files_containing(index_location, PASSWORD)
    run_cli(*(["index", root_directory, "--no-wait"] if command == "index" else ["compact"]))
    assert find_files_containing(index_location, PASSWORD) == []
    assert list_indexed_files(collection) == {"config.yaml"}
    assert "port: 5432" in collection.get("config.yaml").text
