"""The public entry point for rendering an explanation as HTML."""

from lexpand.schema import Explanation
from lexpand_server.render.html import render_page


def page(explanation: Explanation) -> str:
    """Return a self-contained HTML page for a result of `Collection.explain`. It needs no network access."""
    return render_page(explanation)
