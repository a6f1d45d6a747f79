"""The precedence of git's ignore rules, `.lexpandignore` and named paths."""

from tests.support.files import write_files
from tests.support.git import list_git_candidates, list_scan_candidates, run_git
from tests.support.results import get_skip_reasons, list_indexed_files


def test_indexed_files_equal_git_listing(collection, index_paths, root_directory, tmp_path):
    run_git(root_directory, "init")
    expected_files = {"a.md", "keep.log", "sub/top.txt", "sub/b.log", ".github/ci.yml", ".editorconfig"}
    ignored_files = {"a.log", "top.txt", "sub/c.tmp.md", "logs/x.md", "local.md", "global.md"}
    write_files(root_directory, dict.fromkeys(expected_files | ignored_files, "river"))
    write_files(
        root_directory,
        {
            ".gitignore": "\ufeff*.log\r\n!keep.log\r\n/top.txt\r\nlogs/\r\n",
            "sub/.gitignore": "!b.log\n*.tmp.md",
            ".git/info/exclude": "local.md",
            ".dockerignore": "*",
            ".ignore": "*",
        },
    )
    write_files(tmp_path, {"config/git/ignore": "global.md"})
    index_paths()
    git_files = {file for file in list_git_candidates(root_directory) if not file.endswith("ignore")}
    assert list_indexed_files(collection) == git_files == expected_files


def test_rules_above_root_apply_inside_working_tree(collection, index_paths, root_directory):
    run_git(root_directory, "init")
    write_files(root_directory, {".gitignore": "/docs/a.md", "docs/a.md": "river", "docs/b.md": "stone"})
    index_paths(roots=[root_directory / "docs"])
    assert list_indexed_files(collection) == {"b.md"}


def test_named_path_overrides_git_rules_but_not_lexpandignore(collection, index_paths, root_directory):
    run_git(root_directory, "init")
    write_files(root_directory, {".gitignore": "local*\n.venv", ".lexpandignore": "private*", ".venv/.gitignore": "*"})
    names = ["local.md", "private.md", "a.md", *(f".venv/site-packages/pkg/{name}.py" for name in ("b", "private"))]
    write_files(root_directory, dict.fromkeys(names, "river"))
    result = index_paths(
        root_directory / "local.md", root_directory / "private.md", root_directory / ".venv/site-packages/pkg"
    )
    assert get_skip_reasons(result)["private.md"] == "is ignored by .lexpandignore"
    index_paths()
    assert list_indexed_files(collection) == {"local.md", "a.md", ".venv/site-packages/pkg/b.py"}
    write_files(root_directory, {".lexpandignore": "private*\nlocal.md\na.md"})
    assert index_paths().removed == 2


def test_lexpandignore_negation_overrides_git(root_directory):
    run_git(root_directory, "init")
    write_files(root_directory, {".lexpandignore": "!notes.md\n!generated/", ".gitignore": "generated/\n*.log"})
    write_files(
        root_directory, {"docs/.gitignore": "*", "docs/notes.md": "", "generated/a.md": "", "generated/a.log": ""}
    )
    assert list_scan_candidates(root_directory) == {".lexpandignore", ".gitignore", "docs/notes.md", "generated/a.md"}
