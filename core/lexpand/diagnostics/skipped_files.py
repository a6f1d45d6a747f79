"""Summaries of what the index omits: skipped files, and the omitted parts of indexed files."""

import json
from collections import Counter
from collections.abc import Callable, Iterable
from itertools import groupby, islice
from operator import attrgetter
from typing import Any, NamedTuple

from lexpand import limits
from lexpand.schema import Skip
from lexpand.storage.protocols import SyncStateReader

_MAX_EXAMPLES_PER_REASON = 5
_MAX_SKIPS_IN_NOTICE = 3


class SkippedPath(NamedTuple):
    """A `Skip` without pydantic's validation, which is slow for the thousands that a project can have."""

    path: str
    reason: str


class Omissions(NamedTuple):
    """All skips, and the number of redactions in each file that has any."""

    skips: list[SkippedPath]
    redaction_counts: dict[str, int]

    def summarize_skips(self) -> tuple[list[Skip], dict[str, int] | None]:
        """Return the skips to list, and the count of each reason if there are over `limits.MAX_LISTED_SKIPS`."""
        if len(self.skips) <= limits.MAX_LISTED_SKIPS:
            return [Skip(path=path, reason=reason) for path, reason in sorted(self.skips)], None
        groups = groupby(self.sort_by_rarity(lambda skip: (skip.reason, len(skip.path))), attrgetter("reason"))
        examples = (
            Skip(path=path, reason=reason)
            for _, group in groups
            for path, reason in islice(group, _MAX_EXAMPLES_PER_REASON)
        )
        reason_counts = dict(self._count_reasons().most_common(limits.MAX_LISTED_SKIPS))
        return list(islice(examples, limits.MAX_LISTED_SKIPS)), reason_counts

    def sort_by_rarity(self, get_secondary_key: Callable[[SkippedPath], Any]) -> list[SkippedPath]:
        """Return the skips with the rarest reasons first, because a user is least likely to expect those."""
        reason_counts = self._count_reasons()
        return sorted(self.skips, key=lambda skip: (reason_counts[skip.reason], get_secondary_key(skip)))

    def _count_reasons(self) -> Counter[str]:
        return Counter(skip.reason for skip in self.skips)


def encode_omissions(redaction_count: int, warning: str | None) -> str | None:
    """Return the `FileRecord.skip` of an indexed file: a JSON object, or None if nothing was omitted."""
    return json.dumps({"redactions": redaction_count, "warning": warning}) if redaction_count or warning else None


def decode_omissions(records: Iterable[tuple[str, str]]) -> Omissions:
    """Decode the result of `list_skips`. A warning about a part of a file counts as a skip."""
    omissions = Omissions([], {})
    for path, skip in records:
        fields: dict[str, Any] = json.loads(skip) if skip.startswith("{") else {"warning": skip}
        if fields["warning"]:
            omissions.skips.append(SkippedPath(path, fields["warning"]))
        if fields.get("redactions"):
            omissions.redaction_counts[path] = fields["redactions"]
    return omissions


def describe_skips(reader: SyncStateReader) -> str | None:
    """Return the notice that tells a search without hits which paths were not searched."""
    skips = decode_omissions(reader.list_skips()).sort_by_rarity(attrgetter("path"))
    if not skips:
        return None
    sentences = [f"{path} {reason}." for path, reason in skips[:_MAX_SKIPS_IN_NOTICE]]
    if remaining_count := len(skips) - len(sentences):
        sentences.append(f"{remaining_count:,} more paths were skipped; see the status.")
    return f"Not searched: {' '.join(sentences)}"
