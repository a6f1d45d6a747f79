import io
import zipfile

import docx
import pptx
import pypdf

from lexpand import limits
from lexpand_indexer.ingest.loader import LoadResult
from tests.indexer.sample_files import build_pdf, load_sample_file, serialize_office_file
from tests.support.files import write_files
from tests.support.results import get_document_ids, get_skip_reasons, list_indexed_files


def build_encrypted_pdf():
    writer = pypdf.PdfWriter(clone_from=io.BytesIO(build_pdf(["river"])))
    writer.encrypt("password")
    stream = io.BytesIO()
    writer.write(stream)
    return stream.getvalue()


def build_oversized_archive():
    """Return a small zip archive that declares an uncompressed size over the limit."""
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        archive.writestr("a", "a")
        archive.infolist()[0].file_size = limits.MAX_UNCOMPRESSED_BYTES + 1
    return stream.getvalue()


def test_invalid_files_are_skipped_with_reasons_and_others_are_indexed(collection, index_paths, root_directory):
    invalid_files = {
        "truncated.pdf": (build_pdf(["river"])[:200], "damaged"),
        "encrypted.pdf": (build_encrypted_pdf(), "encrypted"),
        "scanned.pdf": (build_pdf([]), "no text layer; run OCR"),
        "truncated.docx": (serialize_office_file(docx.Document())[:2000], "damaged"),
        "presentation.docx": (serialize_office_file(pptx.Presentation()), "not a Word document"),
        "encrypted.pptx": (bytes.fromhex("d0cf11e0a1b11ae1") + bytes(600), "encrypted"),
        "oversized.docx": (build_oversized_archive(), "decompresses to over"),
        "merge_conflict.ipynb": ("<<<<<<< HEAD", "damaged"),
        "oversized.txt": ("a" * (limits.MAX_DOCUMENT_CHARS + 1), "is over"),
    }
    write_files(root_directory, {path: content for path, (content, _) in invalid_files.items()})
    write_files(root_directory, {"valid.pdf": build_pdf(["river"]), "syntax_error.py": "def ("})
    skip_reasons = get_skip_reasons(index_paths())
    assert skip_reasons.keys() == invalid_files.keys()
    for path, (_, expected_reason) in invalid_files.items():
        assert expected_reason in skip_reasons[path]
    assert list_indexed_files(collection) == {"valid.pdf", "syntax_error.py"}


def test_document_is_removed_when_its_file_becomes_damaged(index_paths, root_directory):
    write_files(root_directory, {"a.pdf": build_pdf(["river"])})
    assert index_paths().added == 1
    write_files(root_directory, {"a.pdf": "not a PDF"})
    assert index_paths().removed == 1


def test_deeply_nested_text_files_are_indexed_and_notebook_is_skipped(collection, index_paths, root_directory):
    text_files = {
        "a.json": "[" * 5000 + '"river"' + "]" * 5000,
        "a.yaml": "- " * 5000 + "river",
        "a.html": "<div>" * 5000 + "river",
        "a.md": "> " * 5000 + "river",
        "a.rst": "- " * 1000 + "river",
        "a.py": "(" * 5000 + "river" + ")" * 5000,
    }
    write_files(root_directory, text_files | {"a.ipynb": "[" * 100_000})
    assert get_skip_reasons(index_paths()) == {"a.ipynb": "is nested too deeply to be a notebook of format 4"}
    assert set(get_document_ids(collection.search("river", 10))) == text_files.keys()


def test_load_file_reports_redaction_count_of_unchanged_document(root_directory):
    write_files(root_directory, {"a.yaml": "password: swordfish\n"})
    digest = load_sample_file(root_directory, "a.yaml").document.digest
    write_files(root_directory, {"a.yaml": "password: marlin\n"})
    assert load_sample_file(root_directory, "a.yaml", digest) == LoadResult(redaction_count=1)
