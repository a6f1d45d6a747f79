"""The environment variables of the command line."""

import os
from typing import Self, override

from pydantic import Field

from lexpand.index import DEFAULT_COLLECTION
from lexpand.schema import DEFAULT_FUSION
from lexpand.utils.settings import EnvironmentSettings


class CliSettings(EnvironmentSettings, frozen=True):
    """The variables that commands use. The first six are the defaults of the options with the same names.

    Attributes:
        token: The bearer token of `lexpand serve --http`.
        project_directory: The default root of `lexpand serve`. Claude Code sets it.
        data_home: Passed on to the server by `lexpand install`.
    """

    index: str | None = Field(default=None, validation_alias="LEXPAND_INDEX")
    collection: str = Field(default=DEFAULT_COLLECTION, validation_alias="LEXPAND_COLLECTION")
    model: str | None = Field(default=None, validation_alias="LEXPAND_MODEL")
    dense_model: str | None = Field(default=None, validation_alias="LEXPAND_DENSE_MODEL")
    language: str | None = Field(default=None, validation_alias="LEXPAND_LANGUAGE")
    fusion: str = Field(default=DEFAULT_FUSION, validation_alias="LEXPAND_FUSION")
    token: str = Field(default="", validation_alias="LEXPAND_TOKEN", repr=False)
    project_directory: str | None = Field(default=None, validation_alias="CLAUDE_PROJECT_DIR")
    data_home: str | None = Field(default=None, validation_alias="XDG_DATA_HOME")

    @classmethod
    @override
    def from_environment(cls) -> Self:
        """Read the variables verbatim, because a path can end in whitespace or be invalid Unicode.

        An empty variable counts as unset. A value is validated like its option's, and only by a command that uses it.
        """
        values = {name: os.environ.get(str(field.validation_alias)) for name, field in cls.model_fields.items()}
        return cls.model_construct(None, **{name: value for name, value in values.items() if value})
