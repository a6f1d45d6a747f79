"""How far a model can read a query's language. A retriever's fusion weight is multiplied by that."""

from functools import lru_cache
from typing import Any, NamedTuple

import regex

from lexpand.model_info import MULTILINGUAL_DENSE_MODEL
from lexpand.query.parser import ParsedQuery
from lexpand.ranking_config import RankingConfig
from lexpand.retrievers.base import SkippedQuery
from lexpand.schema import HYBRID_MODE
from lexpand.storage.protocols import SearchReader
from lexpand.subwords import SubwordTokenizer, TokenizedText

# Coverage falls from 1 to 0 between these fragmentation rates. With English BERT's vocabulary the rate is about 0.03
# for English, 0.07 for medical text, 0.14 for French and 0.3 for Polish.
_FULL_COVERAGE_RATE = 0.08
_ZERO_COVERAGE_RATE = 0.18
# Subwords still match compounds and inflections, so a model keeps a small weight.
_MIN_COVERAGE = 0.1

# A collection has a foreign language if this fraction of its sampled passages exceeds the rate.
_SAMPLE_SIZE = 32
_MIN_FOREIGN_FRACTION = 0.2
_FOREIGN_PASSAGE_RATE = 0.11
# Only the words of running text are counted, because identifiers and names are fragmented in every language.
_PROSE_WORD = regex.compile(r"(?<=[\p{L},] )[\p{Ll}\p{Lo}\p{M}]+(?=[,.]? \p{L})")
_MIN_SAMPLED_WORDS = 5
_MAX_SAMPLED_WORDS = 50

_UNSUPPORTED_SCRIPT_NOTICE = (
    f"The model does not support this query's script, so {{}}. Use a multilingual model: `lexpand worker --dense-model "
    f"{MULTILINGUAL_DENSE_MODEL}`."
)


class LanguageSupport(NamedTuple):
    """`coverage` is a factor of the fusion weight, up to 1. The others are as in `RetrieverQuery`."""

    coverage: float = 1.0
    weight_note: str | None = None
    notice: str | None = None


def assess_language_support(
    query: ParsedQuery,
    tokenized: TokenizedText,
    tokenizer: SubwordTokenizer[Any],
    reader: SearchReader,
    config: RankingConfig,
) -> LanguageSupport | SkippedQuery:
    """Judge a query by its script, and by how finely `tokenizer` has split it."""
    if not tokenized.has_supported_script:
        if query.mode == HYBRID_MODE:  # Matches of single letters would displace relevant BM25 hits.
            notice = _UNSUPPORTED_SCRIPT_NOTICE.format("only BM25 was used")
            return SkippedQuery("the model does not support the query's script", notice)
        return LanguageSupport(notice=_UNSUPPORTED_SCRIPT_NOTICE.format("these hits are mostly noise"))
    coverage = (_ZERO_COVERAGE_RATE - tokenized.fragmentation_rate) / (_ZERO_COVERAGE_RATE - _FULL_COVERAGE_RATE)
    if coverage >= 1 or not config.use_vocabulary_coverage:
        return LanguageSupport()
    # Technical English, such as "json logging config", is split as finely as French. The collection tells them apart.
    if query.text.isascii() and not _has_foreign_language(tokenizer, reader.sample_texts(_SAMPLE_SIZE)):
        return LanguageSupport()
    coverage = max(coverage, _MIN_COVERAGE)
    note = "The model splits this query into short subwords, so it has less than its usual weight."
    return LanguageSupport(coverage, note)


@lru_cache(maxsize=16)
def _has_foreign_language(tokenizer: SubwordTokenizer[Any], texts: tuple[str, ...]) -> bool:
    prose_texts = (" ".join(_PROSE_WORD.findall(text)[:_MAX_SAMPLED_WORDS]) for text in texts)
    foreign_count = sum(
        tokenizer.tokenize_text(prose).fragmentation_rate > _FOREIGN_PASSAGE_RATE
        for prose in prose_texts
        if prose.count(" ") >= _MIN_SAMPLED_WORDS
    )
    return foreign_count >= _MIN_FOREIGN_FRACTION * len(texts)
