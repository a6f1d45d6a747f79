import pytest

from lexpand.ids import TEST_FILE_FLAG, compute_document_hash

TEST_FILES = "test_a.py a/b_test.go a.spec.tsx src/FooTest.java tests/a/b.rs spec/a_spec.rb __tests__/a.js conftest.py"
OTHER_FILES = "latest.py contest/a.py tests/README.md test-42 test/7 Test.java attest.c spec/api.yaml testing.py"


@pytest.mark.parametrize("document_id", TEST_FILES.split())
def test_document_hash_flags_test_file(document_id):
    assert compute_document_hash(document_id) & TEST_FILE_FLAG


@pytest.mark.parametrize("document_id", OTHER_FILES.split())
def test_document_hash_does_not_flag_other_file(document_id):
    assert not compute_document_hash(document_id) & TEST_FILE_FLAG
