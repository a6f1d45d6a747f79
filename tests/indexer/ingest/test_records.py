import json
import os
import threading
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lexpand import InvalidArgumentError, limits
from lexpand_indexer.ingest.records import open_records, read_records
from lexpand_server.cli.main import main
from tests.support.files import POSIX_ONLY, write_files


@pytest.mark.parametrize(
    ("file_name", "content"),
    [
        ("a.jsonl", '{"_id": 7, "text": "a, b", "title": null, "team": "ops"}\n\n'),
        ("a.jsonl", '{"id": "7", "text": "a, b", "metadata": "{\\"team\\": \\"ops\\"}"}'),
        ("a.csv", 'id,text,team\r\n7,"a, b",ops\r\n,,\r\n'),
        ("a.csv", "Exported notes\n\n ID ;Text;team;title\n7;a, b;ops;\n"),
        ("a.json", '[\n {\n  "id": 7,\n  "text": "\\u001b[1ma, b", "team": "ops"\n }\n]\n'),
        ("a.jsonl", '\ufeff{"id": 7, "text": "a, b", "title": NaN, "team": "ops"}\r'),
        ("a.tsv", "id\ttext\tteam\n7\ta, b\tops\n"),
    ],
)
def test_read_records_gives_same_document_for_every_syntax(tmp_path, file_name, content):
    write_files(tmp_path, {file_name: content})
    (document,) = read_records(tmp_path / file_name)
    assert document.model_dump() == {"id": "7", "text": "a, b", "title": "", "metadata": {"team": "ops"}}


@pytest.mark.parametrize(
    ("file_name", "content", "expected_error"),
    [
        ("a.jsonl", '{"id": 1, "text": "a"}\n{"id": 2,', "line 2 is not JSON"),
        ("a.json", '\n[{"id": 1,\n"text": "a"},\n{"id": 2}]', "line 4: text: Field required"),
        ("a.json", '[{"id": 1, "text": "a"},', "line 1 is not JSON"),
        ("a.jsonl", '{"id": 1, "text": "é"}'.encode("cp1252"), "is not UTF-8"),
        ("a.jsonl", '{"id": 1, "text": "a"}'.encode("utf-16-le"), "contains NUL bytes"),
        ("a.jsonl", '{"id": 1, "text": "a", "n": 1e999}', "line 1: metadata: contains NaN, an infinity"),
        pytest.param("a.jsonl", '{"a":' * 100_000, "line 1 is nested too deeply", id="nested"),
        ("a.jsonl", "[1]", "line 1 is not a JSON object"),
        ("a.jsonl", '\n{"id": 1}', "line 2: text: Field required"),
        ("a.csv", "id,text\n1,a,b\n", "line 2 has more cells"),
        ("a.csv", 'A title\nid,text\n1,"a\nb"\n2,"c\nd\n', "line 5: .* quotes"),
        ("a.csv", "id,text\n", "contains no records"),
        ("a.csv", "name,body\n1,a\n", "no header line"),
    ],
)
def test_read_records_reports_cause_and_line_of_invalid_record(tmp_path, file_name, content, expected_error):
    write_files(tmp_path, {file_name: content})
    with pytest.raises(InvalidArgumentError, match=expected_error):
        read_records(tmp_path / file_name)


@pytest.mark.parametrize(
    ("file_name", "content", "first_line", "second_line"),
    [
        ("a.jsonl", '{"id": 7, "text": "a"}\n{"id": 8, "text": "b"}\n\n{"_id": "7", "text": "c"}', 1, 4),
        ("a.json", '[\n{"id": 7,\n"text": "a"},\n{"id": 8, "text": "b"},\n{"id": 7, "text": "a"}]', 2, 5),
        ("a.json", '[{"id": 7, "text": "a"}, {"id": 8, "text": "b"}, {"id": 7, "text": "c"}]', 1, 1),
        ("a.csv", 'id,text\n7,"a\nb"\n8,b\n7,c\n', 2, 5),
    ],
)
def test_duplicate_id_is_rejected_before_index_is_created(
    tmp_path, index_location, capsys, file_name, content, first_line, second_line
):
    write_files(tmp_path, {file_name: content})
    assert main(["index", "--records", str(tmp_path / file_name), "--index", str(index_location), "--no-wait"]) == 1
    assert f"id '7' on line {first_line} (record 1) and on line {second_line} (record 3)" in capsys.readouterr().err
    assert not index_location.exists()


