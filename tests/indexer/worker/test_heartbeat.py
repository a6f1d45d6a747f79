from contextlib import closing

from lexpand.index import Index
from lexpand.storage.qdrant import keys
from lexpand.storage.qdrant.operations import build_meta_update
from lexpand_indexer.worker.heartbeat import send_heartbeats
from tests.support.backends import ON_QDRANT
from tests.support.processes import wait_until


@ON_QDRANT
def test_heartbeats_continue_past_collection_with_unsupported_format(collection, index_location):
    newer_store = collection.index.open_store("a-newer-release", create=True)
    newer_store._points.apply_operations(build_meta_update({keys.FORMAT_VERSION: 99}))
    with closing(Index(index_location)) as index, send_heartbeats(index, failed_stores=()):
        wait_until(lambda: collection.store.get_state().has_live_worker, timeout=30)
    assert not collection.store.get_state().has_live_worker
