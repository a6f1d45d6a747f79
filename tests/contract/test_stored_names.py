"""Hashes and JSON keys that every backend stores.

The expected values are those of SQLite formats 5 and 6, and Qdrant formats 3 and 4. If a test here fails, existing
collections would be misread: revert the change, or raise both format versions and add migrations.
"""

import json

import pytest

from lexpand import Document
from lexpand.analysis.analyzer import Analyzer, compute_digest
from lexpand.analysis.tokenizer import hash_term
from lexpand.chunking import DocumentStructure, Section
from lexpand.ids import TEST_FILE_FLAG, compute_document_hash, compute_sort_key
from lexpand.model_info import SparseModelInfo
from lexpand.schema import WorkerStatus
from lexpand.storage.records import IndexField
from lexpand.utils.hashing import hash_text

DOCUMENT = Document(
    id="notes/größe.md",
    title="Größe",
    text="# Size\n\nA heart attack.\n## Use\n数据库",
    metadata={"year": 2031, "team": ["ops", {"b": 1.5, "a": None}]},
)
SECTIONS = [Section(0, "Size"), Section(24, "Size › Use")]


@pytest.mark.parametrize(
    ("structure", "expected_digest"),
    [
        (None, "aa0750dc0a8cc57eecf6001ca694ea2a"),
        (DocumentStructure(SECTIONS), "e60458631d79526546833d13c455ddb2"),
        (
            DocumentStructure(SECTIONS, unit="page", unit_starts=[(0, 1), (24, 3)], is_prose=False),
            "16be65b967a1fc176246b6d9b3944d7d",
        ),
    ],
    ids=["inline", "file with sections", "file with pages"],
)
def test_digest_is_stable(structure, expected_digest):
    assert compute_digest(DOCUMENT, structure).hex() == expected_digest


@pytest.mark.parametrize(
    ("term", "expected_id"), [("heart", 1350460442537), ("größe", 1923795850984), ("数据", 1149452984956)]
)
def test_term_id_is_stable(term, expected_id):
    assert hash_term(term) == expected_id


def test_occurrences_with_heading_and_file_name_boosts_are_stable():
    document = Document(id="notes/bread.md", title="Bread", text="Baking loaves")
    (analyzed,) = Analyzer("english").analyze_document(document, file="/notes/bread.md").passages
    assert analyzed.occurrences.tolist() == [
        195960494295616000,
        2799603767266250055,
        4220840906531539456,
        5228936993668335232,
        6796574187130454784,
        7741523508907216896,
        8623073947337883688,
        8623073947337887047,
    ]


@pytest.mark.parametrize(
    ("document_id", "is_test_file", "expected_hash", "expected_sort_key"),
    [
        ("notes/größe.md", False, 6184619233562, 6485043297451507715),
        ("src/parser.py", False, 7096377198662, 7441090817464205315),
        ("tests/readme.md", False, 4710310856646, 4939118916818436099),
        ("tests/test_parser.py", True, 3060447665393, 3209111971187130371),
        ("web/app.spec.ts", True, 4638775544749, 4864108705610727427),
    ],
)
def test_document_hash_and_sort_key_are_stable(document_id, is_test_file, expected_hash, expected_sort_key):
    assert compute_document_hash(document_id) == expected_hash
    assert bool(expected_hash & TEST_FILE_FLAG) == is_test_file
    assert compute_sort_key(expected_hash, 3) == expected_sort_key
    assert compute_sort_key(expected_hash, 2**20 + 3) == expected_sort_key


@pytest.mark.parametrize(
    ("text", "expected_hash"),
    [
        ("", -1970711489451281740),
        ("First aid\nA heart attack.", -2375332276153784841),
        ("数据库 🙂", -8802986361605974759),
    ],
)
def test_text_hash_is_stable(text, expected_hash):
    assert hash_text(text) == expected_hash


def test_index_field_values_are_stable():
    assert list(IndexField) == ["bm25", "splade", "dense"]


@pytest.mark.parametrize(
    ("record_type", "stored_json"),
    [
        (
            SparseModelInfo,
            '{"name":"a/model","revision":"1","activation":"relu","special_tokens":[0],"scripts":["LATIN"]}',
        ),
        (WorkerStatus, '{"state":"stopped","device":null,"error":null,"retry_at":null}'),
        (WorkerStatus, '{"state":"expanding","device":"cpu","error":"e","retry_at":5,"downloaded_megabytes":7}'),
    ],
)
def test_stored_json_round_trips(record_type, stored_json):
    assert json.loads(record_type.model_validate_json(stored_json).model_dump_json()) == json.loads(stored_json)
