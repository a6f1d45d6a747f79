import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lexpand import InvalidArgumentError
from tests.support.backends import ON_EVERY_BACKEND
from tests.support.results import get_document_ids
from tests.support.strategies import ANY_JSON, ANY_TEXT, concatenate_samples


@ON_EVERY_BACKEND
@pytest.mark.parametrize(
    ("filter_arguments", "expected_ids"),
    [
        ({"path": "ops/"}, {"ops/deploy.md", "ops/db/backup.md"}),
        ({"path": "./ops/db"}, {"ops/db/backup.md"}),
        ({"path": "ops/*.md"}, {"ops/deploy.md"}),
        ({"path": "ops/**/*.md"}, {"ops/deploy.md", "ops/db/backup.md"}),
        ({"path": "b*.{md,txt}"}, {"kitchen/bread.md", "ops/db/backup.md"}),
        ({"path": "%"}, set()),
        ({"where": {"team": "ops"}}, {"ops/deploy.md", "ops/db/backup.md"}),
        ({"where": {"year": [2030, "2031"]}}, {"health/heart", "health/visit"}),
        ({"where": {"year": 2031.0, "team": "medical"}}, {"health/heart"}),
        ({"where": {"tags": "trip"}}, {"travel/road"}),
        ({"where": {"team": []}}, set()),
        ({"where": {"team": "' OR 1=1 --"}}, set()),
        ({"where": {"team": "ops"}, "path": "ops/db"}, {"ops/db/backup.md"}),
    ],
)
def test_filter_selects_documents(notes, filter_arguments, expected_ids):
    result = notes.search("heart physician river dough release database", 100, **filter_arguments)
    assert set(get_document_ids(result)) == expected_ids


@ON_EVERY_BACKEND
def test_filter_applies_before_top_k_selection(collection):
    collection.add({"id": f"many/{number}", "text": "river river"} for number in range(300))
    collection.add([{"id": "few/one", "text": "a river among a great many other words"}])
    assert get_document_ids(collection.search("river", path="few/")) == ["few/one"]


@given(
    path=ANY_TEXT | concatenate_samples(*"*?[]{}!^-,./\\a|(", "**", "..", "[:alpha:]", "1..3", "ops"),
    where=st.dictionaries(ANY_TEXT, ANY_JSON),
)
def test_arbitrary_filter_narrows_results_or_is_rejected(notes, path, where):
    for filter_arguments in ({"path": path}, {"where": where}):
        try:
            result = notes.search("heart release database", mode="bm25", **filter_arguments)
        except InvalidArgumentError as error:
            assert re.search(r"^(path|where|the braces in path) ", str(error))  # noqa: PT017
        else:
            assert set(get_document_ids(result)) <= {"health/heart", "ops/deploy.md", "ops/db/backup.md"}
