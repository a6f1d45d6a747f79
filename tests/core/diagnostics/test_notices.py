"""The notice of a search without hits."""

from lexpand import Collection
from tests.support.files import write_files
from tests.support.results import get_document_ids


def test_search_names_skipped_files_only_without_hits(collection, index_paths, root_directory):
    write_files(root_directory, {"a.md": "river", "report.pdf": "not a PDF"})
    index_paths()
    assert "Not searched: report.pdf is damaged" in collection.search("budget", mode="bm25").notice
    result = collection.search("river", mode="bm25")
    assert (get_document_ids(result), result.notice) == (["a.md"], None)


def test_search_of_empty_collection_names_other_collections(collection, index_location):
    Collection.open(index_location, "papers", start_worker=False).close()
    assert "Other collections: papers" in collection.search("river").notice
