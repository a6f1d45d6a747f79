"""The configuration of one server process."""

from dataclasses import dataclass, field

from lexpand.index import DEFAULT_COLLECTION
from lexpand.ranking_config import RankingConfig


@dataclass(frozen=True, slots=True, kw_only=True)
class ServerConfig:
    """The options of `lexpand serve`, apart from the index, the roots and the transport.

    Attributes:
        default_collection: The collection of a call that names none.
        allows_writes: Whether the tools that modify the index are offered.
        watches_files: Whether the default collection mirrors the roots, and every collection is synced when its files
            change. It has no effect without roots.
        starts_worker: Whether the server starts a worker process when passages are pending.
        model: The SPLADE model of the default collection, and of those that the server creates.
        dense_model: The dense model of the same collections.
        language: The normalized language of the same collections.
    """

    default_collection: str = DEFAULT_COLLECTION
    allows_writes: bool = True
    watches_files: bool = True
    starts_worker: bool = True
    model: str | None = None
    dense_model: str | None = None
    language: str | None = None
    ranking_config: RankingConfig = field(default_factory=RankingConfig)
