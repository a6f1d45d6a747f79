"""`--where` has no operators: a comparison is rejected, and metadata that only resembles one still matches."""

import pytest

from tests.server.operator_metadata import OPERATOR_LIKE_METADATA
from tests.support.backends import ON_EVERY_BACKEND
from tests.support.corpus import NOTES


@pytest.fixture(autouse=True)
def add_documents(collection):
    collection.add([*NOTES, {"id": "a", "text": "river", "metadata": OPERATOR_LIKE_METADATA}])


@pytest.mark.parametrize("command", [["search", "river"], ["explain", "river", "a"]], ids=["search", "explain"])
@pytest.mark.parametrize("operator", [">=", "<=", "!=", "==", "~=", "<", ">", "<>", " >= ", "!=="])
def test_where_rejects_comparison(run_cli, command, operator):
    message = run_cli(*command, "--where", f"priority{operator}2", exit_code=1)
    assert f"operator {operator.strip()} to the key 'priority'" in message
    assert "Write priority=VALUE" in message


@pytest.mark.parametrize("condition", ["priority>=2", "status!=closed"])
def test_where_error_says_that_operators_are_unsupported(run_cli, condition):
    assert "has no operators" in run_cli("search", "heart", "--where", condition, exit_code=1)


@pytest.mark.parametrize(
    "condition", ["python=>=3.9", "test=a==b", r"formula=\=SUM(A1)", r"done\!=yes", "age>30=no", "title.lt=upė"]
)
def test_where_matches_keys_and_values_with_operator_characters(run_cli, condition):
    assert [hit["document"] for hit in run_cli("search", "river", "--where", condition, "--json")["hits"]] == ["a"]


@ON_EVERY_BACKEND
def test_search_names_metadata_key_that_no_document_has(run_cli):
    assert "No document has the metadata key 'taem'" in run_cli("search", "heart", "--where", "taem=medical")
    assert "metadata key" not in run_cli("search", "heart", "--where", "team=sales")
