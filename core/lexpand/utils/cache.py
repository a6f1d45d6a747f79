"""A cache with a bounded number of entries."""


class BoundedCache[K, V](dict[K, V]):
    """A dictionary that `put` clears when it is full. Lookups need no lock and no bookkeeping, unlike an LRU cache."""

    def __init__(self, max_entries: int) -> None:
        self._max_entries = max_entries

    def put(self, key: K, value: V) -> None:
        if len(self) >= self._max_entries and key not in self:
            self.clear()
        self[key] = value
