"""The HTML explanation in Chromium: as a file, and as an MCP App with results from the real server."""

import json
import os
from pathlib import Path

import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client, MCPError, StdioServerParameters
from mcp.client import advertise
from playwright.sync_api import expect

from lexpand_server import picture
from tests.support.files import write_files
from tests.support.models import encode_pending
from tests.support.processes import LEXPAND_COMMAND

APPS_EXTENSION = "io.modelcontextprotocol/ui"
APP_MIME_TYPE = "text/html;profile=mcp-app"
MARKUP = "</script><img src=x onerror=\"document.title='ran'\"><!--<script>"
SPLADE_CARD = "[data-retriever=splade]"
# Against "heart attack", its words are a stop word, an expansion, a literal match and an absent word.
HEART_QUERY = "the cardiac attack zebra"


def get_texts(frame, selector):
    return frame.locator(selector).all_text_contents()


def assert_shows_heart_explanation(frame, explanation):
    """Check the page for `HEART_QUERY` and the document "health/heart"."""
    expect(frame.locator(".badge")).to_have_text("Rank 1")
    expected_words = {"stop-word": ["the"], "expansion": ["cardiac"], "literal": ["attack"], "absent": ["zebra"]}
    assert {kind: get_texts(frame, f".query mark.{kind}") for kind in expected_words} == expected_words
    assert get_texts(frame, ".query .label") == ["← heart"]
    assert get_texts(frame, ".passage .stack > *") == ["cardiac", "heart"]
    assert get_texts(frame, ".passage mark.literal") == ["attack"]
    _, cardiac, attack, _ = (term["contribution"] for term in explanation["splade"]["terms"])
    assert get_texts(frame, f"{SPLADE_CARD} .term > .number") == ["absent", f"{cardiac:.3f}", f"{attack:.3f}", "absent"]
    bar_widths = [bar.bounding_box()["width"] for bar in frame.locator(f"{SPLADE_CARD} .bar").all()]
    assert bar_widths[0] / bar_widths[1] == pytest.approx(cardiac / attack, rel=0.02)
    assert get_texts(frame, ".retriever h3") == ["SPLADE by meaning", "BM25 by keywords", "DENSE by similarity"]
    weights = [round(explanation[name]["weight"], 3) for name in ("splade", "bm25")]
    assert get_texts(frame, ".formula .value") == [*(f"{weight:g} / 3 + 1" for weight in weights), "0.500"]
    unused_terms = [expansion["term"] for expansion in explanation["unused_expansions"]]
    assert get_texts(frame, ".unused-expansions .name") == unused_terms


def test_page_shows_highlights_and_scores(open_explanation, page):
    assert_shows_heart_explanation(page, open_explanation(HEART_QUERY, "health/heart"))


def test_dense_card_shows_similar_words_and_contributions(sqlite_dense_notes, page):
    explanation = sqlite_dense_notes.explain("doctor zebra", "health/visit")
    page.set_content(picture.page(explanation))
    card = "[data-retriever=dense]"
    assert get_texts(page, f"{card} .closest bdi")[0] == "physician"
    assert get_texts(page, f"{card} .term > .number") == [
        f"{term.contribution:.3f}" for term in explanation.dense.terms
    ]
    expect(page.locator(f"{card} .note")).to_contain_text("not causes")


def test_focusing_query_word_moves_connector_and_dims_other_words(sqlite_notes, page):
    page.set_content(picture.page(sqlite_notes.explain(HEART_QUERY, "health/heart")))
    expect(page.locator(".connectors path")).to_have_class(["expansion"])
    page.locator(".query mark.literal").focus()
    expect(page.locator(".connectors path")).to_have_class(["literal"])
    assert get_texts(page, ".passage .dimmed mark") == ["heart"]


def test_page_highlights_any_script_and_escapes_markup(writable_notes, open_explanation, page):
    text = f"😀𝒜 👍🏽 突然心脏病发作\n\tהרופא בדק את הלב\n{MARKUP} the physician"
    writable_notes.add([{"id": MARKUP, "title": f"🫀 Rivers {MARKUP}", "text": text}])
    encode_pending(writable_notes)
    open_explanation(f"river 👍 心脏 הלב {MARKUP[:9]}", MARKUP)
    expected_words = ["Rivers", "script", "script", "👍🏽", "心脏", "הלב", "script", "script"]
    assert get_texts(page, ".passage mark.literal") == expected_words
    assert get_texts(page, ".text, .document") == [text, MARKUP]
    assert (page.locator("img").count(), page.title()) == (0, "river 👍 心脏 הלב </script> · Lexpand")
    open_explanation("doctor", MARKUP)
    assert get_texts(page, ".passage .stack > *") == ["doctor", "physician"]


def test_label_preserves_word_order_in_right_to_left_line(writable_notes, open_explanation, page):
    writable_notes.add([{"id": "a", "text": "שלום the physician came"}])
    encode_pending(writable_notes)
    open_explanation("doctor came", "a")
    physician, came = (page.locator(f".text mark.{kind}").bounding_box() for kind in ("expansion", "literal"))
    assert 100 < physician["x"] < came["x"]


