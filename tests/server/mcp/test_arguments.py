"""Validation and coercion of tool arguments."""

import json

import pytest

from lexpand import limits
from tests.server.operator_metadata import OPERATOR_LIKE_METADATA
from tests.support.backends import ON_EVERY_BACKEND
from tests.support.corpus import NOTES
from tests.support.mcp_client import call_tool, call_tool_expecting_error

pytestmark = pytest.mark.anyio


@pytest.mark.parametrize(
    ("tool_name", "arguments", "expected_message"),
    [
        ("search", {"query": "a", "filter": "ops/"}, "filter: Extra inputs are not permitted. search takes:"),
        ("search", {}, "query: Field required"),
        ("search", {"query": "a", "limit": 101}, "less than or equal to 100"),
        (
            "search",
            {"query": "a", "mode": "fuzzy", "collection": "unknown"},
            "mode: is 'fuzzy'; it must be one of: hybrid, dense, splade, bm25",
        ),
        ("search", {"query": "a", "collection": "typo"}, "Choose one of: default"),
        ("search", {"query": "a", "where": "team=ops"}, "where"),
        ("index_status", {"verbose": True}, "verbose"),
        ("index_documents", {}, "paths and documents are both empty"),
        ("index_documents", {"documents": [{"id": "a", "content": "b"}]}, "documents.0.text"),
        ("index_documents", {"documents": [{"id": "a", "text": "b", "tags": []}]}, "A document takes: id, text, title"),
        ("index_documents", {"paths": ["../"], "documents": NOTES}, "outside the roots"),
        ("delete_documents", {}, "ids and paths are both empty"),
        ("delete_documents", {"ids": ["a##1"]}, "pass 'a'"),
        ("get_document", {"id": "a"}, "Use an id from a search"),
    ],
)
async def test_invalid_call_names_cause_and_stores_nothing(client, tool_name, arguments, expected_message):
    assert expected_message in await call_tool_expecting_error(client, tool_name, **arguments)
    assert (await call_tool(client, "index_status"))["documents"] == 0


async def test_call_over_limit_gets_short_error_and_stores_nothing(client):
    too_many_ids = list(map(str, range(limits.MAX_CALL_DOCUMENTS + 1)))
    longest_text = "a" * limits.MAX_DOCUMENT_CHARS
    for tool_name, arguments, expected_message in [
        ("index_documents", {"documents": [{"id": name, "text": ""} for name in too_many_ids]}, "at most 20000 items"),
        ("index_documents", {"documents": [{"id": name, "text": longest_text} for name in "abc"]}, "in several calls"),
        ("index_documents", {"documents": [*NOTES, {"id": "a", "text": f"{longest_text}a"}]}, "at most 16000000"),
        ("index_documents", {"documents": NOTES, "paths": longest_text}, "the maximum is 4,096"),
        ("index_documents", {"documents": NOTES, "collection": "con"}, "reserved device name on Windows"),
        ("delete_documents", {"paths": too_many_ids}, "at most 20000 items"),
        ("delete_documents", {"ids": longest_text}, "the maximum is 1,024"),
        ("search", {"query": "a", longest_text: 1}, "Extra inputs"),
    ]:
        message = await call_tool_expecting_error(client, tool_name, **arguments)
        assert expected_message in message
        assert len(message) < 2 * limits.MAX_ERROR_CHARS
    status = await call_tool(client, "index_status")
    assert (status["documents"], status["collections"]) == (0, ["default"])


async def test_arguments_accept_json_text_and_nulls(client):
    documents = json.dumps([{"id": "a", "text": "river", "title": None, "metadata": '{"team": "ops"}'}])
    await call_tool(client, "index_documents", documents=documents, paths=None, wait_seconds=0)
    assert len((await call_tool(client, "search", query="river", where='{"team": "ops"}', path=None))["hits"]) == 1


async def test_single_id_that_starts_with_bracket_is_not_parsed_as_json(client):
    await call_tool(client, "index_documents", documents={"id": "[slug].md", "text": "river"}, wait_seconds=0)
    assert (await call_tool(client, "delete_documents", ids="[slug].md"))["removed"] == 1


@ON_EVERY_BACKEND
async def test_where_rejects_operators_but_matches_similar_metadata(collection, client):
    collection.add([*NOTES, {"id": "a", "text": "river", "metadata": OPERATOR_LIKE_METADATA}])
    cases = [({"priority": {name: 2}}, f"priority.{name}") for name in ("gte", "gt", "lte", "lt", "ne", "$gt", ">=")]
    cases += [
        ({"priority": {"in": [2, 3]}}, "priority.in"),
        ({"priority": {"in": []}}, "priority.in"),
        ({"priority__gte": 2}, "priority__gte"),
        ({"priority >=": 2}, "priority >="),
        ({"OR": [{"team": "ops"}, {"priority": 3}]}, "OR.team"),
    ]
    for where, key in cases:
        expected = f"where has no operators, but its key {key!r} contains one. Give a metadata key"
        assert expected in await call_tool_expecting_error(client, "search", query="river", where=where)
        assert expected in await call_tool_expecting_error(client, "explain_match", query="river", id="a", where=where)
    assert len((await call_tool(client, "search", query="river", where=OPERATOR_LIKE_METADATA))["hits"]) == 1
