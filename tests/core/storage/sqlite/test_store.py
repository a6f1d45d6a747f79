import subprocess
import sys
from pathlib import Path

from lexpand.analysis.tokenizer import hash_term
from lexpand.storage.records import IndexField
from lexpand.storage.sqlite.connection import Database
from lexpand.storage.sqlite.postings import Postings
from lexpand.storage.sqlite.segment_file import SegmentFile
from tests.support.corpus import NOTES, generate_documents
from tests.support.models import encode_pending


def list_files_with_secret(directory):
    """Search in a subprocess, because closing a database file here would release SQLite's POSIX locks on it."""
    script = "import pathlib, sys; print(*(f for f in sys.argv[1:] if b'xyzzy' in pathlib.Path(f).read_bytes()))"
    return subprocess.check_output([sys.executable, "-c", script, *filter(Path.is_file, directory.rglob("*"))]).split()


def create_secret_document(number):
    return {"id": f"xyzzy{number}", "title": "xyzzy", "text": "xyzzy heart " * number, "metadata": {"xyzzy": 1}}


def test_compact_removes_deleted_text_from_every_file(collection, index_location, run_cli_process):
    collection.add([create_secret_document(20), *generate_documents(20)])
    encode_pending(collection)
    for number in range(1, 400, 20):
        collection.add([create_secret_document(number), create_secret_document(1) | {"id": f"doc{number}"}])
        collection.add(generate_documents(20, seed=number))
    collection.add(generate_documents(400))
    collection.delete(f"xyzzy{number}" for number in range(400))
    assert collection.search("xyzzy").hits == []
    assert list_files_with_secret(index_location)

    assert run_cli_process("compact").returncode == 0

    assert list_files_with_secret(index_location) == []
    (segment_path,) = index_location.glob("*/bm25-*")
    term_ids = Postings.deserialize(IndexField.TERMS, SegmentFile(segment_path).content).term_ids
    assert hash_term("xyzzi") not in term_ids  # The stem of "xyzzy".
    assert hash_term("heart") in term_ids
    assert len(collection.search("heart", 100).hits) == 100


def test_compact_skips_integrity_check_only_directly_after_verification(collection, monkeypatch):
    checks = []
    monkeypatch.setattr(Database, "check_integrity", lambda database: checks.append(database))
    collection.add(NOTES)

    collection.compact()
    assert len(checks) == 1
    collection.store.compact()
    assert len(checks) == 2
    collection.compact(reload_files=lambda _: collection.delete("health/heart"))
    assert len(checks) == 4
