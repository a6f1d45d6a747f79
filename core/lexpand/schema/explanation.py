"""The result of explaining a passage's score."""

from itertools import accumulate, pairwise
from typing import Annotated, Literal

from pydantic import ConfigDict, Field, field_serializer

from lexpand.schema.base import OMIT_IF_NONE, ResultModel, RoundedFloat, round_for_output
from lexpand.schema.inputs import FusionMethod
from lexpand.schema.results import Expansion

# In ascending order of precedence, which decides between overlapping highlights.
HighlightKind = Literal["stop word", "absent", "part", "expansion", "literal"]


class SourceSpan(ResultModel):
    """The character offsets of a source word in the document's text or title, or in the passage's heading path."""

    field: Literal["text", "title", "trail"]
    start: int
    end: int


class SimilarWord(ResultModel):
    """A word of a passage, and the cosine of its vector with a query word's. It is not a cause of the score."""

    word: str
    similarity: RoundedFloat


class TermExplanation(ResultModel):
    """One query term's part of a retriever's score: contribution = query_weight * doc_weight * penalty factors.

    Attributes:
        word: The query word that `term` is a stem or a subword of.
        kind: "similarity" in the dense retriever, where `doc_weight` is the word's cosine with the whole passage, and
            can be negative.
        provisional: Set if the weight is from a lookup, because the model has not read the passage yet.
        closest_words: In the dense retriever, the passage's most similar words.
        source: For an expansion, the passage word that caused it.
        place: The location of `source`.
        burstiness: In BM25, a factor of `query_weight`.
        boosts: In BM25, the summands of `doc_weight` for an occurrence in the heading or the file name.
    """

    term: str
    word: str
    kind: Literal["literal", "expansion", "similarity", "absent"]
    query_weight: RoundedFloat
    doc_weight: RoundedFloat
    contribution: RoundedFloat
    source: Annotated[str | None, OMIT_IF_NONE] = None
    place: Annotated[SourceSpan | None, OMIT_IF_NONE] = None
    provisional: Annotated[Literal[True] | None, OMIT_IF_NONE] = None
    closest_words: Annotated[list[SimilarWord] | None, OMIT_IF_NONE] = None
    burstiness: Annotated[RoundedFloat | None, OMIT_IF_NONE] = None
    boosts: Annotated[dict[str, RoundedFloat] | None, OMIT_IF_NONE] = None


class RetrieverExplanation(ResultModel):
    """One retriever's score for a passage.

    Attributes:
        rank: None if the passage is not among the retriever's candidates.
        weight: The retriever's fusion weight, or 0 if it did not run.
        vote: Its contribution to the fused score: `weight` / (k + `rank`) with RRF, and `weight` * `score` / its
            highest score with score fusion.
        stop_words: The query words that the retriever ignored.
    """

    rank: int | None = None
    score: RoundedFloat = 0.0
    weight: RoundedFloat = 0.0
    vote: RoundedFloat = 0.0
    terms: list[TermExplanation] = []
    stop_words: list[str] = []
    note: str | None = None

    @field_serializer("terms")
    def _round_contributions(self, terms: list[TermExplanation]) -> list[TermExplanation]:
        """Round the running total instead of each contribution, so that the output adds up to the rounded score."""
        totals = map(round_for_output, accumulate((term.contribution for term in terms), initial=0.0))
        return [
            term.model_copy(update={"contribution": total - previous_total})
            for term, (previous_total, total) in zip(terms, pairwise(totals), strict=True)
        ]


class WeightedExpansion(Expansion):
    """An expansion with its weight in the passage's sparse vector."""

    weight: RoundedFloat


class HighlightSpan(ResultModel):
    """A substring, highlighted if it has a `kind`.

    Attributes:
        words: The related query words, as in `TermExplanation.word`.
        labels: The other end of an expansion: the query word in a passage, and the source word in the query.
    """

    text: str
    kind: HighlightKind | None = None
    words: list[str] = []
    labels: list[str] = []


class ExplanationView(ResultModel):
    """The data for rendering an explanation. The spans of each list concatenate to the complete string.

    Attributes:
        document: The document id.
        heading: The heading path, or else the title.
        k: The RRF rank constant.
        waiting: The names of the retrievers for which the passage has no vector yet.
    """

    query: list[HighlightSpan]
    document: list[HighlightSpan]
    heading: list[HighlightSpan]
    text: list[HighlightSpan]
    mode: str
    fusion: FusionMethod
    k: int
    waiting: list[str]


class Explanation(ResultModel):
    """The derivation of the score and the rank that a search gives a passage.

    Each registered retriever is an attribute and a serialized field under its name.

    Attributes:
        discounts: Penalty factors, by reason.
        unused_expansions: The passage's strongest expansions that the query did not match.
        picture: Highlighted text for the HTML page. It is not serialized, because agents do not need it.
    """

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, RetrieverExplanation]

    id: str
    document: str
    title: str
    trail: str
    location: str
    rank: int | None
    score: RoundedFloat
    summary: str
    discounts: dict[str, RoundedFloat]
    splade: RetrieverExplanation
    bm25: RetrieverExplanation
    dense: RetrieverExplanation
    unused_expansions: list[WeightedExpansion]
    notice: str | None = None
    picture: ExplanationView | None = Field(default=None, exclude=True, repr=False)

    @property
    def retrievers(self) -> dict[str, RetrieverExplanation]:
        """Every retriever's explanation by name, in display order. A name is displayed in upper case."""
        return {name: value for name, value in self if isinstance(value, RetrieverExplanation)}
