"""Typed settings from environment variables."""

import os
from typing import Self

from pydantic import BaseModel, ValidationError

from lexpand.errors import ConfigurationError


class EnvironmentSettings(BaseModel, frozen=True, validate_by_name=True, defer_build=True):
    """A group of settings. Each field names its environment variable in `validation_alias`.

    An entry point calls `from_environment` once and passes the result on. Declare a secret with `repr=False`, which
    also keeps its value out of error messages.
    """

    @classmethod
    def from_environment(cls) -> Self:
        """Read the variables. Surrounding whitespace is stripped, and an empty variable counts as unset.

        Raises:
            ConfigurationError: A variable has an invalid value.
        """
        fields = {str(field.validation_alias): field for field in cls.model_fields.values()}
        values = {variable: value for variable in fields if (value := os.environ.get(variable, "").strip())}
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            details = error.errors()[0]
            variable = str(details["loc"][0])
            shown_value = repr(values[variable]) if fields[variable].repr else "invalid"
            reason = details["msg"].removeprefix("Value error, ")
            # No chaining: the text of a ValidationError contains the value.
            raise ConfigurationError(f"{variable} is {shown_value}: {reason}. Correct or unset it.") from None
