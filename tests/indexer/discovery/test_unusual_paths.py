"""A path or an ignore pattern that cannot be handled affects only itself."""

import os
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lexpand import InvalidArgumentError
from lexpand_indexer.discovery.roots import Roots
from lexpand_indexer.discovery.scanner import scan_paths
from lexpand_indexer.ingest.loader import LOADER_VERSION
from tests.support.files import POSIX_ONLY, write_files
from tests.support.results import get_skip_reasons, list_indexed_files


@POSIX_ONLY
def test_invalid_names_special_files_and_overlong_paths_are_skipped(
    collection, index_paths, root_directory, monkeypatch
):
    paths = ["valid.md", "new\nline.md", "a##1", "a/" * 600 + "deep.md", "piped/a.md"]
    write_files(root_directory, dict.fromkeys(paths, "river"))
    os.mkfifo(root_directory / "piped" / ".gitignore")
    (root_directory / "loop").symlink_to("loop")
    monkeypatch.chdir(root_directory)
    for _ in range(25):  # Only relative paths can create a directory that is deeper than PATH_MAX.
        os.makedirs("b" * 200)  # noqa: PTH103
        os.chdir("b" * 200)
    # The keys are the first 8 characters of each base name.
    expected_reasons = {
        "new\nline": "control character",
        "a##1": "syntax of a passage id",
        "deep.md": "at most 1024 characters",
        "piped": "is a pipe or a device",
        "loop": "is a symbolic link",
        "b" * 8: "name too long",
    }
    skip_reasons = {
        re.sub(r"(\w+/)+", "", path)[:8]: reason for path, reason in get_skip_reasons(index_paths()).items()
    }
    assert skip_reasons.keys() == expected_reasons.keys()
    for name, expected_reason in expected_reasons.items():
        assert expected_reason in skip_reasons[name]
    assert list_indexed_files(collection) == {"valid.md"}


def test_roots_rejects_name_that_is_not_utf8(tmp_path):
    with pytest.raises(InvalidArgumentError, match=r"caf\\xe9 is not UTF-8"):
        Roots([tmp_path / "caf\udce9"])


@given(
    preceding_text=st.text("*?[]{}!^-,./\\a #\n\ré\ufeff", max_size=30),
    ignore_file_name=st.sampled_from([".gitignore", ".lexpandignore"]),
)
def test_ignore_pattern_applies_after_malformed_patterns(root_directory, preceding_text, ignore_file_name):
    write_files(root_directory, {".gitignore": "", ".lexpandignore": "", "private.md": "river"})
    write_files(root_directory, {ignore_file_name: f"{preceding_text}\nprivate.md\n"})
    root = str(root_directory)
    scan = scan_paths(
        {root},
        roots={root},
        path_rules={root: True},
        index_directory="",
        indexed_files=(),
        loader_version=LOADER_VERSION,
    )
    assert "is ignored" in scan.skip_reasons[str(root_directory / "private.md")]
