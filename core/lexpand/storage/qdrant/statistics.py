"""The collection statistics that scoring needs. Qdrant exposes none of them, so they are derived and cached."""

import time
from collections.abc import Iterable, Mapping
from itertools import chain, islice
from typing import Self

import numpy as np
from qdrant_client import models

from lexpand.scoring import TermStatistics
from lexpand.storage.qdrant import keys
from lexpand.storage.qdrant.codec import INDEXED_TEXT_KEYS, decode_indexed_text
from lexpand.storage.qdrant.conditions import IS_STAGED, IS_VISIBLE, exclude_matches, match_all, match_value
from lexpand.storage.qdrant.frequency_probe import FieldTerm, build_probe, solve_document_frequency
from lexpand.storage.qdrant.meta import CollectionMeta
from lexpand.storage.qdrant.points import PointsClient
from lexpand.storage.qdrant.vectors import REPEATED_TERM_OFFSET
from lexpand.storage.records import EncodingStage, IndexField, SparseQuery
from lexpand.utils.cache import BoundedCache

# The cost of an exact count is linear. Above this many passages, counts are estimates and outlive their generation.
_MAX_EXACT_COUNT = 100_000
_LARGE_COUNT_TTL_SECONDS = 10
_LARGE_FREQUENCY_TTL_SECONDS = 300
# Statistics expire even within one generation, because an interrupted write may not have changed the generation.
_MAX_AGE_SECONDS = 60
# Excluding deleted points from IDF costs about 15 ms per term and million passages. Above this, they are included.
_MAX_EXACT_IDF_PASSAGES = 1_000_000
# Each distinct passage length is one facet value, and no passage has this many tokens.
_MAX_DISTINCT_LENGTHS = 20_000
_MAX_CACHED_FREQUENCIES = 100_000
_SAMPLE_PAGE_SIZE = 500


