"""The base class and the field types of results. Serialization is compact, because agents pay per token."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, PlainSerializer

OMIT_IF_NONE = Field(exclude_if=lambda value: value is None)


def round_for_output(number: float) -> float:
    return round(number, 6)


# Keeps full precision in Python, and is rounded when serialized.
RoundedFloat = Annotated[float, PlainSerializer(round_for_output)]


class ResultModel(BaseModel):
    """The base class of results. Validators are built on first use, to keep start-up short."""

    model_config = ConfigDict(defer_build=True)
