"""Fitting a token table, so that the sum of a query's rows approximates the dense model's vector for that query.

A row starts as the model's vector for its token alone, minus the mean of those vectors, times the token's IDF. Gradient
descent on the cosine then learns three corrections from spans of the collection: a factor and an offset for each token
that occurs in them, and one linear map for all rows, which also improves the tokens that do not occur.
"""

import tempfile
from collections.abc import Sequence
from contextlib import suppress
from itertools import batched, chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from platformdirs import user_cache_path
from torch.nn import functional

from lexpand.analysis.stop_words import STOP_WORDS
from lexpand.dense.vectors import DenseVector, normalize_vectors, quantize_vectors
from lexpand.scoring import compute_idf
from lexpand_indexer.encoder.dense_encoder import DenseEncoder
from lexpand_indexer.encoder.query_spans import sample_spans
from lexpand_indexer.encoder.tokenization import tokenize_texts
from lexpand_indexer.encoder.windows import pad_batch

# Running the model on the spans takes most of a fit's time. Four times as many gain under .005 nDCG@10.
_MAX_SPAN_COUNT = 15_000
_MIN_SPAN_COUNT = 200
_CHARS_PER_SPAN = 40
_MAX_SPAN_TOKENS = 40
_SPANS_PER_STEP = 2048
# A small collection gets fewer steps, because more would overfit it.
_MAX_STEP_COUNT = 100
_MIN_STEP_COUNT = 10
_OFFSET_LEARNING_RATE = 0.003
_FACTOR_LEARNING_RATE = 0.03
_MAP_LEARNING_RATE = 0.002
# A few notes cannot show which words are common. IDF is computed as if the collection had this many more passages, half
# of them with each stop word and punctuation mark.
_PRIOR_PASSAGE_COUNT = 100
_TOKENS_PER_EMBEDDING_CALL = 8192

_UNRELATED_QUERIES = [
    *("bread dough that does not rise", "offside rule in football", "renewing an expired passport"),
    *("segmentation fault in a linked list", "moons of Jupiter", "side effects of aspirin"),
    *("tuning a violin", "mortgage interest rates", "migration routes of whales", "causes of the French Revolution"),
]


class _Corrections(NamedTuple):
    """The learned parameters: `log_factors` is (tokens, 1), `offsets` (tokens, dimension), `linear_map` square."""

    log_factors: torch.Tensor
    offsets: torch.Tensor
    linear_map: torch.Tensor


def fit_token_table(encoder: DenseEncoder, texts: Sequence[str]) -> NDArray[np.float32]:
    """Return a table for a collection, given a sample of its `texts`: (vocabulary, dimension)."""
    rows = _load_token_embeddings(encoder).astype(np.float32)
    rows /= np.sqrt(np.maximum(np.vecdot(rows, rows, keepdims=True), 1))
    rows -= rows.mean(0)
    rows *= _compute_token_weights(encoder, texts, len(rows))[:, None]
    if spans := _tokenize_spans(encoder, texts):
        # Only the tokens of the spans get parameters. Index 0 is for padding, and `embedding_bag` ignores its row.
        token_ids = np.unique(np.fromiter(chain.from_iterable(spans), np.int64))
        padded_indices, _ = pad_batch([token_ids.searchsorted(span) + 1 for span in spans], 0)
        arrays = rows[np.append(0, token_ids)], padded_indices, encoder.embed_queries(spans)
        corrections = _learn_corrections(*(torch.from_numpy(array).to(encoder.device) for array in arrays))
        log_factors, offsets, linear_map = (parameter.detach().cpu().numpy() for parameter in corrections)
        rows[token_ids] *= np.exp(log_factors[1:])
        rows = rows @ linear_map
        rows[token_ids] += offsets[1:]
    rows[list(encoder.model.special_tokens)] = 0
    return rows


def measure_similarity_range(encoder: DenseEncoder, rows: NDArray[np.float32]) -> tuple[float, float]:
    """Return the mean cosine of a query's summed `rows` with the model's vector for another text, and for itself."""
    encodings = encoder.query_encoder.tokenizer.encode_batch(_UNRELATED_QUERIES, add_special_tokens=False)
    table_vectors = normalize_vectors(np.array([rows[encoding.ids].sum(0) for encoding in encodings]))
    cosines = table_vectors @ encoder.embed_queries([encoding.ids for encoding in encodings]).T
    is_same_text = np.eye(len(cosines), dtype=bool)
    return float(cosines[~is_same_text].mean()), float(cosines[is_same_text].mean())


