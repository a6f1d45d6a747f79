"""Grouping items into batches of bounded size."""

from collections.abc import Callable, Iterable, Iterator

# Large enough to amortize a transaction or a request, and small enough to keep other writers' waits short.
MAX_BATCH_ITEM_COUNT = 2000
_DEFAULT_TARGET_SIZE = 1_000_000


def batch_by_size[T](
    items: Iterable[T], get_size: Callable[[T], int], target_size: int = _DEFAULT_TARGET_SIZE
) -> Iterator[list[T]]:
    """Yield batches that end at `MAX_BATCH_ITEM_COUNT` items, or once their sizes add up to `target_size`.

    `target_size` has the unit of `get_size`, such as characters or bytes.
    """
    batch: list[T] = []
    batch_size = 0
    for item in items:
        batch.append(item)
        batch_size += get_size(item)
        if len(batch) == MAX_BATCH_ITEM_COUNT or batch_size >= target_size:
            yield batch
            batch, batch_size = [], 0
    if batch:
        yield batch
