"""The stored sample of each format opens, and reads the same as a collection that the current code writes."""

import json
import shutil

import pytest
from qdrant_client import models

from lexpand import Collection
from lexpand.storage.qdrant.schema import format_dense_vector_name
from tests.durability.sample import (
    CURRENT_QDRANT_SAMPLE,
    CURRENT_SQLITE_SAMPLE,
    DOCUMENTS,
    FORMATS_DIRECTORY,
    populate_collection,
)
from tests.support.backends import ON_QDRANT
from tests.support.results import get_document_ids

QUERIES = ["cardiac", "attack", "heart river", "bread", "walrus", *DOCUMENTS[1]["text"].split()]


def read_all_contents(collection):
    with collection.store.open_snapshot() as snapshot:
        document_ids = list(dict(snapshot.iter_passage_counts()))
        stored_values = {
            "stat_signatures": snapshot.get_stat_signatures(["/notes"]),
            "path_rules": snapshot.get_path_rules(),
            "root_identity": snapshot.get_directory_identity("/notes"),
            "digests": snapshot.get_digests(document_ids),
            "source_files": snapshot.get_source_files(document_ids),
        }
    return stored_values | {
        "status": collection.status().model_dump(exclude={"index", "notice"}),
        "excerpts": {document_id: collection.get(document_id) for document_id in document_ids},
        "hits": [collection.search(query).hits for query in QUERIES],
        "filtered_hits": collection.search("heart", where={"team": 7}).hits,
        "explanation": collection.explain("cardiac", "heart"),
    }


def assert_equivalent_to_new_collection(stored_location, new_location, sample_file):
    is_released_format = sample_file.stem in ("embedded-5", "qdrant-3")
    with Collection.open(stored_location, start_worker=False) as stored:
        with Collection.open(new_location, start_worker=False) as new:
            populate_collection(new, is_released_format=is_released_format)
            assert read_all_contents(stored) == read_all_contents(new)
        assert ("has no dense retriever" in stored.status().notice) == is_released_format
        assert stored.search("cardiac").hits[0].expansions[0].source == "heart"
        assert stored.add([*DOCUMENTS[:4], {"id": "new", "text": "walrus"}]).unchanged == 4
        assert set(get_document_ids(stored.search("walrus"))) == {"failed", "new"}


@pytest.mark.parametrize("archive", sorted(FORMATS_DIRECTORY.glob("embedded-*")), ids=lambda file: file.stem)
def test_stored_sqlite_sample_opens(archive, tmp_path):
    shutil.unpack_archive(archive, tmp_path / "stored")
    assert_equivalent_to_new_collection(tmp_path / "stored", tmp_path / "new", archive)


@ON_QDRANT
@pytest.mark.parametrize("points_file", sorted(FORMATS_DIRECTORY.glob("qdrant-*")), ids=lambda file: file.stem)
def test_stored_qdrant_sample_opens(points_file, collection, index_location, tmp_path):
    points = [models.PointStruct(**point) for point in json.loads(points_file.read_bytes())]
    collection.store._points.create_dense_vector(format_dense_vector_name(2), 2)
    collection.store._points.upsert_points(points)
    assert_equivalent_to_new_collection(index_location, tmp_path / "new", points_file)


@pytest.mark.parametrize("sample_file", [CURRENT_SQLITE_SAMPLE, CURRENT_QDRANT_SAMPLE], ids=lambda file: file.stem)
def test_current_format_has_stored_sample(sample_file):
    assert sample_file.exists()
