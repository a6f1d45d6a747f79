import pytest

from tests.support.backends import ON_EVERY_BACKEND
from tests.support.files import write_files
from tests.support.models import encode_pending
from tests.support.results import get_document_ids


@ON_EVERY_BACKEND
def test_diversity_penalty_keeps_long_documents_from_filling_results(collection):
    chapter = "The whale swam. " * 40 + "We waited on deck all day long. " * 20 + "\n\n"
    collection.add({"id": book, "text": chapter * 120} for book in ("first book", "second book"))
    collection.add({"id": f"note {number}", "text": "A whale was seen from the coast."} for number in range(3))
    for query in ("whale", '"whale"'):
        assert len(set(get_document_ids(collection.search(query, 10)))) == 5
    hits = collection.search("whale", 100, path="first").hits
    assert len(hits) == 100
    explanation = collection.explain("whale", hits[3].id, mode="bm25", path="first")
    (term,) = explanation.bm25.terms
    assert explanation.discounts == {"hit 4 of its document": 0.5}
    assert explanation.score == pytest.approx(term.contribution) == term.query_weight * term.doc_weight / 2


def test_definition_and_file_name_outrank_usages_and_tests(collection, root_directory, index_paths):
    usage_template = "def {}():\n    pool = RetryPool()\n    return RetryPool(pool), limit\n"
    files = {
        "app/pools.py": "class RetryPool:\n    size = 3\n    wait = 10\n    name = None\n",
        "app/limits.py": "def check(value):\n    return value < 3\n",
        "app/main.py": usage_template.format("run"),
        "tests/test_pools.py": usage_template.format("test_retry_pool"),
    }
    write_files(root_directory, files)
    index_paths()
    encode_pending(collection)
    ranked_ids = get_document_ids(collection.search("RetryPool"))
    assert ranked_ids[:3] == ["app/pools.py", "app/main.py", "tests/test_pools.py"]
    assert get_document_ids(collection.search("tests of RetryPool"))[0] == "tests/test_pools.py"
    assert collection.explain("RetryPool", "tests/test_pools.py").discounts == {"a test file": 0.5}
    assert collection.explain("latest RetryPool", "tests/test_pools.py").discounts
    assert get_document_ids(collection.search("limit", mode="bm25"))[0] == "app/limits.py"
    # The boost of 2 is divided by the square root of the name's two tokens.
    assert collection.explain("limit", "app/limits.py").bm25.terms[0].boosts == {"file name": 1.42}
