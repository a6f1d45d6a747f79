"""`lexpand explain --html`. tests/server/render checks the page itself."""

import subprocess
import sys

import pytest

from tests.support.corpus import NOTES


@pytest.mark.parametrize(("file", "cause"), [("missing/explanation.html", "No such file"), (".", "Is a directory")])
def test_unwritable_html_file_prints_one_line(collection, run_cli, file, cause):
    collection.add(NOTES)
    (line,) = run_cli("explain", "heart", "health/heart", "--html", file, exit_code=1).splitlines()
    assert f"cannot write {file}: {cause}" in line


def test_explain_with_html_does_not_import_mcp_sdk(sqlite_notes, tmp_path):
    script = "import sys; from lexpand_server.cli.main import main; sys.exit(main() or 'mcp' in sys.modules)"
    html_file = tmp_path / "explanation.html"
    options = ["--index", sqlite_notes.index.location, "--html", html_file]
    subprocess.run([sys.executable, "-c", script, "explain", "heart", "health/heart", *options], check=True)
    assert html_file.exists()
