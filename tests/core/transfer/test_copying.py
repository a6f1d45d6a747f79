"""Copying collections to and from every backend."""

from unittest.mock import Mock

import pytest

from lexpand import Collection, ModelError, copy
from lexpand.model_info import DEFAULT_DENSE_MODEL
from lexpand.sparse.query_encoder import QueryEncoder
from lexpand.storage.records import EncodingStage
from lexpand_indexer.discovery.roots import Roots
from lexpand_indexer.ingest.deletion import delete_documents
from lexpand_indexer.ingest.sync import FileSync
from tests.support.backends import ON_EVERY_BACKEND
from tests.support.corpus import NOTES
from tests.support.files import write_files
from tests.support.models import encode_pending
from tests.support.results import list_indexed_files

pytestmark = ON_EVERY_BACKEND


def test_copy_resumes_and_round_trips_without_encoding_again(
    collection, model_name, tmp_path, parser_pool, root_directory, monkeypatch
):
    write_files(root_directory, {"a.md": "# Rivers\n\nThe river.", "b.md": "stone"})
    roots = Roots([root_directory])
    with (
        Collection.open(tmp_path / "source", model=model_name, start_worker=False) as source,
        Collection.open(tmp_path / "restored", start_worker=False) as restored,
    ):
        source.add(NOTES)
        FileSync(source, roots, parser_pool).add_paths([root_directory])
        delete_documents(source, ["b.md"], [])
        encode_pending(source)
        pending_count = source.add([{"id": "pending", "text": "cloud " * 900}]).pending
        assert pending_count == 3

        # Interrupt the first batch between its documents and their vectors.
        with monkeypatch.context() as patch:
            patch.setattr("lexpand.utils.batching.MAX_BATCH_ITEM_COUNT", 3)
            patch.setattr(collection.store, "write_vectors", Mock(side_effect=KeyboardInterrupt))
            with pytest.raises(KeyboardInterrupt):
                copy(source, collection)
        resumed = copy(source, collection)
        assert (resumed.added + resumed.unchanged, resumed.pending) == (8, pending_count)
        assert resumed.unchanged

        restored.add([{"id": "extra", "text": "paper"}])
        assert copy(collection, restored).removed == 0
        assert copy(collection, restored, delete=True).removed == 1
        assert restored.search("cardiac river cloud", 100) == source.search("cardiac river cloud", 100)
        assert restored.get("health/heart") == source.get("health/heart")

        # The copy still tracks the file a.md, and still excludes b.md.
        (root_directory / "a.md").unlink()
        FileSync(restored, roots, parser_pool).sync_paths([str(root_directory)])
        assert list_indexed_files(restored) == set()


def test_copy_rejects_target_with_vectors_of_another_model(notes, encoder, tmp_path):
    other_model = encoder.query_encoder.model.model_copy(update={"name": "other", "revision": "2"})
    with Collection.open(tmp_path / "target", model="other", start_worker=False) as target:
        target.add([{"id": "a", "text": "river"}])
        target.store.activate_model(QueryEncoder(other_model, encoder.query_encoder.tokenizer_json, None))
        (row_id,) = target.store.claim_passages(EncodingStage.SPLADE, 1)
        target.store.write_vectors(other_model, {row_id: encoder.encode_passages(["river"])[0]})
        with pytest.raises(ModelError, match="target was encoded by other"):
            copy(notes, target)
        assert target.status().documents == 1


@pytest.mark.dense
@pytest.mark.parametrize(
    ("source_name", "target_choice", "expected_model"),
    [
        ("sqlite_dense_notes", None, DEFAULT_DENSE_MODEL),
        ("sqlite_dense_notes", "none", None),
        ("sqlite_dense_notes", "another/model", "another/model"),
        ("sqlite_notes", None, None),
    ],
)
def test_copy_gives_dense_model_only_to_target_without_choice(
    source_name, target_choice, expected_model, index_location, request
):
    with Collection.open(index_location, dense_model=target_choice, start_worker=False) as target:
        result = copy(request.getfixturevalue(source_name), target)
        assert target.status().dense_model == expected_model
        assert (result.pending > 0) == (expected_model == "another/model")
