"""`lexpand export`."""

import json

from tests.support.files import write_files
from tests.support.models import encode_pending

LONG_ID_DOCUMENT = {"id": "é" * 400, "text": 'one\n"two"\u2028'}


def test_failed_export_leaves_output_file_unchanged(run_cli, collection, tmp_path):
    write_files(tmp_path, {"bulk.ndjson": "old content"})
    arguments = ("export", "--format", "opensearch", "--output", tmp_path / "bulk.ndjson")
    assert "is empty" in run_cli(*arguments, exit_code=1)
    collection.add([LONG_ID_DOCUMENT])
    assert "Run `lexpand worker`" in run_cli(*arguments, exit_code=1)
    assert (tmp_path / "bulk.ndjson").read_text("utf-8") == "old content"


def test_opensearch_export_replaces_file_with_valid_bulk_lines(run_cli, collection, tmp_path):
    write_files(tmp_path, {"bulk.ndjson": "old content"})
    collection.add([LONG_ID_DOCUMENT])
    encode_pending(collection)
    run_cli("export", "--format", "opensearch", "--output", tmp_path / "bulk.ndjson")
    action, source = map(json.loads, (tmp_path / "bulk.ndjson").read_text("utf-8").splitlines())
    assert len(action["index"]["_id"].encode()) <= 512
    assert (source["document"], source["text"]) == (LONG_ID_DOCUMENT["id"], LONG_ID_DOCUMENT["text"])


def test_export_rejects_scale_of_zero(run_cli, collection):
    assert "scale is 0; it must be" in run_cli("export", "--scale", "0", exit_code=1)
