import pytest

from tests.support.files import write_files


@pytest.fixture
def index_file(index_paths, root_directory):
    """Write and index one file, which must not be skipped."""

    def run(path, content):
        write_files(root_directory, {path: content})
        assert index_paths().skipped == []

    return run


@pytest.fixture
def locate_top_hit(collection):
    """Return the heading path and the location of a query's top hit, or None if it has no hits."""

    def run(query):
        hits = collection.search(query).hits
        return (hits[0].trail, hits[0].location) if hits else None

    return run
