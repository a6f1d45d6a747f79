import pytest

from lexpand import Collection
from lexpand.query.path_patterns import compile_path_matcher
from tests.support.results import get_document_ids

DOCUMENT_IDS = ["a.md", "a.mdx", "a.MD", "docs/b.md", "docs/api/c.md", "docs/../d.md", "docs/e.py", "docs2/f.md"]


@pytest.mark.parametrize("path", ["docs", "docs/", "*.md", "**/*.md", "docs/**/*.md", "docs/*.{md,py}", "?.md*"])
def test_sql_translation_agrees_with_path_matcher(index_location, path):
    with Collection.open(index_location, start_worker=False) as collection:
        # The first search evaluates the filter in full, and the second incrementally.
        for document_count in (4, len(DOCUMENT_IDS)):
            document_ids = DOCUMENT_IDS[:document_count]
            collection.add({"id": document_id, "text": "river"} for document_id in document_ids)
            expected_ids = set(filter(compile_path_matcher(path), document_ids))
            assert set(get_document_ids(collection.search("river", 100, path=path))) == expected_ids != set()
