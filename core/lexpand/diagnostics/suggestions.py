"""Messages that suggest a correction for an unknown id, an invalid `start`, or a filter without matches."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from itertools import islice

from lexpand.ids import format_passage_id
from lexpand.query.filters import DocumentFilter
from lexpand.query.path_patterns import has_wildcards
from lexpand.storage.protocols import DocumentReader, SearchReader, Snapshot
from lexpand.storage.records import StoredPassage

# The suffixes of editors, grep and code hosts: a.py:30, a.py:30-40, a.py#L30. Also a passage id with only one #.
_LOCATION_SUFFIX = re.compile(r"(?:(?::|#L)(?P<line>[0-9]{1,9})(?:[-:]L?[0-9]+)?|#(?P<passage>[0-9]{1,9}))\Z")
# A mistyped id must not cost a full scan of a large collection.
_MAX_SCANNED_IDS = 10_000
_MAX_SUGGESTED_IDS = 3


def describe_unknown_document(
    snapshot: Snapshot, document_id: str, collection_name: str, collection_names: Sequence[str]
) -> str:
    problem = f"there is no document {document_id[:200]!r} in collection {collection_name!r}."
    if document_id.strip("/") and (similar_ids := _find_similar_ids(snapshot, document_id)):
        return f"{problem} Did you mean {' or '.join(map(repr, similar_ids))}?"
    if other_names := ", ".join(name for name in collection_names if name != collection_name):
        return f"{problem} Use an id from a search, or name its collection: {other_names}."
    return f"{problem} Use an id from a search."


def describe_invalid_start(reader: SearchReader, document_id: str, row_ids: Sequence[int], start: int) -> str:
    """Suggest the right passage number, since a `start` past the end is usually a line or a page number."""
    problem = f"start is {start}; it counts passages, and must be from 1 to {len(row_ids)} for {document_id!r}."
    if start > 0 and (stored_passage := _find_passage_at_unit(reader, row_ids, start)):
        return f"{problem} For {stored_passage.passage.unit} {start}, pass start={stored_passage.passage.number}."
    return problem


def describe_unmatched_filter(reader: DocumentReader, document_filter: DocumentFilter) -> str:
    """Name the unknown keys of `where`, or suggest a glob for a `path` that is not at the start of any id."""
    pattern, conditions = document_filter.path, document_filter.conditions
    if unknown_keys := [key for key, _ in conditions if reader.has_metadata_key(key) is False]:
        return f"No document has the metadata key {' or '.join(repr(key[:80]) for key in unknown_keys)}; check where."
    argument_names = " and ".join(name for name, value in (("path", pattern), ("where", conditions)) if value)
    notice = f"Nothing that passes the filter matches; try without {argument_names}."
    if pattern is None or pattern.is_absolute or has_wildcards(pattern.text):
        return notice
    name = pattern.text.rstrip("/")
    is_file_name = "." in pattern.text.rpartition("/")[2]
    glob = f"**/{name}" if is_file_name else f"**/{name}/**"
    return f'{notice} A path is the start of an id; for any depth, pass "{glob}".'


def _find_similar_ids(snapshot: Snapshot, unknown_id: str) -> list[str]:
    """Return the ids that differ from `unknown_id` only by enclosing directories or by a location suffix."""
    location = _LOCATION_SUFFIX.search(unknown_id)
    path = unknown_id[: location.start()] if location else unknown_id
    delimited_path = f"/{path}/".replace("\\", "/").replace("//", "/")
    candidates = [
        document_id
        for document_id, _ in islice(snapshot.iter_passage_counts(), _MAX_SCANNED_IDS)
        if delimited_path in f"/{document_id}/" or delimited_path.endswith(f"/{document_id}/")
    ]
    candidates.sort(key=lambda document_id: abs(len(f"/{document_id}/") - len(delimited_path)))
    return [
        _resolve_location(snapshot, document_id, location) if location else document_id
        for document_id in candidates[:_MAX_SUGGESTED_IDS]
    ]


def _resolve_location(snapshot: Snapshot, document_id: str, location: re.Match[str]) -> str:
    """Return the id of the passage at `location`, or `document_id` if there is none."""
    row_ids = snapshot.get_row_ids([document_id])
    if location["passage"]:
        passage_number = int(location["passage"])
        return format_passage_id(document_id, passage_number) if 1 <= passage_number <= len(row_ids) else document_id
    stored_passage = _find_passage_at_unit(snapshot, row_ids, int(location["line"]))
    return stored_passage.id if stored_passage else document_id


def _find_passage_at_unit(reader: SearchReader, row_ids: Sequence[int], unit_number: int) -> StoredPassage | None:
    """Return the document's first passage that ends at or after a line, page, slide or cell number."""
    index = bisect_left(row_ids, unit_number, key=lambda row_id: reader.get_passages([row_id])[0].passage.last_unit)
    return reader.get_passages([row_ids[index]])[0] if index < len(row_ids) else None