def test_id_hash_collision_is_not_reported_as_duplicate(tmp_path, monkeypatch):
    monkeypatch.setattr("lexpand_indexer.ingest.records.hash", len, raising=False)
    write_files(tmp_path, {"a.csv": "id,text\na,river\nb,stone\n"})
    assert [document.id for document in read_records(tmp_path / "a.csv")] == ["a", "b"]


def test_unbalanced_quote_in_tsv_is_literal_text(tmp_path):
    write_files(tmp_path, {"a.tsv": 'id\ttext\n1\t"Hello\n2\t"Hi" he said\n3\t12"\n4\t"a ""b"""\n'})
    assert [document.text for document in read_records(tmp_path / "a.tsv")] == [
        '"Hello',
        '"Hi" he said',
        '12"',
        'a "b"',
    ]


RECORDS = st.lists(
    st.fixed_dictionaries({"id": st.integers(0, 99).map(str), "text": st.text('a é😀"\\\n],{'), "n": st.floats(-9, 9)}),
    min_size=1,
    max_size=5,
    unique_by=lambda record: record["id"],
)


@given(records=RECORDS, chunk_chars=st.integers(4, 60), indent=st.sampled_from([None, 1]), is_array=st.booleans())
def test_json_record_may_span_any_chunk_boundary(tmp_path, monkeypatch, records, chunk_chars, indent, is_array):
    monkeypatch.setattr("lexpand_indexer.ingest.json_stream._CHUNK_CHARS", chunk_chars)
    values = [records] if is_array else records
    write_files(tmp_path, {"a.json": "\n".join(json.dumps(value, indent=indent) for value in values)})
    documents = read_records(tmp_path / "a.json")
    assert [{"id": document.id, "text": document.text, **document.metadata} for document in documents] == records


@pytest.mark.parametrize(
    ("file_name", "prefix", "record_template", "suffix"),
    [
        ("a.jsonl", "", '{"id": ID, "text": "TEXT"}\n', ""),
        ("a.json", "[", '{"id": ID, "text": "TEXT"},', "]"),
        ("a.csv", "id,text\n", "ID,TEXT\n", ""),
        ("a.tsv", "id\ttext\n", "ID\tTEXT\n", ""),
    ],
)
def test_open_records_streams_file(tmp_path, file_name, prefix, record_template, suffix):
    lines = (record_template.replace("ID", str(number)).replace("TEXT", "river " * 5000) for number in range(500))
    write_files(tmp_path, {file_name: prefix + "".join(lines) + suffix})
    tracemalloc.start()
    with open_records(tmp_path / file_name) as records:
        assert len(records) == 500
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak_bytes < (tmp_path / file_name).stat().st_size / 2


@pytest.mark.parametrize(
    ("file_name", "content"), [("a.jsonl", '\n{"id": 1, "text": "LONG"}'), ("a.csv", "id,text\n1,LONG")]
)
def test_record_length_is_limited(tmp_path, monkeypatch, file_name, content):
    monkeypatch.setattr(limits, "MAX_RECORD_CHARS", 2_000_000)
    write_files(tmp_path, {file_name: content.replace("LONG", "a" * 3_000_000)})
    with pytest.raises(InvalidArgumentError, match=r"line 2 .*is over 2,000,000 characters"):
        read_records(tmp_path / file_name)


@POSIX_ONLY
def test_read_records_accepts_pipe(tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    threading.Thread(target=pipe.write_bytes, args=['{"id": 1, "text": "é"}'.encode("utf-16")], daemon=True).start()
    assert [document.text for document in read_records(pipe)] == ["é"]
