"""The arguments of each tool, and their JSON Schema in the flat form that every MCP client accepts.

A docstring on an arguments model would be published as its schema's description, so they have none.
"""

import re
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from lexpand import limits
from lexpand.retrievers.registry import list_modes
from lexpand.schema import HYBRID_MODE, Document, InputModel, Where
from lexpand.utils.json_values import parse_embedded_json

_OBJECT_ARRAY_START = re.compile(r"\s*\[\s*\{")


def _coerce_to_list(value: object) -> object:
    """Accept an array that a client sent as JSON text, and a single item that an agent sent without its array."""
    try:
        value = parse_embedded_json(value, "[")
    except ValueError:
        # An id or a path can start with a bracket, so only an array of objects is reported as malformed.
        if _OBJECT_ARRAY_START.match(str(value)):
            raise
    return value if isinstance(value, list) else [value]


StringList = Annotated[list[str], Field(max_length=limits.MAX_CALL_DOCUMENTS), BeforeValidator(_coerce_to_list)]
DocumentList = Annotated[list[Document], Field(max_length=limits.MAX_CALL_DOCUMENTS), BeforeValidator(_coerce_to_list)]


class ToolArguments(InputModel):
    collection: str = Field(default="", description="Omit for the default collection")


class QueryArguments(ToolArguments):
    query: str = Field(description='A question or keywords, in plain words. A "quoted phrase" must occur')
    mode: str = Field(
        default=HYBRID_MODE,
        description="bm25: only the words as typed; splade: also related words; dense: overall meaning",
        json_schema_extra=lambda schema: schema.update(enum=[*list_modes()]),
    )
    path: str = Field(default="", description="Only documents whose id has this prefix or glob, such as docs/ or *.md")
    where: Where = Field(
        default={}, description='Only documents with this metadata; a list means any of: {"team": "ops"}'
    )

    @field_validator("mode")
    @classmethod
    def _validate_mode(cls, mode: str) -> str:
        if mode not in list_modes():
            raise ValueError(f"is {mode[:80]!r}; it must be one of: {', '.join(list_modes())}")
        return mode


class SearchArguments(QueryArguments):
    limit: int = Field(default=limits.DEFAULT_HITS, ge=1, le=limits.MAX_HITS)


class ExplainMatchArguments(QueryArguments):
    id: str = Field(description="A hit's id, or a document's id for its best passage")


class IndexDocumentsArguments(ToolArguments):
    paths: StringList = Field(
        default=[], description='Files or directories, absolute or relative to a root; "." is the whole root'
    )
    documents: DocumentList = Field(default=[])
    wait_seconds: float = Field(
        default=20, ge=0, description=f"How long to wait for encoding, up to {limits.CALL_TIMEOUT_SECONDS}"
    )

    @model_validator(mode="after")
    def _validate_input_size(self) -> Self:
        if not self.paths and not self.documents:
            raise ValueError("paths and documents are both empty; pass at least one of them")
        character_count = sum(len(document.text) for document in self.documents)
        if character_count > limits.MAX_CALL_CHARS:
            raise ValueError(
                f"documents has {character_count:,} characters; the maximum is {limits.MAX_CALL_CHARS:,}, "
                "so send them in several calls"
            )
        return self


class GetDocumentArguments(ToolArguments):
    id: str = Field(description="A hit's id, or a document's id")
    start: int = Field(default=0, ge=0, description="The first passage to read: `next` of the previous result")
    count: int = Field(
        default=limits.DEFAULT_EXCERPT_PASSAGES, ge=1, le=limits.MAX_EXCERPT_PASSAGES, description="Passages to read"
    )


class DeleteDocumentsArguments(ToolArguments):
    ids: StringList = Field(default=[], description="Document ids")
    paths: StringList = Field(default=[], description="Files or directories whose documents to remove")

    @model_validator(mode="after")
    def _validate_not_empty(self) -> Self:
        if not self.ids and not self.paths:
            raise ValueError("ids and paths are both empty; pass at least one of them")
        return self


def build_flat_schema(arguments_model: type[ToolArguments]) -> dict[str, Any]:
    """Return the schema without `$ref`, which several clients reject. Titles and empty defaults only cost tokens."""
    schema = arguments_model.model_json_schema()
    definitions = schema.pop("$defs", {})

    def flatten_node(node: dict[str, Any]) -> dict[str, Any]:
        if "$ref" in node:
            node = definitions[node["$ref"].rpartition("/")[2]]
        flat_node = {key: value for key, value in node.items() if key != "title" and (key != "default" or value)}
        if "items" in node:
            flat_node["items"] = flatten_node(node["items"])
        if "properties" in node:
            flat_node["properties"] = {name: flatten_node(child) for name, child in node["properties"].items()}
        elif node.get("type") == "object":
            flat_node["additionalProperties"] = True
        return flat_node

    return flatten_node(schema)
