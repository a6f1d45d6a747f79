"""Indexing, encoding, searching, deleting and copying from the command line."""

import shlex

import pytest

from lexpand import copy
from tests.support.corpus import NOTES
from tests.support.files import write_files, write_json_lines


@pytest.fixture
def encoded_notes(sqlite_notes, collection):
    """Fill the index that `run_cli` uses with the encoded `NOTES`."""
    copy(sqlite_notes, collection)


def test_worker_encodes_records_indexed_without_waiting(run_cli, model_name, tmp_path):
    record_file = write_json_lines(tmp_path / "notes.jsonl", NOTES)
    assert run_cli("index", "--records", record_file, "--model", model_name, "--no-wait", "--json")["pending"] == 6
    assert "run `lexpand worker`" in run_cli("search", "heart")
    assert "Every passage is encoded" in run_cli("worker")
    assert "cardiac ← heart" in run_cli("search", "cardiac")


def test_worker_process_prints_nothing_to_stderr(collection, run_cli_process):
    collection.add([{"id": "a", "text": "heart attack"}])
    process = run_cli_process("worker")
    assert (process.returncode, process.stdout, process.stderr) == (0, "Every passage is encoded.\n", "")


def test_index_with_missing_model_keeps_documents_and_exits_with_code_3(run_cli, tmp_path):
    write_files(tmp_path, {"a.md": "river"})
    missing_model = tmp_path / "missing-model"
    expected_message = f"{missing_model} does not exist"
    assert expected_message in run_cli("index", tmp_path / "a.md", "--model", missing_model, exit_code=3)
    assert expected_message in run_cli("worker", exit_code=3)
    assert run_cli("search", "river", "--json")["hits"][0]["document"] == "a.md"


def test_search_applies_where_and_path(run_cli, encoded_notes):
    hits = run_cli("search", "database release", "--where", "team=ops", "--path", "ops/db", "--json")["hits"]
    assert [hit["document"] for hit in hits] == ["ops/db/backup.md"]


def test_search_with_other_model_warns_and_keeps_model(run_cli, encoded_notes, model_name):
    assert "to switch, run" in run_cli("search", "heart", "--model", "another/model")
    status = run_cli("status", "--json")
    assert (status["pending"], status["model"]) == (0, model_name)


def test_explain_draws_shaded_bar_for_expansion(run_cli, encoded_notes):
    assert "▒" * 20 in run_cli("explain", "cardiac", "health/heart")


def test_delete_removes_document_and_fails_for_unknown_id(run_cli, encoded_notes):
    assert "removed: 1" in run_cli("delete", "health/heart")
    assert "Not in the collection" in run_cli("delete", "health/heart", exit_code=1)
    status = run_cli("status", "--json")
    assert (status["documents"], status["pending"]) == (5, 0)


def test_index_rejects_unknown_language(run_cli, tmp_path):
    record_file = write_json_lines(tmp_path / "notes.jsonl", NOTES)
    message = run_cli("index", "--records", record_file, "--language", "klingon", exit_code=1)
    assert "'klingon'" in message
    assert "one of" in message


def test_language_is_fixed_until_copied_to_new_collection(run_cli, model_name, tmp_path):
    record_file = write_json_lines(tmp_path / "notes.jsonl", [{"id": "a", "text": "Die Häuser am Fluss"}])
    run_cli("index", "--records", record_file, "--model", model_name, "--no-wait")
    run_cli("worker")
    assert "No hits" in run_cli("search", "Haus", "--mode", "bm25")

    message = run_cli("index", "--records", record_file, "--language", "German", exit_code=1)
    _, _, copy_arguments = message.partition(": lexpand copy ")
    assert "not encoded yet: 0" in run_cli("copy", *shlex.split(copy_arguments))
    assert "Häuser" in run_cli("search", "Haus", "--mode", "bm25", "--collection", "german")

    write_files(tmp_path / "files", {"b.txt": "Zwei Flüsse"})
    run_cli("index", tmp_path / "files", "--collection", "german", "--no-wait")
    assert len(run_cli("search", "Fluss", "--mode", "bm25", "--collection", "german", "--json")["hits"]) == 2

    run_cli("copy", tmp_path / "backup", "--collection", "german")
    assert "Language: german" in run_cli("status", "--index", tmp_path / "backup", "--collection", "german")
