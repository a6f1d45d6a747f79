"""A retriever that is only added to `RETRIEVERS` is a mode of the tools, and appears in every renderer."""

import numpy as np
import pytest
from anyio.from_thread import start_blocking_portal

from lexpand.retrievers.base import RetrieverQuery
from lexpand.retrievers.bm25 import Bm25Retriever
from lexpand.retrievers.registry import RETRIEVERS
from lexpand.scoring import QueryWeights
from lexpand.storage.records import SparseQuery
from tests.server.mcp.in_process import connect_in_process
from tests.support.mcp_client import call_tool


class ToyRetriever(Bm25Retriever):
    """BM25 with a constant query weight, which is so high that its contributions are the largest."""

    def build_query(self, query, reader, config):
        weights = QueryWeights(np.full(len(query.terms), 100.0))
        return RetrieverQuery(query.terms, SparseQuery(self.field, query.term_ids, weights), fusion_weight=0.5)


@pytest.fixture(autouse=True)
def register_toy_retriever(monkeypatch):
    monkeypatch.setitem(RETRIEVERS, "toy", ToyRetriever())


def test_tools_offer_retriever_as_mode_and_explain_it(sqlite_notes):
    async def check_tools():
        async with connect_in_process(sqlite_notes.index.location) as client:
            schemas = {tool.name: tool.input_schema for tool in (await client.list_tools()).tools}
            for tool_name in ("search", "explain_match"):
                assert schemas[tool_name]["properties"]["mode"]["enum"] == ["hybrid", "toy", "dense", "splade", "bm25"]
            (hit,) = (await call_tool(client, "search", query="heart", mode="toy"))["hits"]
            result = await client.call_tool("explain_match", {"query": "heart", "id": hit["id"]})
        assert result.structured_content["toy"]["score"] == hit["score"]
        assert f"TOY: rank 1, score {hit['score']:.3f}, weight 0.50, vote 0.125\n  heart " in result.content[0].text

    with start_blocking_portal() as portal:  # Playwright can occupy this thread's event loop.
        portal.call(check_tools)


def test_terminal_scales_bars_to_retriever(writable_notes, run_cli):
    other_tables, toy_table = run_cli("explain", "heart", "health/heart").split("\nTOY: rank 1")
    assert toy_table.count("█") == 20
    assert other_tables.count("█") == 2


def test_page_shows_retriever_card_and_fusion_operand(open_explanation, page):
    explanation = open_explanation("heart", "health/heart")
    assert page.locator(".retriever h3").all_text_contents()[3:] == ["TOY by keywords"]
    toy_contributions = page.locator("[data-retriever=toy] .term > .number").all_text_contents()
    assert toy_contributions == [f"{explanation['toy']['score']:.3f}"]
    assert page.locator(".formula .value").all_text_contents()[2:] == ["0.5 / 3 + 1", "0.625"]


def test_page_in_retriever_mode_shows_its_score_only(open_explanation, page):
    score = open_explanation("heart", "health/heart", "--mode", "toy")["score"]
    assert page.locator(".contribution").all_text_contents() == [f"{score:.3f}TOY"]
    assert page.locator(".retriever.inactive").count() == 3
