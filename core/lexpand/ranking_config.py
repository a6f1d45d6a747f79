"""The search-time ranking parameters. docs/quality.md gives the measured effect of the main ones."""

from dataclasses import dataclass
from typing import get_args

from lexpand import limits
from lexpand.schema import DEFAULT_FUSION, FusionMethod
from lexpand.utils.validation import validate_choice


@dataclass(frozen=True, slots=True, kw_only=True)
class RankingConfig:
    """Parameters that can change without reindexing. Use `dataclasses.replace` to derive a variant."""

    fusion: FusionMethod = DEFAULT_FUSION
    # The RRF rank constant. The usual k=60 ranks a mid-list passage of two retrievers above the top hit of one.
    rrf_k: int = 3
    # Whether RRF shifts weight to the retrievers whose top score stands out.
    use_confidence: bool = True
    # The top-k that each retriever passes to fusion.
    candidate_count: int = limits.MAX_HITS
    max_phrase_candidates: int = limits.MAX_PHRASE_CANDIDATES

    # Whether BM25 multiplies IDF by burstiness.
    use_burstiness: bool = True
    # The saturation of a term's frequency in the query. With 0, repetitions are ignored.
    bm25_k3: float = 2.0
    # SPLADE's fusion weight if its model has no query weights. Such a model was trained with query expansion, and
    # ranks worse than BM25 without it.
    idf_model_weight: float = 0.5
    # The dense retriever's fusion weight. Outside English, a multilingual model ranks far worse than BM25.
    dense_weight: float = 1.3
    multilingual_dense_weight: float = 0.1
    # Whether a model's fusion weight is multiplied by the query's vocabulary coverage.
    use_vocabulary_coverage: bool = True
    # Whether SPLADE drops candidates that match only unrelated subwords.
    drop_spurious_matches: bool = True
    # A passage that only the dense retriever finds needs this similarity, on the scale of
    # `TokenTableInfo.get_cosine`. The margin is added for a query that consists of pieces of unknown words.
    min_similarity: float = 0.25
    subword_similarity_margin: float = 0.15

    # This many passages per document keep their score, and the nth is multiplied by this number / n. A long document
    # then fills the results only if other documents match poorly.
    unpenalized_passages_per_document: int = 2
    # A retriever is queried again, for other documents, until it has this many candidates without that penalty.
    min_unpenalized_candidates: int = 25
    # A test repeats the identifiers of the code under test, and rarely answers a question about that code.
    test_file_factor: float = 0.5

    def __post_init__(self) -> None:
        validate_choice("fusion", self.fusion, get_args(FusionMethod))