def _load_token_embeddings(encoder: DenseEncoder) -> DenseVector:
    """Return the model's vector for each token alone. They take long to compute, so the user's cache keeps them."""
    cache_file = user_cache_path("lexpand", appauthor=False) / f"token-embeddings-{encoder.model.revision}.npy"
    with suppress(OSError, ValueError, EOFError):
        embeddings: DenseVector = np.load(cache_file)
        return embeddings
    token_ids = range(encoder.query_encoder.vocabulary_size)
    batches = batched(([token_id] for token_id in token_ids), _TOKENS_PER_EMBEDDING_CALL)
    embeddings = np.concatenate([quantize_vectors(encoder.embed_queries(batch)) for batch in batches])
    with suppress(OSError):
        cache_file.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache_file.parent) as directory:
            np.save(temporary_file := Path(directory, cache_file.name), embeddings)
            temporary_file.replace(cache_file)
    return embeddings


def _compute_token_weights(encoder: DenseEncoder, texts: Sequence[str], vocabulary_size: int) -> NDArray[np.float32]:
    """Return each token's IDF, divided by the highest possible one."""
    tokenizer = encoder.query_encoder.tokenizer
    tokens = tokenize_texts(tokenizer, texts)
    document_frequencies = np.zeros(vocabulary_size)
    for token_ids in np.split(tokens.token_ids, tokens.token_counts.cumsum()[:-1]):
        document_frequencies[token_ids] += 1  # A repeated index is incremented once.
    token_texts = tokenizer.decode_batch([[token_id] for token_id in range(vocabulary_size)])
    is_common = [text.strip().lower() in STOP_WORDS or not any(map(str.isalnum, text)) for text in token_texts]
    document_frequencies[is_common] += _PRIOR_PASSAGE_COUNT / 2
    idf = compute_idf(len(texts) + _PRIOR_PASSAGE_COUNT, document_frequencies)
    weights: NDArray[np.float32] = (idf / idf.max()).astype(np.float32)
    return weights


def _tokenize_spans(encoder: DenseEncoder, texts: Sequence[str]) -> list[list[int]]:
    span_count = min(max(sum(map(len, texts)) // _CHARS_PER_SPAN, _MIN_SPAN_COUNT), _MAX_SPAN_COUNT)
    spans = sample_spans(texts, span_count) if texts else []
    encodings = encoder.query_encoder.tokenizer.encode_batch(spans, add_special_tokens=False)
    return [encoding.ids[:_MAX_SPAN_TOKENS] for encoding in encodings if encoding.ids]


def _learn_corrections(initial_rows: torch.Tensor, spans: torch.Tensor, targets: torch.Tensor) -> _Corrections:
    """Maximize the cosine of each span's summed rows with its row of `targets`. `spans` index `initial_rows`."""
    corrections = _Corrections(
        log_factors=torch.zeros_like(initial_rows[:, :1], requires_grad=True),
        offsets=torch.zeros_like(initial_rows, requires_grad=True),
        linear_map=torch.eye(initial_rows.shape[1], device=initial_rows.device, requires_grad=True),
    )
    learning_rates = _FACTOR_LEARNING_RATE, _OFFSET_LEARNING_RATE, _MAP_LEARNING_RATE
    groups = [{"params": [parameter], "lr": rate} for parameter, rate in zip(corrections, learning_rates, strict=True)]
    optimizer = torch.optim.Adam(groups)
    step_count = max(_MAX_STEP_COUNT * len(spans) // _MAX_SPAN_COUNT, _MIN_STEP_COUNT)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1.0, 0.0, step_count)
    generator = torch.Generator().manual_seed(0)
    for _ in range(step_count):
        batch = torch.randperm(len(spans), generator=generator)[:_SPANS_PER_STEP].to(spans.device)
        scaled_rows = initial_rows * corrections.log_factors.exp()
        vectors = _sum_rows(scaled_rows, spans[batch]) @ corrections.linear_map
        vectors = vectors + _sum_rows(corrections.offsets, spans[batch])
        optimizer.zero_grad()
        torch.autograd.backward(-functional.cosine_similarity(vectors, targets[batch]).mean())
        optimizer.step()
        schedule.step()
    return corrections


def _sum_rows(rows: torch.Tensor, padded_indices: torch.Tensor) -> torch.Tensor:
    return functional.embedding_bag(padded_indices, rows, mode="sum", padding_idx=0)
