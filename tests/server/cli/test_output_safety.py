"""Commands print no control characters, and leave no partial output file."""

import logging
import signal
import subprocess
import sys

import pytest

from lexpand_server.render.terminal import install_log_escaping
from tests.support.files import POSIX_ONLY, write_files, write_json_lines
from tests.support.models import encode_pending

pytestmark = POSIX_ONLY

CONTROLS = "\x1b]0;title\x07\x9b2J\x7f\x08\r"

# Receives SIGTERM when it formats the first line of an export.
TERMINATED_EXPORT_SCRIPT = """
import os, signal
from lexpand.transfer import exporting
from lexpand_server.cli.main import main
exporting._format_line = lambda value: os.kill(os.getpid(), signal.SIGTERM) or ""
main()
"""


def test_every_command_escapes_control_characters(run_cli, collection, root_directory, tmp_path, capsys):
    document_id = "a\x9b2J\x7f"
    record = {"id": document_id, "title": CONTROLS, "text": f"heart {CONTROLS}", "metadata": {CONTROLS: CONTROLS}}
    files = {f"{CONTROLS}.md": "river", f"{document_id}.md": f"# {CONTROLS}\nriver", "caf\udce9.md": "river"}
    write_files(root_directory, files)
    write_files(tmp_path, {"qrels/test.tsv": f"q\t{document_id}\t1\nq\tb{document_id}\t1\n"})
    write_json_lines(tmp_path / "queries.jsonl", [{"id": "q", "text": f"heart {CONTROLS}"}])
    output = run_cli("index", "--records", write_json_lines(tmp_path / "corpus.jsonl", [record]), "--no-wait")
    output += run_cli("eval", tmp_path, "--mode", "bm25")
    output += run_cli("index", root_directory, "--no-wait")
    encode_pending(collection)
    for json_option in ([], ["--js"]):  # Abbreviated, so that `run_cli` returns the output unparsed.
        output += run_cli("search", f"cardiac river {CONTROLS}", *json_option)
        output += run_cli("status", *json_option)
        output += run_cli("explain", CONTROLS, document_id, *json_option)
        output += run_cli("delete", CONTROLS, *json_option, exit_code=1)
    output += run_cli("export")
    output += run_cli("export", "--format", "opensearch")
    output += run_cli("index", CONTROLS, exit_code=1)
    output += run_cli("index", "--records", write_json_lines(root_directory / CONTROLS, [{CONTROLS: 1}]), exit_code=1)
    with pytest.raises(SystemExit):
        run_cli("status", CONTROLS)
    install_log_escaping()
    logging.lastResort.handle(logging.makeLogRecord({"msg": CONTROLS}))
    output += capsys.readouterr().err
    assert output.replace("\n", "").isprintable()
    assert "\\u009b2J" in output


def test_terminated_export_keeps_previous_file_and_removes_temporary_file(notes, root_directory):
    output_file = root_directory / "export.jsonl"
    output_file.write_text("previous", encoding="utf-8")
    options = ["--index", notes.index.location, "--output", output_file]
    process = subprocess.run([sys.executable, "-c", TERMINATED_EXPORT_SCRIPT, "export", *options])
    assert process.returncode == 128 + signal.SIGTERM
    assert list(root_directory.iterdir()) == [output_file]
    assert output_file.read_text(encoding="utf-8") == "previous"
