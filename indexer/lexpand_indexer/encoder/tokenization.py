"""Batch tokenization of passages. Done naively, it takes longer than encoding them on a GPU."""

from collections import defaultdict
from collections.abc import Sequence, Sized
from itertools import batched, chain, count
from typing import NamedTuple

import numpy as np
from tokenizers import Tokenizer
from tokenizers.normalizers import BertNormalizer
from tokenizers.pre_tokenizers import BertPreTokenizer

from lexpand.utils.arrays import IntArray

# Distinct words are joined into lines of this many, which the tokenizer distributes over its threads.
_WORDS_PER_LINE = 256


class TokenizedTexts(NamedTuple):
    """The tokens of several texts, concatenated.

    Attributes:
        token_ids: One per token.
        offsets: Each token's character offset in its text.
        token_counts: The number of tokens in each text.
    """

    token_ids: IntArray
    offsets: IntArray
    token_counts: IntArray


def tokenize_texts(tokenizer: Tokenizer, texts: Sequence[str]) -> TokenizedTexts:
    """Tokenize `texts` without adding special tokens."""
    if _tokenizes_words_independently(tokenizer):
        return _tokenize_distinct_words(tokenizer, texts)
    return _tokenize_whole_texts(tokenizer, texts)


def _tokenizes_words_independently(tokenizer: Tokenizer) -> bool:
    """Return whether the tokens of a space-delimited word never depend on its neighbors."""
    is_bert = isinstance(tokenizer.normalizer, BertNormalizer) and isinstance(tokenizer.pre_tokenizer, BertPreTokenizer)
    # An added token can contain a space. Special tokens are never matched in a passage.
    return is_bert and all(token.special for token in tokenizer.get_added_tokens_decoder().values())


def _tokenize_whole_texts(tokenizer: Tokenizer, texts: Sequence[str]) -> TokenizedTexts:
    encodings = tokenizer.encode_batch(list(texts), add_special_tokens=False)
    token_ids = np.fromiter(chain.from_iterable(encoding.ids for encoding in encodings), np.int64)
    offsets = np.array([start for encoding in encodings for start, _ in encoding.offsets], np.int64)
    return TokenizedTexts(token_ids, offsets, _get_lengths(encodings))


def _tokenize_distinct_words(tokenizer: Tokenizer, texts: Sequence[str]) -> TokenizedTexts:
    """Tokenize each distinct word once, and copy its tokens to all of its occurrences."""
    words = " ".join(texts).split(" ")
    word_id_by_word = defaultdict[str, int](count().__next__)  # A lookup assigns the next id to a new word.
    word_ids = np.fromiter(map(word_id_by_word.__getitem__, words), np.int64, len(words))
    distinct_words = list(word_id_by_word)

    lines = [" ".join(line_words) for line_words in batched(distinct_words, _WORDS_PER_LINE)]
    distinct_tokens = _repartition_tokens(_tokenize_whole_texts(tokenizer, lines), lines, distinct_words)

    token_counts = distinct_tokens.token_counts[word_ids]
    source_starts = _compute_starts(distinct_tokens.token_counts)[word_ids]
    source_indices = np.arange(token_counts.sum()) + (source_starts - _compute_starts(token_counts)).repeat(
        token_counts
    )
    word_tokens = TokenizedTexts(
        distinct_tokens.token_ids[source_indices], distinct_tokens.offsets[source_indices], token_counts
    )
    return _repartition_tokens(word_tokens, words, texts)


def _repartition_tokens(
    tokens: TokenizedTexts, source_texts: Sequence[str], target_texts: Sequence[str]
) -> TokenizedTexts:
    """Convert the tokens of `source_texts` to those of `target_texts`. Joined by spaces, both must be equal."""
    joined_offsets = tokens.offsets + _compute_starts(_get_lengths(source_texts) + 1).repeat(tokens.token_counts)
    target_starts = _compute_starts(_get_lengths(target_texts) + 1)
    token_counts = np.diff(joined_offsets.searchsorted(target_starts), append=len(joined_offsets))
    return TokenizedTexts(tokens.token_ids, joined_offsets - target_starts.repeat(token_counts), token_counts)


def _get_lengths(items: Sequence[Sized]) -> IntArray:
    return np.fromiter(map(len, items), np.int64, len(items))


def _compute_starts(lengths: IntArray) -> IntArray:
    """Return the exclusive prefix sums of `lengths`."""
    starts: IntArray = lengths.cumsum() - lengths
    return starts
