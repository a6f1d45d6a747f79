"""Credentials inside ordinary files. In the samples, «» encloses a value that must be redacted."""

import json
import re
import string

import docx
import pptx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lexpand.chunking import split_passages
from lexpand_indexer.redaction.redactor import MARKER, redact_content
from tests.indexer.redaction.samples import HEX_VALUE, RANDOM_VALUE, SAMPLES, UNCHANGED_SAMPLES, generate_value
from tests.indexer.sample_files import build_pdf, extract_content, load_sample_file, serialize_office_file
from tests.support.files import write_files
from tests.support.models import encode_pending

MARKED_VALUE = re.compile("«(.*?)»", re.DOTALL)


def remove_marks(sample):
    return MARKED_VALUE.sub(r"\1", sample)


def get_expected_text(sample):
    return MARKED_VALUE.sub(lambda match: MARKER + "\n" * match[1].count("\n"), sample)


@pytest.fixture
def index_file(collection, index_paths, root_directory):
    """Index one file, and return its stored document."""

    def run(file_name, content):
        write_files(root_directory, {file_name: content})
        assert index_paths(root_directory / file_name).skipped == []
        return collection.get(file_name, count=100)

    return run


@pytest.mark.parametrize("file_name", [*SAMPLES, *UNCHANGED_SAMPLES])
def test_only_credential_values_are_replaced(index_file, root_directory, file_name):
    sample = (SAMPLES | UNCHANGED_SAMPLES)[file_name]
    assert index_file(file_name, remove_marks(sample)).text == get_expected_text(sample)
    assert load_sample_file(root_directory, file_name).redaction_count == sample.count("«")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_encoding_and_line_endings_do_not_affect_redaction(index_file, encoding):
    content = remove_marks(SAMPLES["config.yaml"]).replace("\n", "\r\n").encode(encoding)
    assert index_file("config.yaml", content).text == get_expected_text(SAMPLES["config.yaml"])


def test_provider_tokens_are_redacted_without_key(index_file):
    prefixes = ["gh" + "p_", "github" + "_pat_", "gl" + "pat-", "sk" + "-ant-api03-", "sk" + "_live_", "xo" + "xb-"]
    tokens = [prefix + generate_value(36, seed) for seed, prefix in enumerate([*prefixes, "AI" + "za", "h" + "f_"])]
    tokens += [
        "AK" + "IA" + generate_value(16).upper(),
        "da" + "pi" + HEX_VALUE,
        "ey" + f"J{RANDOM_VALUE}.{RANDOM_VALUE}.{HEX_VALUE}",
    ]
    sample = "".join(f"Use «{token}», then stop.\n" for token in tokens)
    sample += "https://hooks.slack" + f".com/services/«T01/B02/{generate_value(24, 9)}»\n"
    sample += "hf_hub_download_with_retries, npm_config_registry_override, sk-learn-compatible-estimators\n"
    assert index_file("notes.txt", remove_marks(sample)).text == get_expected_text(sample)


def create_extracted_files(value):
    """Return a file of each format whose text is extracted, and the location of the word `river` in it."""
    document = docx.Document()
    document.add_heading(f"Login with password: {value}", 0)
    table = document.add_table(2, 2)
    for cell, text in zip(table._cells, ["User", "Password", "alice", value[::-1]], strict=True):
        cell.text = text
    document.add_heading("river", 1)
    presentation = pptx.Presentation()
    for title in (f"password: {value}", "river"):
        presentation.slides.add_slide(presentation.slide_layouts[0]).shapes.title.text = title
    cells = [{"cell_type": "code", "source": source} for source in (f'password = "{value}"', "river")]
    cells[0]["outputs"] = [{"output_type": "stream", "text": f"{{'api_key': '{value[::-1]}'}}"}]
    return {
        "a.docx": (serialize_office_file(document), "paragraph 4"),
        "a.pptx": (serialize_office_file(presentation), "slide 2"),
        "a.ipynb": (json.dumps({"cells": cells}), "cell 2"),
        "a.pdf": (build_pdf([f"password: {value}"], ["river"]), "page 2"),
        "a.html": (f"<title>password={value}</title>\n<p><b>Password:</b> {value}\n<h2>river</h2>", "line 3"),
        "a.csv": (f"user,password,note\nalice,{value},\nbob,{value[::-1]},river\n", "lines 1-3"),
        "c.csv": (f"Account,,Other\nuser,password,note\nalice,{value},river\n", "lines 1-3"),
        "b.csv": (f"password,{value}\nhost,river\n", "lines 1-2"),
        "a.md": (f"---\ntitle: password={value}\n---\n# Use `{value}`\nText.\n# river\n", "line 6"),
    }


