"""The natural-language summary of an explanation."""

from collections.abc import Iterator
from itertools import islice

from lexpand.analysis.stemming import PREFIX_TERM_SUFFIX
from lexpand.analysis.words import Span
from lexpand.schema import Explanation, RetrieverExplanation
from lexpand.search.matches import WHOLE_PASSAGE_SOURCE, PassageMatch
from lexpand.search.planner import is_dense
from lexpand.search.searcher import Retrieval
from lexpand.storage.records import StoredPassage

_MAX_LISTED_WORDS = 8


def summarize_explanation(
    explanation: Explanation, retrieval: Retrieval, passage_match: PassageMatch, *, is_filtered_out: bool
) -> str:
    """State the outcome, then the matched and missing words, then the stop words and the penalties."""
    sentences = [
        _describe_outcome(explanation, retrieval, passage_match.stored_passage, is_filtered_out),
        *_describe_words(passage_match),
        *_describe_similar_words(explanation, passage_match),
        *_describe_stop_words(explanation),
        *(
            f"As {reason}, its scores are multiplied by {factor:.2f}."
            for reason, factor in explanation.discounts.items()
        ),
    ]
    if passage_match.stored_passage.vector is None:
        sentences.append("It is not encoded yet.")
    elif passage_match.stored_passage.is_provisional:
        sentences.append("Its expansions are provisional.")
    return " ".join(sentences)


def _describe_outcome(
    explanation: Explanation, retrieval: Retrieval, stored_passage: StoredPassage, is_filtered_out: bool
) -> str:
    if explanation.rank:
        ranks = ", ".join(
            f"{label} rank {retriever.rank}" if retriever.rank else f"not ranked by {label}"
            for label, retriever in _get_weighted_retrievers(explanation).items()
        )
        return f"Ranked {explanation.rank} ({ranks})."
    matching_names = [name for name, retriever in explanation.retrievers.items() if retriever.score > 0]
    post_filters = [retrieval.plan.retriever_queries[name].accepts_candidate for name in matching_names]
    is_accepted = any(accepts is None or accepts(stored_passage) for accepts in post_filters)
    if not is_accepted and all(map(is_dense, matching_names)):
        if explanation.dense.weight:
            return "No match: the passage contains none of the query's terms, and is not similar enough to the query."
        return "No match: the passage contains none of the query's terms, literally or by expansion."
    phrases = retrieval.plan.query.phrases
    if missing_phrases := [
        phrase.text for phrase in phrases if not phrase.occurs_in(stored_passage.passage.indexed_text)
    ]:
        return f"Not returned: it lacks the phrase {_format_words(missing_phrases)}."
    if not is_accepted:
        return "No match: the passage has only unrelated subwords of the query's words, or its stop words."
    if is_filtered_out:
        return "Not returned: it matches, but its document does not pass the filter."
    return f"Not returned: it matches, but is not in any retriever's top {retrieval.config.candidate_count}."


def _describe_words(passage_match: PassageMatch) -> Iterator[str]:
    """Say which query words the passage contains, which the model added, and which are missing."""
    is_present_by_word = _get_presence_by_word(passage_match)
    expansion_words = passage_match.find_expansion_words()
    if present_words := [word for word, is_present in is_present_by_word.items() if is_present]:
        yield f"The passage has {_format_words(present_words)}."
    for word, match in islice(expansion_words.items(), _MAX_LISTED_WORDS):
        source = passage_match.get_source_word(match.offsets[0])
        cause = source if source == WHOLE_PASSAGE_SOURCE else f'"{source}"'
        yield f'"{word}" ({match.document_weight:.2f}) was added because of {cause}.'
    absent_words = [word for word, is_present in is_present_by_word.items() if not is_present]
    if missing_words := [word for word in absent_words if word not in expansion_words]:
        yield f"It lacks {_format_words(missing_words)}."


def _describe_similar_words(explanation: Explanation, passage_match: PassageMatch) -> Iterator[str]:
    """For a dense hit, name the closest passage word of each query word that does not match otherwise."""
    present_words = {word for word, is_present in _get_presence_by_word(passage_match).items() if is_present}
    matched_words = present_words | passage_match.find_expansion_words().keys()
    pairs = [
        f'"{term.word}" to "{term.closest_words[0].word}"'
        for term in explanation.dense.terms
        if term.closest_words and term.term not in matched_words
    ]
    if pairs and explanation.dense.rank:
        yield f"Similar in meaning: {', '.join(pairs[:_MAX_LISTED_WORDS])}."


def _get_presence_by_word(passage_match: PassageMatch) -> dict[str, bool]:
    """Return, for each lower-case query word, whether the passage contains one of its stems."""
    query, present_terms = passage_match.query, passage_match.find_present_terms()
    is_present_by_span: dict[Span, bool] = {}
    for term in query.terms:
        if not term.text.endswith(PREFIX_TERM_SUFFIX):
            span = term.start, term.end
            is_present_by_span[span] = term in present_terms or is_present_by_span.get(span, False)
    return {query.text[start:end].lower(): is_present for (start, end), is_present in is_present_by_span.items()}


def _describe_stop_words(explanation: Explanation) -> Iterator[str]:
    """Name the ignored stop words, per retriever if the retrievers differ."""
    words_by_subject = {
        label: retriever.stop_words for label, retriever in _get_weighted_retrievers(explanation).items()
    }
    if len(set(map(tuple, words_by_subject.values()))) == 1:
        words_by_subject = {"The search": next(iter(words_by_subject.values()))}
    for subject, words in words_by_subject.items():
        if words:
            yield f"{subject} ignored the stop {'words' if len(words) > 1 else 'word'} {_format_words(words)}."


def _get_weighted_retrievers(explanation: Explanation) -> dict[str, RetrieverExplanation]:
    """Return the retrievers with a fusion weight above 0, by display name."""
    return {name.upper(): retriever for name, retriever in explanation.retrievers.items() if retriever.weight}


def _format_words(words: list[str]) -> str:
    listed_words = ", ".join(f'"{word}"' for word in words[:_MAX_LISTED_WORDS])
    remaining_count = len(words) - _MAX_LISTED_WORDS
    return f"{listed_words} and {remaining_count} more" if remaining_count > 0 else listed_words
