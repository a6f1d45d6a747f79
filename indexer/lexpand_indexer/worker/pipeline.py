"""Encoding one batch of the queue, with retries that isolate and quarantine a passage that the model fails on."""

__lazy_modules__ = ["lexpand_indexer.encoder.window_encoder"]

import logging
from collections import defaultdict
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import batched
from typing import Any

from lexpand.encoding.retry_policy import MAX_PASSAGE_FAILURES
from lexpand.errors import LexpandError
from lexpand.storage.protocols import EncodingQueue
from lexpand_indexer.encoder.window_encoder import WindowEncoder
from lexpand_indexer.encoder.windows import Window
from lexpand_indexer.worker.failure_log import FailureLog

# The indexed texts of passages, by row id.
type Passages = Mapping[int, str]

# A group is pipelined in chunks of this many passages, so that the tokenizer, the model and the store run concurrently.
_CHUNK_SIZE = 1024
# The group size for passages with one failure, in this worker or in one that crashed.
_FIRST_RETRY_GROUP_SIZE = 32


def encode_batch(queue: EncodingQueue, encoder: WindowEncoder[Any], batch: Passages, failure_log: FailureLog) -> None:
    """Encode `batch` and store its vectors.

    Failed passages are retried in small groups, then one at a time, and are quarantined after `MAX_PASSAGE_FAILURES`
    failures. A health check precedes a retry, so a fault of the model or the device raises and quarantines nothing.
    """
    passages_by_failure_count: dict[int, dict[int, str]] = defaultdict(dict)
    for row_id, text in batch.items():
        passages_by_failure_count[failure_log.get_failure_count(text)][row_id] = text
    if any(failure_count > 0 for failure_count in passages_by_failure_count):
        encoder.run_health_check()
    for failure_count, passages in sorted(passages_by_failure_count.items()):
        for group in _split_into_groups(passages, failure_count):
            if failure_count >= MAX_PASSAGE_FAILURES:
                vectors = dict.fromkeys(group, encoder.failed_vector)
                queue.write_vectors(encoder.model, vectors, is_provisional=encoder.is_provisional)
            elif failed_passages := _encode_group(queue, encoder, group, failure_log):
                encode_batch(queue, encoder, failed_passages, failure_log)


def _split_into_groups(passages: Passages, failure_count: int) -> list[Passages]:
    if failure_count == 0:
        return [passages]
    return _split_passages(passages, _FIRST_RETRY_GROUP_SIZE if failure_count == 1 else 1)


def _split_passages(passages: Passages, size: int) -> list[Passages]:
    return [dict(items) for items in batched(passages.items(), size)]


def _encode_group(
    queue: EncodingQueue, encoder: WindowEncoder[Any], group: Passages, failure_log: FailureLog
) -> Passages:
    """Tokenize, encode and store `group` in a three-stage pipeline. Return the passages of the chunks that failed."""
    chunks = _split_passages(group, _CHUNK_SIZE)
    failed_passages: dict[int, str] = {}
    window_futures: list[Future[list[Window]]] = []
    last_write: Future[None] | None = None
    with ThreadPoolExecutor(1) as tokenizer_thread, ThreadPoolExecutor(1) as writer_thread:
        for chunk_index, chunk in enumerate(chunks):
            try:
                with failure_log.record_attempt(chunk.values()):
                    # Tokenization starts only once an attempt is recorded, because it too can crash the process.
                    if not window_futures:
                        window_futures = [
                            tokenizer_thread.submit(encoder.tokenize_windows, list(passages.values()))
                            for passages in chunks
                        ]
                    vectors = encoder.encode_windows(window_futures[chunk_index].result(), len(chunk))
            except LexpandError:
                raise
            except Exception as error:
                logging.getLogger(__name__).warning("The model failed on some passages: %s", type(error).__name__)
                failed_passages |= chunk
                continue
            if last_write:
                last_write.result()
            vectors_by_row_id = dict(zip(chunk, vectors, strict=True))
            last_write = writer_thread.submit(
                queue.write_vectors, encoder.model, vectors_by_row_id, is_provisional=encoder.is_provisional
            )
        if last_write:
            last_write.result()
    return failed_passages
