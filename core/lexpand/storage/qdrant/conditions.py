"""Builders of Qdrant filter conditions, and the conditions that select passages by state."""

import os
from collections.abc import Iterable, Sequence
from enum import Enum, auto
from typing import Any, Final

from qdrant_client import models

from lexpand.storage.qdrant import keys
from lexpand.storage.qdrant.schema import QUARANTINE_LEASE, PointKind


class NoMatch(Enum):
    """The type of `NO_MATCH`."""

    NO_MATCH = auto()


# Replaces a list of conditions that no point can satisfy, so that no request is needed. An empty list matches all.
NO_MATCH: Final = NoMatch.NO_MATCH

type Conditions = list[models.Condition] | NoMatch


def match_value(key: str, value: str | int) -> models.FieldCondition:
    return match_values(key, [value])


def match_values(key: str, values: Iterable[Any]) -> models.FieldCondition:
    """Match the points that have any of `values` under `key`."""
    return models.FieldCondition(key=key, match=models.MatchAny(any=list(values)))


def match_prefix(key: str, prefix: str) -> models.FieldCondition:
    return models.FieldCondition(key=key, match=models.MatchPrefix(prefix=prefix))


def match_below(key: str, exclusive_bound: int) -> models.FieldCondition:
    return models.FieldCondition(key=key, range=models.Range(lt=exclusive_bound))


def match_ids(row_ids: Iterable[int]) -> models.HasIdCondition:
    return models.HasIdCondition(has_id=list(row_ids))


def match_all(*conditions: models.Condition) -> models.Filter:
    return models.Filter(must=list(conditions))


def match_any(*conditions: models.Condition) -> models.Filter:
    return models.Filter(should=list(conditions))


def exclude_matches(*conditions: models.Condition) -> models.Filter:
    return models.Filter(must_not=list(conditions))


def match_paths(paths: Sequence[str]) -> models.Filter:
    """Match the points whose file is one of `paths`, or is under one of them."""
    directory_prefixes = (os.path.join(path, "") for path in paths)  # noqa: PTH118 (Path drops a trailing separator.)
    return match_any(
        match_values(keys.FILE, paths), *(match_prefix(keys.FILE, prefix) for prefix in directory_prefixes)
    )


IS_STAGED = match_value(keys.KIND, PointKind.STAGED)
IS_VISIBLE = match_values(keys.KIND, [PointKind.PUBLISHED, PointKind.SETTLED])
IS_HEAD = match_all(IS_VISIBLE, match_value(keys.NUMBER, 1))
IS_QUARANTINED = match_all(IS_VISIBLE, match_below(keys.LEASE_EXPIRY, QUARANTINE_LEASE + 1))
