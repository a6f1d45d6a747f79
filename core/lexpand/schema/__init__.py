"""The input and result models that the library, the MCP tools and the command line share.

Field names and `Literal` values are public API. `WorkerStatus` is also stored, as JSON.
"""

from lexpand.schema.base import ResultModel
from lexpand.schema.explanation import (
    Explanation,
    ExplanationView,
    HighlightKind,
    HighlightSpan,
    RetrieverExplanation,
    SimilarWord,
    SourceSpan,
    TermExplanation,
    WeightedExpansion,
)
from lexpand.schema.inputs import DEFAULT_FUSION, HYBRID_MODE, Document, FusionMethod, InputModel, Where
from lexpand.schema.results import (
    DeleteResult,
    Excerpt,
    Expansion,
    Hit,
    IndexResult,
    SearchResult,
    Skip,
    Status,
    WorkerStatus,
)

__all__ = [
    "DEFAULT_FUSION",
    "HYBRID_MODE",
    "DeleteResult",
    "Document",
    "Excerpt",
    "Expansion",
    "Explanation",
    "ExplanationView",
    "FusionMethod",
    "HighlightKind",
    "HighlightSpan",
    "Hit",
    "IndexResult",
    "InputModel",
    "ResultModel",
    "RetrieverExplanation",
    "SearchResult",
    "SimilarWord",
    "Skip",
    "SourceSpan",
    "Status",
    "TermExplanation",
    "WeightedExpansion",
    "Where",
    "WorkerStatus",
]
