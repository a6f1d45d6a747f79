"""A small collection with every kind of data that a store keeps.

After raising a format version, run `python -m tests.durability.sample` to add its sample to `formats`. The existing
files there must never change.
"""

import json
import shutil
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

from lexpand import Collection, Document
from lexpand.analysis.analyzer import Analyzer
from lexpand.dense.token_table import TokenTableInfo, create_table_version, pack_pages
from lexpand.model_info import DenseModelInfo, SparseModelInfo
from lexpand.sparse.query_encoder import QueryEncoder
from lexpand.sparse.vectors import QUARANTINED_VECTOR, SPARSE_VECTOR_DTYPE
from lexpand.storage.qdrant import schema as qdrant_schema
from lexpand.storage.records import EncodingStage, FileRecord
from lexpand.storage.sqlite import schema as sqlite_schema
from lexpand.subwords import SubwordTokenizer
from tests.support.fake_qdrant import FakeQdrantServer

FORMATS_DIRECTORY = Path(__file__).with_name("formats")
CURRENT_SQLITE_SAMPLE = FORMATS_DIRECTORY / f"embedded-{sqlite_schema.FORMAT_VERSION}.zip"
CURRENT_QDRANT_SAMPLE = FORMATS_DIRECTORY / f"qdrant-{qdrant_schema.FORMAT_VERSION}.json"
VOCABULARY = {"[UNK]": 0, "heart": 1, "attack": 2, "cardiac": 3}
DOCUMENTS = [
    {"id": "heart", "title": "First aid", "text": "A heart attack.", "metadata": {"team": ["medical", 7]}},
    {
        "id": "scripts",
        "text": "Größe, книги, 数据库连接, 검색엔진을, ภาษาไทย, 🙂 and getUserName in lib/v1.2/load_row.py",
    },
    {"id": "long", "text": "The rivers were running by the gardens.\n" * 60},
    {"id": "failed", "text": "walrus"},
    {"id": "deleted", "text": "heart"},
]
VECTORS_BY_TEXT = {
    "First aid\nA heart attack.": np.array(
        [(1, 2.5, 12, True), (2, 2.25, 18, True), (3, 0.75, 12, False)], SPARSE_VECTOR_DTYPE
    ),
    "walrus": QUARANTINED_VECTOR,
}
PROVISIONAL_VECTOR = np.array([(2, 0.5, 0, False)], SPARSE_VECTOR_DTYPE)


def populate_collection(collection, *, is_released_format=False):
    """With `is_released_format`, write only what embedded format 5 and Qdrant format 3 could hold."""
    store = collection.store
    tokenizer = Tokenizer(models.WordLevel(VOCABULARY, "[UNK]"))
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizers.Lowercase(), pre_tokenizers.Whitespace()
    model = SparseModelInfo(name="a/model", revision="1", activation="relu", special_tokens={0}, scripts={"LATIN"})
    collection.use_language("english")
    collection.use_model(model.name)
    store.activate_model(QueryEncoder(model, tokenizer.to_str(), np.array([0, 1, 2, 3], np.float32)))

    collection.add(DOCUMENTS)
    claimed = store.claim_passages(EncodingStage.SPLADE, 8)
    store.write_vectors(
        model, {row_id: VECTORS_BY_TEXT[text] for row_id, text in claimed.items() if text in VECTORS_BY_TEXT}
    )
    collection.delete("deleted")

    document = Document(id="notes/bread.md", text="Bake it.")
    records = {
        "/notes/bread.md": FileRecord("1"),
        "/notes/scan.pdf": FileRecord("2", skip="has no text layer", display_path="notes/scan.pdf"),
    }
    store.write_files([Analyzer("english").analyze_document(document, file="/notes/bread.md")], [], records)
    store.set_path_rules({"/notes": True, "/notes/private": False})
    store.set_directory_identity("/notes", "3")
    if not is_released_format:
        row_ids = {text: row_id for row_id, text in claimed.items()}
        store.write_vectors(model, {row_ids[DOCUMENTS[1]["text"]]: PROVISIONAL_VECTOR}, is_provisional=True)
        add_dense_model(collection, tokenizer, row_ids["First aid\nA heart attack."])


def add_dense_model(collection, tokenizer, row_id):
    model = DenseModelInfo(name="a/dense", revision="2", dimension=2, special_tokens={0}, scripts={"LATIN"})
    collection.use_dense_model(model.name)
    collection.store.activate_model(SubwordTokenizer(model, tokenizer.to_str()))
    info = TokenTableInfo(version=create_table_version(), passage_count=6, pending_count=6, similarity_range=(0, 1))
    rows = np.array([[0, 0], [1, 0], [0, 1], [2, 1]], np.float32)
    collection.store.write_token_table(model, info, pack_pages(rows))
    collection.store.write_vectors(model, {row_id: np.array([127, 50], np.int8)})


def main():
    with tempfile.TemporaryDirectory() as directory, closing(FakeQdrantServer("local", Path(directory))) as qdrant:
        index_directory = Path(directory, "index")
        for location in (index_directory, qdrant.url):
            with Collection.open(location, start_worker=False) as collection:
                populate_collection(collection)
        if not CURRENT_SQLITE_SAMPLE.exists():
            shutil.make_archive(str(CURRENT_SQLITE_SAMPLE.with_suffix("")), "zip", index_directory, "default")
        if not CURRENT_QDRANT_SAMPLE.exists():
            points, _ = qdrant.engine.scroll("lexpand-default", limit=100, with_vectors=True)
            dumped_points = [point.model_dump(include={"id", "vector", "payload"}) for point in points]
            CURRENT_QDRANT_SAMPLE.write_text(json.dumps(dumped_points), "utf-8")


if __name__ == "__main__":
    main()
