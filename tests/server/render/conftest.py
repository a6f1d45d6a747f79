"""Fixtures that open the HTML explanation in Chromium."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from lexpand import copy

CHROMIUM = os.environ.get("TEST_CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    """Playwright occupies the thread's event loop, so it must stop before the async tests of other modules run."""
    if not CHROMIUM:
        pytest.skip("Chromium is not on PATH; install it, or set TEST_CHROMIUM")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def page(browser):
    """A narrow page. The test fails if it requests a subresource, throws, or logs, as a blocked request does."""
    page, violations = browser.new_page(viewport={"width": 360, "height": 800}), []

    def record_subresource_request(request):
        if not request.is_navigation_request():
            violations.append(request.url)

    page.on("request", record_subresource_request)
    page.on("console", lambda message: violations.append(message.text))
    page.on("pageerror", lambda error: violations.append(error))
    yield page
    page.close()
    assert violations == []


@pytest.fixture
def writable_notes(sqlite_notes, collection):
    """A copy of `notes` at `index_location`."""
    copy(sqlite_notes, collection)
    return collection


@pytest.fixture
def open_explanation(writable_notes, run_cli, page, tmp_path):
    """Open the file of `lexpand explain --html` in `page`, check that it fits the width, and return the explanation."""

    def run(*arguments):
        html_file = tmp_path / "explanation.html"
        explanation = run_cli("explain", *arguments, "--json", "--html", html_file)
        page.goto(html_file.as_uri())
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        return explanation

    return run
