"""Splitting passages into windows that fit a model's input, and batching the windows with little padding."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from lexpand.sparse.vectors import WHOLE_PASSAGE_OFFSET
from lexpand.utils.arrays import BoolArray, IntArray
from lexpand_indexer.encoder.tokenization import tokenize_texts

# Adjacent windows share this many tokens, so that a word at a boundary has context on both sides in one of them.
_OVERLAP_TOKENS = 32
# The minimum ratio of the shortest window of a batch to the longest.
_MIN_LENGTH_RATIO = 0.9


class Window(NamedTuple):
    """One input sequence of the model.

    Attributes:
        text_index: The index of the text that the window is a part of.
        token_ids: They include the special tokens.
        offsets: Each token's character offset in the text, or `WHOLE_PASSAGE_OFFSET` for a special token.
    """

    text_index: int
    token_ids: IntArray
    offsets: NDArray[np.uint16]


def iter_windows(
    tokenizer: Tokenizer, texts: Sequence[str], max_length: int, prompt_ids: Sequence[int] = ()
) -> Iterator[Window]:
    """Cover every token of `texts` with windows of at most `max_length` tokens, of equal length within a text."""
    prefix_ids, suffix_ids = _get_affixes(tokenizer, prompt_ids)
    capacity = max_length - len(prefix_ids) - len(suffix_ids)
    overlap = min(_OVERLAP_TOKENS, capacity // 4)
    tokens = tokenize_texts(tokenizer, texts)
    text_start = 0
    for text_index, token_count in enumerate(tokens.token_counts.tolist()):
        if token_count == 0:
            continue
        window_count = max(math.ceil((token_count - overlap) / (capacity - overlap)), 1)
        length = math.ceil((token_count + (window_count - 1) * overlap) / window_count)
        for window_index in range(window_count):
            start = text_start + min(window_index * (length - overlap), token_count - length)
            token_ids = np.concatenate([prefix_ids, tokens.token_ids[start : start + length], suffix_ids])
            offsets = np.full(len(token_ids), WHOLE_PASSAGE_OFFSET, np.uint16)
            offsets[len(prefix_ids) : len(prefix_ids) + length] = tokens.offsets[start : start + length]
            yield Window(text_index, token_ids, offsets)
        text_start += token_count


def wrap_sequences(
    tokenizer: Tokenizer, token_sequences: Sequence[Sequence[int]], prompt_ids: Sequence[int] = ()
) -> list[Window]:
    """Return one window for each short sequence of token ids, sorted by descending length. No token has an offset."""
    prefix_ids, suffix_ids = (ids.tolist() for ids in _get_affixes(tokenizer, prompt_ids))
    windows = []
    for index, sequence in enumerate(token_sequences):
        token_ids = np.array([*prefix_ids, *sequence, *suffix_ids], np.int64)
        windows.append(Window(index, token_ids, np.full(len(token_ids), WHOLE_PASSAGE_OFFSET, np.uint16)))
    return sorted(windows, key=lambda window: len(window.token_ids), reverse=True)


def select_batch(windows: Sequence[Window], max_tokens: int) -> Sequence[Window]:
    """Return the leading windows of similar length that have at most `max_tokens` with padding, and at least one.

    `windows` must be sorted by descending length.
    """
    padded_length = len(windows[0].token_ids)
    candidates = windows[: max(max_tokens // padded_length, 1)]
    return [window for window in candidates if len(window.token_ids) >= _MIN_LENGTH_RATIO * padded_length]


def pad_batch(batch: Sequence[IntArray], padding_id: int) -> tuple[IntArray, BoolArray]:
    """Return the padded token ids and the mask of the real tokens, both (windows, positions)."""
    lengths = np.array([len(token_ids) for token_ids in batch])
    is_token = np.arange(lengths.max()) < lengths[:, None]
    padded_ids = np.full(is_token.shape, padding_id, np.int64)
    padded_ids[is_token] = np.concatenate(batch)
    return padded_ids, is_token


def _get_affixes(tokenizer: Tokenizer, prompt_ids: Sequence[int]) -> tuple[IntArray, IntArray]:
    """Return the ids that precede a text, such as [CLS] and `prompt_ids`, and those that follow it, such as [SEP]."""
    encoding = tokenizer.encode("a")
    token_ids = np.array(encoding.ids, np.int64)
    text_positions = np.flatnonzero(np.equal(encoding.special_tokens_mask, 0))
    return np.append(token_ids[: text_positions[0]], np.array(prompt_ids, np.int64)), token_ids[
        text_positions[-1] + 1 :
    ]
