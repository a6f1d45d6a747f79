"""The tool registry. To add a tool, write its arguments model, its handler and its text format, and add a row here."""

from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple

from mcp import types

from lexpand.schema import ResultModel
from lexpand_server.mcp import arguments, handlers
from lexpand_server.mcp.state import ServerState
from lexpand_server.render import html, text

_READ_ANNOTATIONS = types.ToolAnnotations(read_only_hint=True, open_world_hint=False)
_WRITE_ANNOTATIONS = types.ToolAnnotations(
    read_only_hint=False, destructive_hint=True, idempotent_hint=True, open_world_hint=False
)


class ToolApp(NamedTuple):
    """A page that displays a tool's result in clients with the MCP Apps extension.

    Attributes:
        build_metadata: Returns the result's `_meta`, which only the page receives.
    """

    uri: str
    render_html: Callable[[], str]
    build_metadata: Callable[[Any], dict[str, Any]]


class Tool(NamedTuple):
    """A tool. `handle_call` takes an instance of `arguments_model`, and `format_result` takes what it returns."""

    title: str
    description: str
    annotations: types.ToolAnnotations
    arguments_model: type[arguments.ToolArguments]
    handle_call: Callable[[ServerState, Any, handlers.ProgressReporter], Awaitable[ResultModel]]
    format_result: Callable[[Any], str]
    app: ToolApp | None = None


TOOLS = frozendict(
    search=Tool(
        title="Search",
        description=(
            "Find passages in the indexed code and documents by keywords and by meaning: 'cardiac' finds "
            "'heart attack'. Use it first for any question that they may answer. Each hit has an id, a `location` in "
            "its file, a `trail` (its headings or symbol), a snippet, and `expansions`: query words matched by "
            "meaning, each with the passage's word that caused it. Scores only order the hits, so judge by the "
            "snippet. Pass a hit's id to get_document to read on, or to explain_match if it surprises you. "
            "A `notice` says why results are partial or none."
        ),
        annotations=_READ_ANNOTATIONS,
        arguments_model=arguments.SearchArguments,
        handle_call=handlers.search_passages,
        format_result=text.format_search_result,
    ),
    explain_match=Tool(
        title="Explain a match",
        description=(
            "Say why a passage matched a query, or why it did not. Gives a summary, then per retriever (SPLADE, BM25, "
            "dense) the rank and each term's contribution (query weight × passage weight): literal, absent, a "
            "similarity, or an expansion with its source word. `unused_expansions` are other words that would find the "
            "passage. Pass the search's query, mode and filters to get its score."
        ),
        annotations=_READ_ANNOTATIONS,
        arguments_model=arguments.ExplainMatchArguments,
        handle_call=handlers.explain_match,
        format_result=text.format_explanation,
        app=ToolApp(html.APP_URI, html.render_app, html.build_app_metadata),
    ),
    index_documents=Tool(
        title="Index documents",
        description=(
            "Make more text searchable: files or directories by `paths` (code, text, Markdown, HTML, PDF, DOCX, PPTX, "
            "notebooks, JSON, YAML, CSV), or inline `documents`. An id that exists is replaced. Paths are then "
            "watched for changes. A path that git ignores is read if you name it; secrets never are. Keyword search "
            "works on return. Search by meaning follows as a background worker encodes the `pending` passages. "
            "Long work continues after the call returns. Naming a new `collection` creates it."
        ),
        annotations=_WRITE_ANNOTATIONS,
        arguments_model=arguments.IndexDocumentsArguments,
        handle_call=handlers.index_documents,
        format_result=text.format_index_result,
    ),
    get_document=Tool(
        title="Read a document",
        description=(
            "Read indexed text. A hit's id gives that passage with its neighbors; a document's id gives its start. "
            "`start` and `count` are in passages (up to 2,000 characters), not lines. To continue, pass `next` as "
            "`start`."
        ),
        annotations=_READ_ANNOTATIONS,
        arguments_model=arguments.GetDocumentArguments,
        handle_call=handlers.get_document,
        format_result=text.format_excerpt,
    ),
    delete_documents=Tool(
        title="Delete documents",
        description=(
            "Remove documents from the index, by id or by path. A file stays on disk, and out of the index until "
            "index_documents names it again. An inline document cannot be restored. "
            "To change a document, index it again instead."
        ),
        annotations=_WRITE_ANNOTATIONS,
        arguments_model=arguments.DeleteDocumentsArguments,
        handle_call=handlers.delete_documents,
        format_result=text.format_delete_result,
    ),
    index_status=Tool(
        title="Index status",
        description=(
            "Count a collection's documents, passages and those `pending` encoding with the time left, and name its "
            "models, the worker's state and last error, skipped files with reasons, and all collections. Use it when a "
            "file is not found, or a result has a notice. A stopped worker is normal when nothing is pending."
        ),
        annotations=_READ_ANNOTATIONS,
        arguments_model=arguments.ToolArguments,
        handle_call=handlers.get_status,
        format_result=text.format_status,
    ),
)
