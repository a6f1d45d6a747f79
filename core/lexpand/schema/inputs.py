"""Models and types for external input."""

import re
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, JsonValue, field_validator, model_validator

from lexpand import limits
from lexpand.ids import parse_id
from lexpand.utils.json_values import parse_embedded_json, validate_json_value

# The search mode that fuses all retrievers. Every other mode is the name of one retriever.
HYBRID_MODE = "hybrid"
# Not a `type` statement: `get_args` and the flat tool schemas need the bare `Literal`.
FusionMethod = Literal["rrf", "score"]
DEFAULT_FUSION: FusionMethod = "rrf"


def _create_json_validator(max_bytes: int) -> BeforeValidator:
    return BeforeValidator(lambda value: validate_json_value(parse_embedded_json(value), max_bytes))


Metadata = Annotated[dict[str, JsonValue], _create_json_validator(limits.MAX_METADATA_BYTES)]
Where = Annotated[dict[str, JsonValue], _create_json_validator(limits.MAX_WHERE_BYTES)]


class InputModel(BaseModel):
    """The base class of external input. Unknown keys are rejected, and a null value counts as omitted."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _drop_nulls(cls, data: Any) -> Any:
        data = parse_embedded_json(data)
        if isinstance(data, dict):
            return {key: value for key, value in data.items() if value is not None}
        return data


class Document(InputModel):
    """A text to index. Adding an id again replaces that document."""

    id: str = Field(min_length=1, max_length=limits.MAX_ID_CHARS)
    text: str = Field(max_length=limits.MAX_DOCUMENT_CHARS)
    title: str = Field(default="", max_length=limits.MAX_TITLE_CHARS)
    metadata: Metadata = {}

    @field_validator("id")
    @classmethod
    def _validate_id(cls, document_id: str) -> str:
        if re.search(r"[\x00-\x1f]", document_id):
            raise ValueError("contains a control character; remove it")
        if parse_id(document_id).passage_number is not None:
            raise ValueError("ends in ## and a number, which is the syntax of a passage id; choose another id")
        return document_id
