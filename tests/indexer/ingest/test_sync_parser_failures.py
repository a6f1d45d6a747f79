"""Syncs while parser processes crash, hang or are killed."""

import os
from contextlib import closing

import psutil
import pytest

from lexpand_indexer.discovery.roots import Roots
from lexpand_indexer.ingest.parser_pool import ParserPool
from lexpand_indexer.ingest.sync import FileSync
from tests.support.backends import ON_EVERY_BACKEND
from tests.support.files import write_files
from tests.support.results import get_skip_reasons

pytestmark = ON_EVERY_BACKEND


def test_sync_skips_no_file_after_idle_parsers_are_killed(index_paths, root_directory):
    write_files(root_directory, {"a.md": "river"})
    index_paths()
    parser_processes = [
        child
        for child in psutil.Process().children()
        if child.cmdline()[-1:] == ["lexpand_indexer.ingest.parser_process"]
    ]
    assert parser_processes
    for process in parser_processes:
        process.kill()
    write_files(root_directory, {"b.md": "stone", "c.md": "cloud"})
    result = index_paths()
    assert (result.added, result.updated, result.unchanged, result.removed) == (2, 0, 1, 0)


@pytest.mark.parametrize(
    ("fault", "expected_reason"), [("os._exit(9)", "crashed its parser"), ("time.sleep(600)", "s to parse")]
)
def test_sync_skips_only_file_that_crashes_or_hangs_parser(
    collection, root_directory, tmp_path, monkeypatch, fault, expected_reason
):
    startup_code = "from lexpand import limits; limits.PARSER_TIMEOUT_SECONDS = 2; print('Welcome', end='', flush=True)"
    write_files(tmp_path, {"lib/pypdfium2.py": f"import os, time; {fault}", "lib/sitecustomize.py": startup_code})
    write_files(root_directory, {"a.txt": "river", "b.pdf": "stone", "c.txt": "cloud", "random.py": "raise SystemExit"})
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "lib"), prepend=os.pathsep)
    monkeypatch.chdir(root_directory)
    with closing(ParserPool()) as parser_pool:
        result = FileSync(collection, Roots([root_directory]), parser_pool).add_paths([root_directory])
    assert (result.added, list(get_skip_reasons(result))) == (3, ["b.pdf"])
    assert expected_reason in get_skip_reasons(result)["b.pdf"]
