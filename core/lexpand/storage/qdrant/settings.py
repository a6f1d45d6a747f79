"""The environment variables of the Qdrant backend."""

from pydantic import Field, field_validator

from lexpand.utils.settings import EnvironmentSettings

API_KEY_VARIABLE = "QDRANT_API_KEY"


class QdrantSettings(EnvironmentSettings, frozen=True, hide_input_in_errors=True):
    """The connection settings, and the topology of new collections.

    Attributes:
        timeout_seconds: The timeout of one request.
        shard_count: Applies when a collection is created, as does `replica_count`. None selects Qdrant's default.
    """

    timeout_seconds: int = Field(default=15, validation_alias="LEXPAND_QDRANT_TIMEOUT")
    shard_count: int | None = Field(default=None, validation_alias="LEXPAND_QDRANT_SHARDS")
    replica_count: int | None = Field(default=None, validation_alias="LEXPAND_QDRANT_REPLICAS")
    api_key: str | None = Field(default=None, validation_alias=API_KEY_VARIABLE, repr=False)

    @field_validator("timeout_seconds", "shard_count", "replica_count", mode="before")
    @classmethod
    def _parse_positive_integer(cls, value: object) -> int | None:
        if value is None:
            return None
        digits = str(value)
        if not digits.isdecimal() or int(digits) == 0:
            raise ValueError("it must be an integer above 0")
        return int(digits)

    @field_validator("api_key")
    @classmethod
    def _validate_api_key(cls, api_key: str | None) -> str | None:
        if api_key and not (api_key.isascii() and api_key.isprintable()):
            raise ValueError("it contains a character that is not allowed in an HTTP header")
        return api_key
