import json

import pytest

from lexpand.storage.qdrant.schema import PAYLOAD_INDEXES
from tests.support.corpus import NOTES
from tests.support.files import write_files
from tests.support.models import encode_pending


@pytest.mark.dense
def test_every_filtered_key_has_payload_index(collection, qdrant_server, index_paths, root_directory):
    write_files(root_directory, {"a.md": "river"})
    index_paths()
    collection.add([*NOTES, {"id": "a.md", "text": "stone"}])
    encode_pending(collection)
    collection.search("river", path=str(root_directory), where={"a.b[0]": 1})
    collection.add([{"id": "book", "text": "river " * 40_000}])
    collection.search("river")
    collection.delete("a.md")

    filtered_keys = set()
    # The hook is called for every JSON object, at any depth.
    json.loads(json.dumps(qdrant_server.requests), object_hook=lambda node: filtered_keys.add(node.get("key")))
    assert filtered_keys - {None} == PAYLOAD_INDEXES.keys()
