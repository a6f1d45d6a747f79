"""The stored format of stat signatures."""

from types import SimpleNamespace

import pytest

from lexpand.utils.stat_signature import (
    FileStat,
    format_stat_signature,
    is_outdated_signature,
    parse_file_size,
    parse_file_stat,
)


def test_stat_signature_has_stored_format():
    signature = format_stat_signature(SimpleNamespace(st_size=5, st_mtime_ns=60, st_ctime_ns=70), 2)
    assert signature == "5 60 70 2"
    assert parse_file_size(signature) == 5
    assert parse_file_stat(signature) == FileStat(mtime_ns=60, size=5)


@pytest.mark.parametrize("signature", ["", "is hidden"])
def test_parse_file_stat_returns_none_for_other_forms(signature):
    assert parse_file_stat(signature) is None


@pytest.mark.parametrize(
    ("signature", "expected"),
    [("5 60 70 2", False), ("5 60 70 1", True), ("5 60 70 12", True), ("", True), ("is hidden", False)],
)
def test_is_outdated_signature_compares_loader_version(signature, expected):
    assert is_outdated_signature(signature, 2) is expected