@pytest.mark.parametrize("file_name", create_extracted_files("value"))
def test_extracted_formats_keep_their_locations_and_redact_titles_and_headings(index_file, collection, file_name):
    content, expected_location = create_extracted_files(RANDOM_VALUE)[file_name]
    stored = index_file(file_name, content).model_dump_json() + collection.search("REDACTED").model_dump_json()
    assert MARKER in stored
    assert RANDOM_VALUE not in stored
    assert RANDOM_VALUE[::-1] not in stored
    assert [hit.location for hit in collection.search("river").hits] == [expected_location]


def test_credential_in_pdf_bookmark_is_redacted(index_file, collection):
    index_file("a.pdf", build_pdf(["PASSWORD: SW0RDFISH", "river"]))
    assert [hit.trail for hit in collection.search("river").hits] == [f"PASSWORD: {MARKER}"]


def test_index_directory_contains_no_redacted_value(collection, index_paths, root_directory, index_location):
    value = "qzx7" + generate_value(20, alphabet="bcdfghjk23456789")
    write_files(
        root_directory, {file_name: content for file_name, (content, _) in create_extracted_files(value).items()}
    )
    write_files(
        root_directory, {"config.yaml": f"password: {value}\nhost: estuary\n", "a.py": f"URL = 'redis://:{value}@db'\n"}
    )
    assert index_paths().skipped == []
    encode_pending(collection)
    stored = b"".join(file.read_bytes() for file in index_location.rglob("*") if file.is_file()).lower()
    assert b"estuary" in stored
    fragments = [text[start : start + 8] for text in (value, value[::-1]) for start in range(len(value) - 7)]
    assert [fragment for fragment in fragments if fragment.encode() in stored] == []


def test_inline_documents_are_not_redacted(collection):
    collection.add([{"id": "note", "text": "password: sw0rdfish"}])
    assert collection.get("note").text == "password: sw0rdfish"


TEMPLATES = {
    "a.yaml": ["{key}: «{value}»", '{key}: "«{value}»"', "{key}: |\n  «{value}\n  {value}»"],
    "a.py": ['{key} = "«{value}»"', "connect({key}='«{value}»')", '{key} = """\n«{value}\n{value}»\n"""'],
    "a.sh": ["export {key}='«{value}»'", "run --{key} '«{value}»' --force"],
    "a.md": ["# {key}: `«{value}»`", "Set {key}=«{value}» first."],
}


@given(
    data=st.data(), file_name=st.sampled_from(list(TEMPLATES)), seeds=st.lists(st.integers(), min_size=1, max_size=6)
)
def test_random_credentials_are_replaced_and_other_lines_are_preserved(index_file, data, file_name, seeds):
    sample = ""
    for seed in seeds:
        key = data.draw(st.sampled_from(["password", "DB_PASSWORD", "apiKey", "client_secret", "AUTH_TOKEN"]))
        symbols = generate_value(data.draw(st.integers(6, 60)), seed, string.ascii_letters + string.digits + "+/@^_-")
        sample += data.draw(st.sampled_from(TEMPLATES[file_name])).format(key=key, value=f"q7{symbols}Z") + "\n"
        sample += data.draw(st.sampled_from(["", "\n", "# İß 日本語 🙂\n", "token_count = 4096\n"]))
    assert index_file(file_name, remove_marks(sample)).text == get_expected_text(sample)


FRAGMENTS = ["password", "kind: Secret\ndata:", ": ", "=", " |", '"', '"""', "\n", "\n  ", "# ", "<p>", ",", "a1b2c3d4"]


@pytest.mark.parametrize("file_name", ["a.md", "a.py", "a.yaml", "a.html", "a.csv"])
@given(fragments=st.lists(st.sampled_from([*FRAGMENTS, "password: ", "é"]), min_size=8, max_size=60))
def test_malformed_text_keeps_its_line_count_and_valid_offsets(file_name, fragments):
    original = extract_content(file_name, "".join(fragments).encode())
    content, _ = redact_content(original, file_name)
    assert content.text.count("\n") == original.text.count("\n")
    for offsets in ([heading.start for heading in content.headings], [start for start, _ in content.unit_starts]):
        assert offsets == sorted(offsets)
        assert all(0 <= offset <= len(content.text) for offset in offsets)
    assert "".join(passage.text for passage in split_passages(content.text, content.build_structure())) == content.text
