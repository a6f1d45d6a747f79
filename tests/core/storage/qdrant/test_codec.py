"""The stored format. The keys are spelled out, because changing one requires a new format version and a migration."""

import numpy as np
import pytest
from qdrant_client import models
from tokenizers import Tokenizer
from tokenizers.models import WordLevel

from lexpand import Document
from lexpand.analysis.analyzer import AnalyzedDocument, AnalyzedPassage, Analyzer
from lexpand.chunking import Passage
from lexpand.model_info import SparseModelInfo
from lexpand.schema import WorkerStatus
from lexpand.sparse.query_encoder import QueryEncoder
from lexpand.sparse.vectors import SPARSE_VECTOR_DTYPE
from lexpand.storage.qdrant import codec, keys
from lexpand.storage.qdrant.meta import CollectionMeta
from lexpand.storage.records import EncodingStage, FileRecord, IndexField

# Every field has a different value, so that two swapped keys are detected.
PASSAGE = Passage(number=1, start=20, unit="page", first_unit=3, last_unit=4, heading_path="Heading", text="Text")
DOCUMENT = AnalyzedDocument(
    id="notes/a.md",
    title="Title",
    metadata={"team": "ops"},
    file="/notes/a.md",
    digest=b"\x01\x02",
    passages=[AnalyzedPassage(PASSAGE, np.array([5, 6], np.int64))],
)


def test_every_passage_field_has_payload_key():
    assert keys.PASSAGE_FIELDS.keys() == set(Passage._fields)


def test_encode_passages_matches_stored_format():
    ((row_id, payload),) = codec.encode_passages(DOCUMENT, version=7)
    assert row_id == 4789990684358529514
    assert payload == {
        "kind": "staged",
        "document": "notes/a.md",
        "origin": 7847626898924,
        "stamp": 7,
        "count": 1,
        "title": "Title",
        "file": "/notes/a.md",
        "suffix": "md",
        "fields": ["2414b469bafad9bc"],
        "model": "",
        "lease": 0,
        "number": 1,
        "start": 20,
        "unit": "page",
        "first": 3,
        "last": 4,
        "dense_tag": "",
        "trail": "Heading",
        "text": "Text",
        "length": 2,
        "fingerprint": -2425389974264536135,
        "occurrences": "BQAAAAAAAAAGAAAAAAAAAA==",
        "digest": "0102",
        "metadata": '{"team": "ops"}',
    }


def test_decode_passage_restores_encoded_passage():
    ((_, payload),) = codec.encode_passages(DOCUMENT, version=7)
    stored = codec.decode_passage(payload, CollectionMeta({}))
    assert (stored.document_id, stored.title, stored.passage, stored.vector) == ("notes/a.md", "Title", PASSAGE, None)
    assert stored.occurrences.tolist() == [5, 6]


@pytest.fixture
def payloads_by_kind(collection, points):
    """One stored payload of each kind, after every kind of write. The meta point is under None."""
    store = collection.store
    model = SparseModelInfo(name="a/model", revision="1", activation="relu", special_tokens={0}, scripts={"LATIN"})
    store.request_model(IndexField.SPARSE_VECTORS, model.name)
    store.activate_model(QueryEncoder(model, Tokenizer(WordLevel({"[UNK]": 0}, "[UNK]")).to_str(), None))
    store.set_language("english")
    store.set_worker_status(IndexField.SPARSE_VECTORS, WorkerStatus())
    store.record_heartbeat(is_alive=True)
    store.set_path_rules({"/notes": True})
    store.set_directory_identity("/notes", "identity")
    records = {"/notes/a.md": FileRecord("1"), "/notes/b.pdf": FileRecord("2", "no text", "b.pdf")}
    for text in ("original", "replacement"):
        document = Analyzer("english").analyze_document(Document(id="a.md", text=text), file="/notes/a.md")
        store.write_files([document], [], records)
    store.write_vectors(
        model, dict.fromkeys(store.claim_passages(EncodingStage.SPLADE, 1), np.ones(1, SPARSE_VECTOR_DTYPE))
    )
    return {payload.get("kind"): payload for _, payload in points.scroll_points(models.Filter(), with_payload=True)}


def test_store_writes_only_keys_of_stored_format(payloads_by_kind):
    assert {kind: " ".join(sorted(payload)) for kind, payload in payloads_by_kind.items()} == {
        None: "attended choices dense_requested documents format generation language model requested swap tags worker",
        "settled": (
            "count dense_tag digest document expansions fields file fingerprint first holder kind last lease length "
            "metadata model number occurrences origin stamp start suffix text title trail unit"
        ),
        "file": "file kind name seen skip",
        "skip": "file kind name seen skip",
        "choice": "file kind wanted",
        "root": "file identity kind",
        "vocabulary": "kind query_weights tokenizer",
    }
