"""The order of a collection's work, which is by the gain in search quality per second."""

from collections.abc import Container
from typing import NamedTuple

from lexpand.storage.records import CollectionState, EncodingStage, IndexField

# A CPU encodes a shorter queue in about a minute, which leaves little time for provisional vectors to be of use.
_MIN_BACKLOG = 300
# An outdated token table normally waits for the dense vectors, but not in a collection that has grown by this factor.
_MAX_GROWTH_FACTOR = 10


class Task(NamedTuple):
    """One step of the worker: a batch of `stage`, or a fit of the token table."""

    stage: EncodingStage
    is_table_fit: bool = False


_TABLE_FIT = Task(EncodingStage.DENSE, is_table_fit=True)


def select_task(state: CollectionState, fields: Container[IndexField], *, is_on_cpu: bool) -> Task | None:
    """Return the next task for one of `fields`, which must all have work, or None if there are no such fields."""
    has_splade_work, has_dense_work = IndexField.SPARSE_VECTORS in fields, IndexField.DENSE_VECTORS in fields
    if has_splade_work:
        has_backlog = state.count_pending(IndexField.SPARSE_VECTORS) >= _MIN_BACKLOG
        lacks_vectors = state.splade.encoded_count < state.passage_count or bool(state.splade.requested_model)
        if has_backlog and lacks_vectors and is_on_cpu:
            return Task(EncodingStage.PROVISIONAL)
        # One early batch measures the speed, without which the time left is unknown.
        if not has_backlog or not has_dense_work or state.splade.worker.passages_per_second is None:
            return Task(EncodingStage.SPLADE)
    if not has_dense_work:
        return None
    # The first table comes before the vectors, so that each passage can be found as soon as it is encoded.
    table = None if state.dense.requested_model else state.token_table
    has_table = table and state.passage_count < _MAX_GROWTH_FACTOR * max(table.passage_count, _MIN_BACKLOG)
    return Task(EncodingStage.DENSE) if has_table and state.count_pending(IndexField.DENSE_VECTORS) else _TABLE_FIT
