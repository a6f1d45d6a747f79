from fnmatch import fnmatchcase

import pytest
from hypothesis import given

from lexpand import Document
from lexpand.analysis.analyzer import Analyzer
from lexpand.query.path_patterns import (
    ExtensionPattern,
    GlobPattern,
    PrefixPattern,
    compile_path_matcher,
    has_wildcards,
    parse_path_pattern,
)
from tests.support.backends import ON_EVERY_BACKEND
from tests.support.results import get_document_ids
from tests.support.strategies import concatenate_samples

WINDOWS_FILES = {
    "docs/a.md": r"C:\proj\docs\a.md",
    "docs/api/B.md": r"C:\proj\docs\api\B.md",
    "src/c.py": r"C:\proj\src\c.py",
    "d.md": r"D:\proj\d.md",
    "e.md": r"\\Host\share\e.md",
}


@pytest.fixture
def windows_collection(collection):
    collection.add([{"id": "Inline/f.md", "text": "river"}])
    analyzer = Analyzer("english")
    documents = [
        analyzer.analyze_document(Document(id=document_id, text="river"), file=file)
        for document_id, file in WINDOWS_FILES.items()
    ]
    collection.store.write_files(documents, [], {})
    return collection


@pytest.mark.parametrize(
    ("path", "expected_pattern"),
    [
        (".", None),
        ("./docs/", PrefixPattern("docs/")),
        ("*.md", ExtensionPattern("*.md", "", "md")),
        ("docs/**/*.md", ExtensionPattern("docs/**/*.md", "docs/", "md")),
        ("docs/*.md", GlobPattern("docs/*.md", ("docs/",))),
        ("test_*", GlobPattern("test_*", ("",))),
        ("c:\\docs", GlobPattern("c:\\docs", ("C", "c"))),
    ],
)
def test_parse_path_pattern_classifies_path(path, expected_pattern):
    assert parse_path_pattern(path) == expected_pattern


@given(concatenate_samples("a", "b", ".", "*", "?", "[ab]", "[!a]"), concatenate_samples("a", "b", ".a", "é"))
def test_glob_matches_file_name_like_fnmatch(glob, name):
    assert compile_path_matcher(glob)(f"directory/{name}") == (fnmatchcase(name, glob) and has_wildcards(glob))


@ON_EVERY_BACKEND
def test_extension_pattern_matches_like_equivalent_glob(collection):
    document_ids = ("a.md", "b/.c.md", "../d.md", "e./f.md", "g.md/h", "i.MD")
    collection.add({"id": document_id, "text": "river"} for document_id in document_ids)
    by_extension = get_document_ids(collection.search("river", 10, path="*.md"))
    assert by_extension == get_document_ids(collection.search("river", 10, path="*.{md,none}"))
    assert set(by_extension) == {"a.md", "b/.c.md", "../d.md", "e./f.md"}


@ON_EVERY_BACKEND
def test_absolute_windows_path_ignores_case_and_slash_direction(windows_collection):
    for path, expected_ids in {
        "C:/proj/docs": {"docs/a.md", "docs/api/B.md"},
        "C:\\proj\\docs\\": {"docs/a.md", "docs/api/B.md"},
        r"c:\PROJ": {"docs/a.md", "docs/api/B.md", "src/c.py"},
        r"C:\proj\docs\*.md": {"docs/a.md"},
        "C:/proj/**/*.md": {"docs/a.md", "docs/api/B.md"},
        r"c:\proj\**\b.md": {"docs/api/B.md"},
        r"\\host\share\*.md": {"e.md"},
        r"E:\proj": set(),
    }.items():
        assert set(get_document_ids(windows_collection.search("river", path=path))) == expected_ids, path


@ON_EVERY_BACKEND
def test_relative_path_accepts_backslashes_on_windows(windows_collection, monkeypatch):
    monkeypatch.setattr("lexpand.query.path_patterns._IS_WINDOWS", True)
    windows_collection.add([{"id": "./_drafts/g.md", "text": "river"}])
    for path, expected_id in {
        r".\docs\*.md": "docs/a.md",
        r"inline\f": "Inline/f.md",
        r"_drafts\g": "./_drafts/g.md",
        "//host/share/": "e.md",
    }.items():
        assert get_document_ids(windows_collection.search("river", path=path)) == [expected_id], path
