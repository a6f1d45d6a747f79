"""The tool list, and the size and the text of results."""

import json
import re

import pytest

from lexpand import limits
from tests.server.mcp.in_process import connect_in_process, measure_json_bytes
from tests.support.mcp_client import call_tool
from tests.support.models import encode_pending

pytestmark = pytest.mark.anyio


async def test_tool_list_marks_read_only_tools(client):
    read_only_hints = {tool.name: tool.annotations.read_only_hint for tool in (await client.list_tools()).tools}
    expected_hints = dict.fromkeys(["search", "explain_match", "get_document", "index_status"], True)
    assert read_only_hints == expected_hints | {"index_documents": False, "delete_documents": False}


async def test_tool_list_is_small_and_has_flat_schemas(client):
    tool_list = await client.list_tools()
    assert measure_json_bytes(tool_list) < 8000
    serialized = tool_list.model_dump_json(by_alias=True, exclude_none=True)
    assert not [keyword for keyword in ("$ref", "$defs", "anyOf", "oneOf", "allOf") if keyword in serialized]
    assert serialized.count('"type":"array"') == serialized.count('"items"') > 0


@pytest.mark.parametrize(
    "sentence", ["The heart attack was sudden. ", "heart 心脏病发作得很突然", '"heart"\\\x01\x02 ']
)
async def test_default_search_result_is_under_8_kilobytes(collection, index_location, sentence):
    directory = "a/deeply/nested/folder/of/a/large/project/with/long/names"
    documents = [
        {"id": f"{directory}/{number}.md", "title": sentence * 20, "text": sentence * 60} for number in range(8)
    ]
    collection.add(documents[:1])
    encode_pending(collection)
    collection.add(documents)  # Identical passages reuse the vector of the first.
    async with connect_in_process(index_location) as client:
        result = await client.call_tool("search", {"query": "cardiac heart attacks suddenly"})
    assert len(result.structured_content["hits"]) == 5
    assert measure_json_bytes(result) < 8000


async def test_largest_results_stay_within_documented_sizes(collection, index_location, root_directory):
    """The sizes are those in docs/limits.md."""
    document_ids = [f"{number:03}".ljust(limits.MAX_ID_CHARS, "😀") for number in range(limits.MAX_HITS)]
    ideographs = "".join(chr(0x4E00 + number) for number in range(limits.MAX_PASSAGE_CHARS))
    title, metadata = "\x01" * limits.MAX_TITLE_CHARS, {"a": "\\" * (limits.MAX_METADATA_BYTES // 2 - 10)}
    collection.add({"id": document_id, "title": title, "text": "river " + '"' * 500} for document_id in document_ids)
    collection.add([{"id": "long", "title": title, "text": ideographs + "\x01" * 30_000, "metadata": metadata}])
    paths = [f"{number:03}".ljust(limits.MAX_PATH_CHARS, "😀") for number in range(limits.MAX_LISTED_SKIPS)]
    unknown_ids = [document_id[::-1] for document_id in document_ids] + list("abc")
    async with connect_in_process(index_location, root_directory) as client:
        for tool_name, arguments, max_kilobytes in [
            ("search", {"query": "river"}, 80),
            ("search", {"query": "river", "limit": limits.MAX_HITS}, 1500),
            ("explain_match", {"query": ideographs * 4, "id": "long"}, 1500),
            ("get_document", {"id": "long", "start": 2, "count": limits.MAX_EXCERPT_PASSAGES}, 500),
            ("index_documents", {"paths": paths, "wait_seconds": 0}, 1000),
            ("index_status", {}, 1000),
            ("delete_documents", {"ids": unknown_ids}, 1000),
        ]:
            result = await client.call_tool(tool_name, arguments)
            assert not result.is_error, tool_name
            assert measure_json_bytes(result) < 1000 * max_kilobytes, tool_name
    assert result.content[0].text.endswith(" and 3 more")


async def test_search_text_has_id_snippet_and_expansion(notes_client):
    text = (await notes_client.call_tool("search", {"query": "cardiac"})).content[0].text
    assert all(part in text for part in ("health/heart##1", "heart attack", "cardiac ← heart"))


async def test_search_text_without_hits_suggests_next_step(notes_client):
    result = await notes_client.call_tool("search", {"query": "zebra", "mode": "bm25"})
    assert result.content[0].text == "No hits. Try other words."


async def test_explanation_text_has_sources_subwords_and_unused_expansions(notes_client):
    result = await notes_client.call_tool("explain_match", {"query": "cardiac myocardial", "id": "health/heart"})
    assert all(part in result.content[0].text for part in ("expansion ← heart", "\n  myocardial\n    my ", "heartbeat"))


@pytest.mark.parametrize("mode", ["hybrid", "splade", "bm25"])
async def test_rounded_contributions_add_up_to_score(notes_client, mode):
    query = "cardiac doctor myocardial heart attack patient pain zebra"
    hits = (await call_tool(notes_client, "search", query=query, mode=mode))["hits"]
    assert hits
    for hit in hits:
        explanation = await call_tool(notes_client, "explain_match", query=query, mode=mode, id=hit["id"])
        assert explanation["score"] == hit["score"]
        assert not re.search(r"\.\d{7}", json.dumps([hit, explanation]))
        for retriever in (explanation["splade"], explanation["bm25"]):
            contribution_sum = sum(term["contribution"] for term in retriever["terms"])
            assert contribution_sum == pytest.approx(retriever["score"], abs=1e-9)
            assert all(None not in term.values() for term in retriever["terms"])
