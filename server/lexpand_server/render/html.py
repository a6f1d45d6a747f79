"""The explanation as an HTML page. One template is both a standalone file and the MCP App of `explain_match`."""

import json
from pathlib import Path
from typing import Any

from lexpand.retrievers.registry import RETRIEVERS
from lexpand.schema import Explanation
from lexpand.search.planner import is_lexical

# Both are public. explanation.html repeats the key.
APP_URI = "ui://lexpand/explanation.html"
_META_KEY = "lexpand/picture"


def render_app() -> str:
    """Return the page without a result. It receives one from its MCP host."""
    template = Path(__file__).with_name("explanation.html").read_text(encoding="utf-8")
    return _embed_json(template, "lexical-retrievers", list(filter(is_lexical, RETRIEVERS)))


def build_app_metadata(explanation: Explanation) -> dict[str, Any]:
    """Return the `_meta` of a tool result: the data that a host passes to the page, and not to the model."""
    view = explanation.picture
    return {_META_KEY: view.model_dump(exclude_defaults=True) if view else None}


def render_page(explanation: Explanation) -> str:
    """Return the standalone page, which embeds the tool result that a host would send."""
    tool_result = {"structuredContent": explanation.model_dump(), "_meta": build_app_metadata(explanation)}
    return _embed_json(render_app(), "result", tool_result)


def _embed_json(page: str, element_id: str, value: object) -> str:
    """Fill the empty script element `element_id`. Each `<` is escaped, so that no text can close the element."""
    start_tag = f'<script id="{element_id}" type="application/json">'
    return page.replace(start_tag, start_tag + json.dumps(value).replace("<", "\\u003c"), 1)
