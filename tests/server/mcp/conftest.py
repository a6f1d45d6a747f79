import pytest

from tests.server.mcp.in_process import connect_in_process


@pytest.fixture
async def client(index_location, root_directory, tmp_path):
    """A client of a server whose model does not exist, so that only BM25 returns hits."""
    async with connect_in_process(index_location, root_directory, model=str(tmp_path / "none")) as connected:
        yield connected


@pytest.fixture
async def notes_client(notes):
    """A client of a server for the read-only `notes` collection."""
    async with connect_in_process(notes.index.location) as connected:
        yield connected
