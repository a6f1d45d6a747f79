"""The behavior of the tools."""

import re
import sqlite3
from contextlib import closing

import anyio
import pytest

from lexpand import limits
from lexpand.storage.sqlite.connection import DATABASE_FILE_NAME
from tests.support.corpus import NOTES
from tests.support.files import write_files
from tests.support.mcp_client import call_tool, call_tool_expecting_error, create_stdio_client

pytestmark = pytest.mark.anyio

RIVERS_ID = "src/geo/rivers.txt"


async def index_rivers(client):
    """Index a document of several passages, in which each line contains its own number."""
    text = "".join(f"river number {line} of this long list of rivers\n" for line in range(1, 301))
    await call_tool(client, "index_documents", documents={"id": RIVERS_ID, "text": text}, wait_seconds=0)


async def get_suggested_id(client, unknown_id):
    message = await call_tool_expecting_error(client, "get_document", id=unknown_id)
    return re.search(r"Did you mean '(.*)'\?", message)[1]


async def test_get_document_suggests_id_for_partial_path(client):
    await index_rivers(client)
    for path in ("rivers.txt", "./src/geo/rivers.txt", "/home/me/src/geo/rivers.txt", "src/geo/", r"geo\rivers.txt"):
        assert await get_suggested_id(client, path) == RIVERS_ID


async def test_get_document_suggests_passage_for_location_suffix(client):
    await index_rivers(client)
    assert await get_suggested_id(client, f"{RIVERS_ID}#2") == f"{RIVERS_ID}##2"
    assert await get_suggested_id(client, f"{RIVERS_ID}:999") == RIVERS_ID
    for location in (f"{RIVERS_ID}:200", "rivers.txt:200-210", "rivers.txt#L200"):
        excerpt = await call_tool(client, "get_document", id=await get_suggested_id(client, location), count=1)
        assert "number 200 " in excerpt["text"]


async def test_get_document_suggests_other_collection(client):
    await call_tool(client, "index_documents", documents={"id": "a", "text": "a"}, collection="notes", wait_seconds=0)
    assert "or name its collection: notes" in await call_tool_expecting_error(client, "get_document", id="a")


async def test_get_document_suggests_start_for_line_number(client):
    await index_rivers(client)
    message = await call_tool_expecting_error(client, "get_document", id=RIVERS_ID, start=200)
    start = re.search(r"For line 200, pass start=(\d+)", message)[1]
    assert "number 200 " in (await call_tool(client, "get_document", id=RIVERS_ID, start=start, count=1))["text"]


async def test_search_suggests_glob_for_path_that_is_not_prefix(client):
    await index_rivers(client)
    for path in ("geo", "geo/", "rivers.txt"):
        notice = (await call_tool(client, "search", query="river", path=path))["notice"]
        suggested_glob = re.search(r'pass "(.*?)"', notice)[1]
        assert (await call_tool(client, "search", query="river", path=suggested_glob))["hits"]


async def test_files_are_indexed_and_deleted_in_named_collection(client, root_directory):
    write_files(root_directory, {"a.md": "river"})
    result = await call_tool(client, "index_documents", paths=[".", "gone.md"], collection="files")
    assert (result["added"], result["skipped"]) == (1, [{"path": "gone.md", "reason": "does not exist"}])
    assert "none does not exist" in result["notice"]
    assert (await call_tool(client, "search", query="river"))["hits"] == []
    assert (await call_tool(client, "delete_documents", paths="a.md", collection="files"))["removed"] == 1
    assert (root_directory / "a.md").exists()


async def test_index_documents_of_root_does_not_restore_deleted_file(index_location, root_directory):
    write_files(root_directory, {"a.md": "river", "b.md": "river"})
    async with create_stdio_client("--index", index_location, "--root", root_directory, "--no-worker") as client:
        await call_tool(client, "index_documents", paths=["."], wait_seconds=0)
        await call_tool(client, "delete_documents", ids=["a.md"])
        result = await call_tool(client, "index_documents", paths=["."], wait_seconds=0)
        assert (result["added"], [skip["path"] for skip in result["skipped"]]) == (0, ["a.md"])
        assert (await call_tool(client, "index_documents", paths=["a.md"], wait_seconds=0))["added"] == 1


async def test_blocked_job_continues_after_call_timeout_without_blocking_search(
    client, index_location, root_directory, monkeypatch
):
    await call_tool(client, "index_documents", documents=NOTES)
    write_files(root_directory, {"a.md": "zeppelin"})
    monkeypatch.setattr(limits, "CALL_TIMEOUT_SECONDS", 0.2)
    with closing(sqlite3.connect(index_location / "default" / DATABASE_FILE_NAME)) as other_writer:
        other_writer.execute("BEGIN IMMEDIATE")
        assert "continues in the background" in (await call_tool(client, "index_documents", paths=["."]))["notice"]
        result = await call_tool(client, "search", query="heart")
        assert result["hits"][0]["document"] == "health/heart"
        assert "continues in the background" in result["notice"]
    with anyio.fail_after(60):
        while not (await call_tool(client, "search", query="zeppelin"))["hits"]:
            await anyio.sleep(0.02)
