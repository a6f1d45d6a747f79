"""Which paths a scan skips, and the reasons that it reports."""

import json
import os

from lexpand import Collection
from lexpand_indexer.discovery.roots import Roots
from lexpand_indexer.ingest.sync import FileSync
from tests.support.files import POSIX_ONLY, write_files
from tests.support.results import get_skip_reasons, list_indexed_files


@POSIX_ONLY
def test_skipped_paths_are_reported_with_their_reasons(collection, index_paths, root_directory, tmp_path):
    indexed_files = {"ok.md", "src/build/a.py", "app/Cargo.toml"}
    write_files(root_directory, dict.fromkeys(indexed_files, "river"))
    write_files(
        root_directory,
        {
            "b.txt": b"caf\xe9",
            "c.png": b"\0\1",
            "d.md": "\n",
            ".lexpandignore": "drafts/",
            "drafts/x.md": "a",
            ".hidden/x.md": "a",
            os.fsdecode(b"\xff.md"): "a",
            "yarn.lock": "a",
            "a.min.js": "a",
            "bundle.js": "a=1;" * 900,
            "ok.md~": "a",
            "node_modules/x.md": "a",
            "dist/x.js": "a",
            "env/pyvenv.cfg": "a",
            "app/target/x.rs": "a",
            "__pycache__/x.md": "a",
        },
    )
    write_files(tmp_path, {"outside.md": "river"})
    (root_directory / "link.md").symlink_to(tmp_path / "outside.md")
    os.mkfifo(root_directory / "pipe.md")
    expected_keywords = {
        "b.txt": "not UTF-8",
        "c.png": "binary",
        "d.md": "empty",
        ".lexpandignore": "hidden",
        "drafts": "ignored",
        ".hidden": "hidden",
        "\\xff.md": "name that is not UTF-8",
        "yarn.lock": "lock",
        "a.min.js": "minified",
        "bundle.js": "minified",
        "ok.md~": "backup",
        "node_modules": "dependency",
        "dist": "dependency",
        "env": "dependency",
        "app/target": "dependency",
        "link.md": "link",
        "pipe.md": "regular",
    }
    for result in (index_paths(), index_paths(), collection.status()):
        skip_reasons = get_skip_reasons(result)
        assert skip_reasons.keys() == expected_keywords.keys()
        assert all(expected_keywords[path] in reason for path, reason in skip_reasons.items())
    assert list_indexed_files(collection) == indexed_files


def test_many_skips_are_counted_by_reason(index_paths, root_directory):
    write_files(root_directory, {f"{number}.png": b"\0" for number in range(50)} | {"z.md": ""})
    result = index_paths()
    assert (len(result.skipped), result.skipped[0].path) == (6, "z.md")
    assert sorted(result.skipped_by_reason.values()) == [1, 50]


def test_search_of_empty_collection_reports_skips(collection, index_paths, root_directory):
    write_files(root_directory, {"a.png": b"\0"})
    index_paths()
    assert "a.png is binary" in collection.search("river").notice


def test_index_directory_inside_root_is_skipped(parser_pool, root_directory):
    write_files(root_directory, {"a.md": "river", "index/worker.log": "stone"})
    with Collection.open(root_directory / "index", start_worker=False) as collection:
        result = FileSync(collection, Roots([root_directory]), parser_pool).add_paths([root_directory])
    assert get_skip_reasons(result) == {"index": "is the index"}


def test_linked_working_tree_is_skipped_and_submodule_is_indexed(collection, index_paths, root_directory):
    write_files(
        root_directory,
        {"copy/.git": "gitdir: /a/.git/worktrees/copy\n", "module/.git": "gitdir: ../.git/modules/module\n"},
    )
    write_files(root_directory, {"copy/a.md": "river", "module/a.md": "river"})
    assert list(get_skip_reasons(index_paths())) == ["copy"]
    assert list_indexed_files(collection) == {"module/a.md"}


@POSIX_ONLY
def test_unreadable_paths_keep_their_documents_and_are_retried(
    collection, index_paths, root_directory, run_cli_process
):
    write_files(root_directory, {"a.md": "river", "locked/b.md": "stone"})
    index_paths()
    write_files(root_directory, {"c.md": "cloud", "d.md": "music"})
    unreadable_names = ("a.md", "c.md", "locked")
    # The superuser ignores file modes, unless it drops these capabilities.
    wrapper = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if os.geteuid() == 0 else []
    for name in unreadable_names:
        (root_directory / name).chmod(0)
    process = run_cli_process("index", ".", "--no-wait", "--json", wrapper=wrapper, cwd=root_directory)
    for name in unreadable_names:
        (root_directory / name).chmod(0o700)
    assert process.returncode == 0, process.stderr
    assert json.loads(process.stdout)["skipped"] == [
        {"path": name, "reason": "cannot be read: Permission denied"} for name in unreadable_names
    ]
    assert list_indexed_files(collection) == {"a.md", "locked/b.md", "d.md"}
    result = index_paths()
    assert (result.added, result.unchanged, result.skipped) == (1, 3, [])
