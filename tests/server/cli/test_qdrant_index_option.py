"""The commands and the RAG example with a Qdrant URL as `--index`."""

import subprocess
import sys
from pathlib import Path

from lexpand_server.cli.main import main
from tests.support.backends import ON_QDRANT
from tests.support.files import write_files

pytestmark = ON_QDRANT

RAG_EXAMPLE = Path(__file__).parents[3] / "examples" / "rag.py"


def test_every_command_works_on_qdrant(sqlite_notes, index_location, root_directory, capsys, tmp_path):
    write_files(root_directory, {"a.md": "zeppelin"})
    assert main(["copy", index_location, "--index", sqlite_notes.index.location]) == 0
    for command in [
        ["index", str(root_directory), "--no-wait"],
        ["worker"],
        ["search", "zeppelin"],
        ["explain", "cardiac", "health/heart"],
        ["delete", "a.md"],
        ["status"],
        ["copy", str(tmp_path / "backup")],
    ]:
        assert main([*command, "--index", index_location]) == 0
    output = capsys.readouterr().out
    for expected_text in ("1. a.md##1", "← heart", "removed: 1", f"Index: {index_location}", "6 added"):
        assert expected_text in output
    assert main(["copy", index_location, "--index", index_location]) == 1


def test_rag_example_builds_prompt_from_qdrant(notes):
    command = [sys.executable, RAG_EXAMPLE, "--index", notes.index.location, "cardiac"]
    prompt = subprocess.run(command, check=True, capture_output=True, encoding="utf-8").stdout
    assert '<source number="1" document="health/heart" location="line 1">\nheart attack\n</source>' in prompt
