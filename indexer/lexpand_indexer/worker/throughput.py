"""Measuring the speed of an encoding stage, and sizing its batches by that."""

# A batch is sized to take about this long, which bounds the work that a kill loses and the wait of a new document.
_TARGET_BATCH_SECONDS = 2.0
_MIN_BATCH_SIZE = 8
_MAX_BATCH_SIZE = 8192
_MAX_BATCH_GROWTH_FACTOR = 4
# The weight that earlier batches keep in the average speed after each batch.
_DECAY = 0.95


class ThroughputMeter:
    """The speed of one stage on one collection.

    Attributes:
        batch_size: The number of passages to run the model on next.
        claim_size: The number of passages to claim. It is larger while vectors can be copied from other collections.
    """

    def __init__(self) -> None:
        self.batch_size = self.claim_size = _MIN_BATCH_SIZE
        self._passage_count = self._seconds = 0.0

    @property
    def passages_per_second(self) -> float:
        return self._passage_count / self._seconds

    def record_batch(self, encoded_count: int, copied_count: int, elapsed_seconds: float) -> None:
        elapsed_seconds = max(elapsed_seconds, 1e-3)
        self._passage_count = _DECAY * self._passage_count + encoded_count + copied_count
        self._seconds = _DECAY * self._seconds + elapsed_seconds
        if encoded_count:
            target_size = int(encoded_count * _TARGET_BATCH_SECONDS / elapsed_seconds)
            max_size = min(_MAX_BATCH_GROWTH_FACTOR * self.batch_size, _MAX_BATCH_SIZE)
            self.batch_size = max(min(target_size, max_size), _MIN_BATCH_SIZE)
        self.claim_size = min(self.batch_size + _MAX_BATCH_GROWTH_FACTOR * copied_count, _MAX_BATCH_SIZE)
