"""Query planning: parsing the query, and asking each selected retriever for its part."""

from typing import NamedTuple

from lexpand.query.parser import ParsedQuery, parse_query
from lexpand.ranking_config import RankingConfig
from lexpand.retrievers.base import RetrieverQuery, SkippedQuery
from lexpand.retrievers.registry import RETRIEVERS, list_modes
from lexpand.schema import HYBRID_MODE
from lexpand.storage.protocols import SearchReader
from lexpand.storage.records import IndexField
from lexpand.utils.validation import validate_choice


class QueryPlan(NamedTuple):
    """The retrievers that the mode selects, by name: those that run, and those that cannot."""

    query: ParsedQuery
    retriever_queries: dict[str, RetrieverQuery]
    skipped_queries: dict[str, SkippedQuery]

    @property
    def notice(self) -> str | None:
        """The first notice of any retriever. One that was skipped needs no notice if another model has run."""
        has_model = not all(map(is_lexical, self.retriever_queries))
        for queries in (self.retriever_queries, {} if has_model else self.skipped_queries):
            for query in queries.values():
                if query.notice:
                    return query.notice
        return None

    @property
    def depends_on_worker(self) -> bool:
        """Whether a selected retriever misses the passages in the encoding queue."""
        return not all(map(is_lexical, (*self.retriever_queries, *self.skipped_queries)))


def is_lexical(retriever_name: str) -> bool:
    """Return whether a retriever uses the terms that are written with a document, and not the worker's vectors."""
    return RETRIEVERS[retriever_name].field is IndexField.TERMS


def is_dense(retriever_name: str) -> bool:
    """Return whether a retriever compares whole vectors, so that its matches have no position in a passage."""
    return RETRIEVERS[retriever_name].field is IndexField.DENSE_VECTORS


def plan_query(reader: SearchReader, query: str, mode: str, config: RankingConfig) -> QueryPlan:
    """Raise `InvalidArgumentError` if `query` or `mode` is invalid."""
    validate_choice("mode", mode, list_modes())
    plan = QueryPlan(parse_query(query, reader.state.language, mode), {}, {})
    for name, retriever in RETRIEVERS.items():
        if mode in (HYBRID_MODE, name):
            retriever_query = retriever.build_query(plan.query, reader, config)
            if isinstance(retriever_query, SkippedQuery):
                plan.skipped_queries[name] = retriever_query
            else:
                plan.retriever_queries[name] = retriever_query
    return plan
