"""Measuring a term's document frequency, which Qdrant uses for IDF but has no API for.

A probe is a query for one term, so the score of its top hit is IDF * stored weight. Qdrant's IDF is `compute_idf`,
ln((N + 1) / (df + 0.5)), which is solved for df. If Qdrant changed that formula, the result would be silently wrong.
With several shards it is an estimate, because each shard has its own IDF.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from qdrant_client import models

from lexpand.storage.qdrant.schema import BM25_VECTOR, LITERAL_VECTOR
from lexpand.storage.qdrant.vectors import fold_term_ids
from lexpand.storage.records import IndexField


class FieldTerm(NamedTuple):
    field: IndexField
    term_id: int


def build_probe(term: FieldTerm, idf_params: models.SearchParams | None) -> models.QueryRequest:
    if term.field is IndexField.TERMS:
        index, vector_name, returned_vectors = fold_term_ids(term.term_id), BM25_VECTOR, [BM25_VECTOR]
    else:  # Every stored weight is 1, so the vector need not be returned.
        index, vector_name, returned_vectors = term.term_id, LITERAL_VECTOR, []
    return models.QueryRequest(
        query=models.SparseVector(indices=[index], values=[1.0]),
        using=vector_name,
        params=idf_params,
        limit=1,
        with_vector=returned_vectors or False,
    )


def solve_document_frequency(term: FieldTerm, hits: Sequence[models.ScoredPoint], passage_count: int) -> int:
    """Return the document frequency of `term` from the `hits` of its probe."""
    if not hits:
        return 0
    idf = hits[0].score / _get_stored_weight(term, hits[0])
    return max(round((passage_count + 1) / math.exp(idf) - 0.5), 0)


def _get_stored_weight(term: FieldTerm, hit: models.ScoredPoint) -> float:
    vector = hit.vector.get(BM25_VECTOR) if isinstance(hit.vector, dict) else None
    if isinstance(vector, models.SparseVector):
        return vector.values[vector.indices.index(fold_term_ids(term.term_id))]
    return 1.0
