"""Lookup of a document or a passage by id, and reading a range of its passages."""

from typing import NamedTuple

from lexpand.chunking import format_location
from lexpand.diagnostics.suggestions import describe_invalid_start, describe_unknown_document
from lexpand.errors import InvalidArgumentError, NotFoundError
from lexpand.ids import parse_id
from lexpand.index import Index
from lexpand.schema import Excerpt
from lexpand.storage.protocols import Snapshot


class ResolvedId(NamedTuple):
    """An existing document, the passage number if the id has one, and the row ids of all the document's passages."""

    document_id: str
    passage_number: int | None
    row_ids: list[int]


def resolve_id(snapshot: Snapshot, id_text: str, index: Index, collection_name: str) -> ResolvedId:
    """Look up a document id or a passage id. Raise `NotFoundError`, with suggestions, if it does not exist."""
    document_id, passage_number = parse_id(id_text)
    row_ids = snapshot.get_row_ids([document_id])
    if not row_ids:
        raise NotFoundError(describe_unknown_document(snapshot, document_id, collection_name, index.list_collections()))
    if passage_number is not None and not 1 <= passage_number <= len(row_ids):
        raise NotFoundError(
            f"there is no passage {id_text!r}: the document has {len(row_ids)} passages now. "
            "Search again for a current id."
        )
    return ResolvedId(document_id, passage_number, row_ids)


def read_excerpt(snapshot: Snapshot, resolved_id: ResolvedId, start: int | None, count: int) -> Excerpt:
    """Implement `Collection.get`."""
    document_id, passage_number, row_ids = resolved_id
    if count < 1:
        raise InvalidArgumentError(f"count is {count}; it must be at least 1.")
    if start is None:
        start = max((passage_number or 1) - (count - 1) // 2, 1)
    if not 1 <= start <= len(row_ids):
        raise InvalidArgumentError(describe_invalid_start(snapshot, document_id, row_ids, start))
    stored_passages = snapshot.get_passages(row_ids[start - 1 : start - 1 + count])
    first, last = stored_passages[0].passage, stored_passages[-1].passage
    return Excerpt(
        document=document_id,
        title=stored_passages[0].title,
        metadata=snapshot.get_metadata(document_id),
        location=format_location(first, last),
        text="".join(stored_passage.passage.text for stored_passage in stored_passages),
        first=start,
        last=last.number,
        passages=len(row_ids),
        next=last.number + 1 if last.number < len(row_ids) else None,
    )
