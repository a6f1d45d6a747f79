"""Arguments that are empty or are not valid Unicode."""

import pytest

from tests.support.corpus import NOTES
from tests.support.files import write_files


@pytest.mark.parametrize(
    "arguments",
    [("delete", "--path", ""), ("delete", "a.md", "--index", ""), ("index", ""), ("copy", ""), ("serve", "--root", "")],
)
def test_empty_path_is_usage_error(run_cli, index_paths, root_directory, arguments, monkeypatch, capsys):
    write_files(root_directory, {"a.md": "river"})
    index_paths()
    monkeypatch.chdir(root_directory)
    with pytest.raises(SystemExit, match="2"):
        run_cli(*arguments)
    assert "the value is empty" in capsys.readouterr().err
    assert index_paths().unchanged == 1


@pytest.mark.parametrize(
    "arguments",
    [
        ["search", "\udcff"],
        ["search", "a", "--where", "\udcff=a"],
        ["search", "a", "--where", "a=\udcff"],
        ["explain", "a", "\udcff"],
        ["delete", "\udcff"],
        ["status", "--index", "\udcff"],
        ["index", ".", "--index", "\udcff"],
        ["index", ".", "--model", "./\udcff"],
    ],
)
def test_argument_with_invalid_utf_8_is_rejected(run_cli, collection, arguments):
    collection.add(NOTES)
    assert "is not valid Unicode" in run_cli(*arguments, exit_code=1)
