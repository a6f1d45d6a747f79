"""Bulk reads that work on any backend."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from lexpand import limits
from lexpand.analysis.analyzer import AnalyzedDocument, AnalyzedPassage
from lexpand.errors import StaleReadError
from lexpand.storage.protocols import Snapshot
from lexpand.storage.records import StoredPassage
from lexpand.utils.batching import batch_by_size


class StoredDocument(NamedTuple):
    """A stored document in the form that stores write, and its passages with their vectors."""

    document: AnalyzedDocument
    passages: list[StoredPassage]


def batch_document_ids(document_ids: Iterable[str], passage_counts: Mapping[str, int]) -> Iterator[list[str]]:
    """Group ids so that `read_documents` loads a bounded amount of text per batch."""
    return batch_by_size(document_ids, lambda document_id: passage_counts[document_id] * limits.MAX_PASSAGE_CHARS)


def read_documents(snapshot: Snapshot, document_ids: Sequence[str]) -> list[StoredDocument]:
    """Read the documents that exist, sorted by id. Callers need `retry_on_stale_read`."""
    row_ids = snapshot.get_row_ids(document_ids)
    digests, files = snapshot.get_digests(document_ids), snapshot.get_source_files(document_ids)
    all_passages = snapshot.get_passages(row_ids)  # Read last, which detects a replacement after `get_row_ids`.
    documents = []
    for document_id, group in groupby(all_passages, attrgetter("document_id")):
        if document_id not in digests or document_id not in files:
            raise StaleReadError
        passages = list(group)
        document = AnalyzedDocument(
            id=document_id,
            title=passages[0].title,
            metadata=snapshot.get_metadata(document_id),
            file=files[document_id],
            digest=digests[document_id],
            passages=[
                AnalyzedPassage(stored_passage.passage, stored_passage.occurrences) for stored_passage in passages
            ],
        )
        documents.append(StoredDocument(document, passages))
    return documents