class CollectionStatistics:
    """The counts of a collection at one generation. Document frequencies are fetched on demand.

    The parts of the `previous` statistics that are still valid are reused.
    """

    def __init__(self, points: PointsClient, meta: CollectionMeta, previous: Self | None) -> None:
        self._points = points
        self._meta = meta
        self._created_at = time.monotonic()

        if previous and previous._has_valid_lengths(meta):
            self._length_histogram: dict[int, int] = previous._length_histogram
        else:
            self._length_histogram = _fetch_length_histogram(points)
        self.passage_count: int = sum(self._length_histogram.values())
        self.token_count: int = sum(length * count for length, count in self._length_histogram.items())
        self._count_vectors()
        self._text_samples = BoundedCache[int, tuple[str, ...]](1)

        self._frequencies = BoundedCache[FieldTerm, int](_MAX_CACHED_FREQUENCIES)
        self._frequencies_created_at = self._created_at
        if previous and self.is_large and previous._has_valid_frequencies(meta):
            self._frequencies = previous._frequencies
            self._frequencies_created_at = previous._frequencies_created_at

    @property
    def is_large(self) -> bool:
        return self.passage_count > _MAX_EXACT_COUNT

    @property
    def mean_length(self) -> float:
        return max(self.token_count, 1) / max(self.passage_count, 1)

    def is_fresh(self, meta: CollectionMeta, *, has_written: bool) -> bool:
        """Return whether these statistics can serve `meta`. A process that `has_written` must see its own writes."""
        if meta.all_tags != self._meta.all_tags:
            return False
        age_seconds = time.monotonic() - self._created_at
        if meta.generation == self._meta.generation and age_seconds < _MAX_AGE_SECONDS:
            return True
        return self.is_large and not has_written and age_seconds < _LARGE_COUNT_TTL_SECONDS

    def get_term_statistics(self, queries: Mapping[str, SparseQuery]) -> dict[str, TermStatistics]:
        """Return the statistics of each query's terms, by name, with at most one request."""
        terms, markers = {}, {}
        for name, query in queries.items():
            terms[name] = [FieldTerm(query.field, term_id) for term_id in query.term_ids.tolist()]
            if query.field is IndexField.TERMS:
                markers[name] = [FieldTerm(field, term_id + REPEATED_TERM_OFFSET) for field, term_id in terms[name]]
        frequencies = self.get_document_frequencies(chain(*terms.values(), *markers.values()))

        statistics = {}
        for name, query in queries.items():
            document_frequencies = np.array([frequencies[term] for term in terms[name]], int)
            if name in markers:
                repeat_frequencies = np.array([frequencies[marker] for marker in markers[name]], int)
            else:
                repeat_frequencies = np.zeros_like(document_frequencies)
            passage_count = self._get_passage_count(query.field)
            statistics[name] = TermStatistics(passage_count, document_frequencies, repeat_frequencies)
        return statistics

    def get_document_frequencies(self, terms: Iterable[FieldTerm]) -> dict[FieldTerm, int]:
        """Return the number of passages that contain each term literally, with at most one request."""
        cached = {term: self._frequencies.get(term) for term in terms}
        frequencies = {term: frequency for term, frequency in cached.items() if frequency is not None}
        uncached_terms = [term for term in cached if term not in frequencies]
        probes = [build_probe(term, self.build_idf_params(term.field)) for term in uncached_terms]
        for term, hits in zip(uncached_terms, self._points.run_queries(probes), strict=True):
            frequencies[term] = solve_document_frequency(term, hits, self._get_passage_count(term.field))
            self._frequencies.put(term, frequencies[term])
        return {term: min(frequency, self._get_passage_count(term.field)) for term, frequency in frequencies.items()}

    def sample_texts(self, limit: int) -> tuple[str, ...]:
        """Take the passages with the lowest row ids, which are hashes."""
        texts = self._text_samples.get(limit)
        if texts is None:
            payloads = self._points.scroll_payloads(
                match_all(IS_VISIBLE), INDEXED_TEXT_KEYS, min(limit, _SAMPLE_PAGE_SIZE)
            )
            texts = tuple(map(decode_indexed_text, islice(payloads, limit)))
            self._text_samples.put(limit, texts)
        return texts

    def build_idf_params(self, field: IndexField) -> models.SearchParams | None:
        """Restrict Qdrant's IDF to the visible passages with `field`. By default it counts deleted points too."""
        if self.passage_count > _MAX_EXACT_IDF_PASSAGES:
            return None
        if field is IndexField.TERMS:
            corpus = exclude_matches(IS_STAGED)
        else:
            corpus = exclude_matches(IS_STAGED, self._meta.pending_filters[EncodingStage.PROVISIONAL])
        return models.SearchParams(idf=models.IdfCorpusParams(corpus=corpus))

    def _get_passage_count(self, field: IndexField) -> int:
        return self.passage_count if field is IndexField.TERMS else self.encoded_count

    def _count_vectors(self) -> None:
        """Count the passages in each part of the queue. A count that follows from the others needs no request."""
        filters, meta = self._meta.pending_filters, self._meta
        splade_pending_count = self._count_passages(filters[EncodingStage.SPLADE])
        unexpanded_count = self._count_passages(filters[EncodingStage.PROVISIONAL]) if splade_pending_count else 0
        self.encoded_count: int = self.passage_count - unexpanded_count
        self.provisional_count = max(splade_pending_count - unexpanded_count, 0)
        self.dense_count = self.dense_only_pending_count = 0
        if meta.dense.active_model:
            dense_pending_count = self._count_passages(filters[EncodingStage.DENSE])
            self.dense_count = self.passage_count - dense_pending_count
            self.dense_only_pending_count = dense_pending_count
            if dense_pending_count and splade_pending_count:
                has_final_vector = match_value(keys.MODEL_TAG, meta.splade.tag)
                dense_only_filter = match_all(filters[EncodingStage.DENSE], has_final_vector)
                self.dense_only_pending_count = self._count_passages(dense_only_filter)

    def _count_passages(self, point_filter: models.Filter) -> int:
        count = self._points.count_points(point_filter, exact=False) if self.is_large else 0
        if count <= _MAX_EXACT_COUNT:
            count = self._points.count_points(point_filter)
        return min(count, self.passage_count)

    def _has_valid_lengths(self, meta: CollectionMeta) -> bool:
        """Return whether something other than the documents has changed. If nothing has, the lengths have expired."""
        return meta.payload != self._meta.payload and meta.documents_generation == self._meta.documents_generation

    def _has_valid_frequencies(self, meta: CollectionMeta) -> bool:
        age_seconds = time.monotonic() - self._frequencies_created_at
        return meta.all_tags == self._meta.all_tags and age_seconds < _LARGE_FREQUENCY_TTL_SECONDS


def _fetch_length_histogram(points: PointsClient) -> dict[int, int]:
    """Return the number of passages of each length. An exact facet costs one read per value, so it is the fallback."""
    visible_filter = match_all(IS_VISIBLE)
    histogram = points.count_by_value(keys.TOKEN_COUNT, None, _MAX_DISTINCT_LENGTHS, exact=False)
    passage_count = sum(histogram.values())
    if passage_count > _MAX_EXACT_COUNT or passage_count == points.count_points(visible_filter):
        return histogram
    return points.count_by_value(keys.TOKEN_COUNT, visible_filter, _MAX_DISTINCT_LENGTHS, exact=True)