def test_page_for_test_file_shows_boosts_and_penalty(open_explanation, index_paths, root_directory, page):
    code = "def loadUserRow(key):\n    return rows[key]"
    write_files(root_directory, {"tests/users.py": code})
    index_paths()
    explanation = open_explanation("user", "tests/users.py", "--mode", "bm25")
    highlighted_words = [get_texts(page, f"{part} mark") for part in (".heading", ".text", ".document")]
    assert highlighted_words == [["User"], ["User"], ["users"]]
    assert page.locator(".text.code").inner_text() == code
    (factors,) = get_texts(page, ".term small")
    assert all(part in factors for part in ("for the heading", "for the file name", "× 0.50"))
    assert get_texts(page, ".penalty") == ["× 0.50 on every term, as a test file."]
    assert get_texts(page, ".formula .value") == [f"{explanation['score']:.3f}"] * 2
    assert "does not run" in page.locator(f"{SPLADE_CARD}.inactive").inner_text()


def test_score_fusion_of_pending_passage_shows_bm25_score_twice(writable_notes, open_explanation, page):
    writable_notes.add([{"id": "pending", "text": "The heart pumps blood through the body."}])
    top_score, pending_score = (hit.score for hit in writable_notes.search("heart", mode="bm25").hits)
    explanation = open_explanation("heart", "pending", "--fusion", "score")
    assert get_texts(page, ".fraction") == [f"{pending_score:.3f} / {top_score:.3f}"] * 2
    assert get_texts(page, ".contribution b") == [f"{explanation[name]['vote']:.3f}" for name in ("splade", "bm25")]
    assert get_texts(page, f"{SPLADE_CARD} .term > .number") == ["pending"]


def test_page_for_unmatched_passage_shows_summary_and_no_contributions(open_explanation, page):
    open_explanation("zebra", "health/heart")
    expect(page.locator(".match .note").first).to_contain_text("No match")
    assert get_texts(page, ".contribution b") == ["not ranked"] * 2


def test_subwords_are_listed_under_their_word(writable_notes, open_explanation, page):
    writable_notes.add([{"id": "a", "text": "The myocardium"}])
    encode_pending(writable_notes)
    open_explanation("myocardial", "a")
    assert get_texts(page, f"{SPLADE_CARD} .word .name") == ["myocardial", "my", "##oca", "##rdial"]
    assert get_texts(page, ".query mark.part") == ["myocardial"]


async def fetch_app_and_results(index_location, arguments):
    """As a client with the MCP Apps extension, return the app's resource, a result and an error result."""
    command, *options = [*LEXPAND_COMMAND, "serve", "--read-only", "--no-worker", "--index", index_location]
    server = StdioServerParameters(command=command, args=options, env=dict(os.environ))
    async with Client(server, extensions=[advertise(APPS_EXTENSION, {"mimeTypes": [APP_MIME_TYPE]})]) as client:
        assert APPS_EXTENSION in client.server_capabilities.extensions
        (uri,) = [tool.meta["ui"]["resourceUri"] for tool in (await client.list_tools()).tools if tool.meta]
        assert [resource.uri for resource in (await client.list_resources()).resources] == [uri]
        with pytest.raises(MCPError, match="no resource"):
            await client.read_resource("ui://lexpand/other.html")
        results = [await client.call_tool("explain_match", arguments | overrides) for overrides in ({}, {"id": MARKUP})]
        (app,) = (await client.read_resource(uri)).contents
    return app, *(result.model_dump(mode="json", by_alias=True, exclude_unset=True) for result in results)


def test_app_handles_host_messages(sqlite_notes, page):
    arguments = {"query": HEART_QUERY, "id": "health/heart"}
    with start_blocking_portal() as portal:  # Playwright occupies this thread's event loop.
        app, result, error_result = portal.call(fetch_app_and_results, sqlite_notes.index.location, arguments)
    assert (app.uri, app.mime_type) == ("ui://lexpand/explanation.html", APP_MIME_TYPE)
    assert "labels" not in json.dumps([result["content"], result["structuredContent"]])

    def send_to_app(method, params, **fields):
        page.evaluate("message => sendMessage(message)", {"method": method, "params": params, **fields})

    page.goto(Path(__file__).with_name("apps_host.html").as_uri())
    page.evaluate("call => mountApp(call)", {"html": app.text, "input": arguments, "result": result})
    frame = page.frame_locator("iframe")
    assert_shows_heart_explanation(frame, result["structuredContent"])
    assert set(page.evaluate("receivedMessages[0].params")) == {"protocolVersion", "appInfo", "appCapabilities"}
    height = frame.locator("html").evaluate("root => Math.ceil(root.getBoundingClientRect().height)")
    expect(page.locator("iframe")).to_have_css("height", f"{height}px")

    expect(frame.locator("html")).to_have_css("background-color", "rgb(20, 23, 28)")
    send_to_app("ui/notifications/host-context-changed", {"theme": "light"})
    expect(frame.locator("html")).to_have_css("background-color", "rgb(255, 255, 255)")
    send_to_app("ui/notifications/tool-result", {key: value for key, value in result.items() if key != "_meta"})
    expect(frame.get_by_role("alert")).to_contain_text("expansion ← heart")
    send_to_app("ui/notifications/tool-result", error_result)
    expect(frame.get_by_role("alert")).to_contain_text("there is no document '</script><img")
    send_to_app("ui/notifications/tool-cancelled", {"reason": "stopped by the user"})
    expect(frame.get_by_role("alert")).to_contain_text("stopped by the user")
    send_to_app("ui/resource-teardown", {}, id=7)
    page.wait_for_function("() => receivedMessages.some(message => message.id === 7 && message.result)")
