import pytest

from lexpand import Collection
from lexpand.errors import DiskFullError
from lexpand.storage.qdrant import keys
from lexpand.storage.qdrant.conditions import IS_VISIBLE, match_all
from lexpand.storage.qdrant.operations import build_payload_update
from lexpand.storage.qdrant.schema import PointKind
from lexpand.storage.records import EncodingStage
from tests.support.corpus import NOTES
from tests.support.fake_qdrant import UPDATE_ROUTE
from tests.support.files import write_files
from tests.support.results import get_document_ids


def test_write_vectors_does_not_recreate_concurrently_deleted_passage(
    collection, qdrant_server, encoder, count_stored_passages
):
    collection.add([{"id": "a", "text": "heart attack"}])
    collection.store.activate_model(encoder.query_encoder)
    row_ids = collection.store.claim_passages(EncodingStage.SPLADE, 1)
    vectors = dict(zip(row_ids, encoder.encode_passages(["heart"]), strict=True))

    def delete_before_update(route, body):
        if route == UPDATE_ROUTE:
            qdrant_server.clear_fault()
            collection.delete("a")

    qdrant_server.select_fault = delete_before_update
    collection.store.write_vectors(encoder.query_encoder.model, vectors)
    assert count_stored_passages("a") == 0


def test_delete_succeeds_at_quota_after_interrupted_write(collection, qdrant_server, points):
    collection.add(NOTES)
    points.apply_operations(build_payload_update(match_all(IS_VISIBLE), {keys.KIND: PointKind.PUBLISHED}))
    qdrant_server.is_at_quota = True
    with Collection.open(qdrant_server.url, start_worker=False) as other:
        with pytest.raises(DiskFullError, match=r"returned 507 .* Delete documents or raise its disk or memory quota"):
            other.add([{"id": "a", "text": "The river of stone.\n\n" * 250}])
        assert other.status().passages == 6
        assert other.delete("health/heart").removed == 1
        assert (get_document_ids(other.search("heart")), other.status().passages) == ([], 5)


@pytest.mark.parametrize("selector", ["id", "path"])
def test_file_is_deleted_at_quota_and_can_be_excluded_later(
    collection, qdrant_server, index_paths, root_directory, run_cli, selector
):
    write_files(root_directory, {"a.md": "river", "b.md": "river"})
    index_paths()
    file = root_directory / "a.md"
    qdrant_server.is_at_quota = True
    output = run_cli("delete", *(["a.md"] if selector == "id" else ["--path", file]), exit_code=1)
    assert f"removed 1 documents, but could not exclude {file}" in output
    assert get_document_ids(collection.search("river")) == ["b.md"]

    qdrant_server.is_at_quota = False
    run_cli("delete", "--path", file, exit_code=1)  # It finds no document, but records the exclusion.
    index_paths()
    assert get_document_ids(collection.search("river")) == ["b.md"]
