"""Reloading files before a compaction, outside of a sync."""

from collections.abc import Mapping
from itertools import batched
from pathlib import Path

from lexpand.collection import Collection
from lexpand.storage.protocols import Store
from lexpand.utils.stat_signature import is_outdated_signature
from lexpand.writer import IndexWriter
from lexpand_indexer.discovery.credential_files import get_credential_exclusion_reason
from lexpand_indexer.ingest.loader import LOADER_VERSION, LoadRequest
from lexpand_indexer.ingest.parser_pool import LoadedBatch, ParserPool
from lexpand_indexer.ingest.sync import build_file_record
from lexpand_indexer.redaction.redactor import find_credentials

_BATCH_SIZE = 50


def reload_files(collection: Collection, parser_pool: ParserPool, damaged_files: Mapping[str, str]) -> list[str]:
    """Index `damaged_files`, which maps document ids to files, and each file from an older `LOADER_VERSION`.

    If a file cannot be read, its document is kept unless it is damaged or contains a credential.

    Returns:
        The ids of the documents that are no longer in the collection.
    """
    removed_ids = []
    with collection.index.locks.get_sync_lock(collection.name):
        requests = _build_requests(collection.store, damaged_files)
        for batch in parser_pool.load_batches(batched(requests, _BATCH_SIZE, strict=False)):
            removed_ids += _write_batch(collection.store, batch)
    return removed_ids


def _build_requests(store: Store, damaged_files: Mapping[str, str]) -> list[LoadRequest]:
    with store.open_snapshot() as snapshot:
        language = snapshot.state.language
        signatures = snapshot.get_stat_signatures()
        outdated_files = [path for path in signatures if is_outdated_signature(signatures[path], LOADER_VERSION)]
        outdated_documents = snapshot.get_file_documents(outdated_files)
    # The roots are unknown here, so the document id serves as the relative path.
    requests = [
        LoadRequest(file, document_id, document_id, None, language) for document_id, file in damaged_files.items()
    ]
    for file, document in outdated_documents.items():
        requests.append(LoadRequest(file, document.id, document.id, document.digest, language))
    return requests


def _write_batch(store: Store, batch: LoadedBatch) -> list[str]:
    """Write `batch`, and return the ids of the documents that it removes."""
    documents, removed_requests, records = [], [], {}
    for request, result in batch:
        if result.is_transient and request.stored_digest and not _has_stored_credentials(store, request):
            continue
        # With an empty stat signature, the next sync loads the file, and finds its document unchanged.
        records[request.file] = build_file_record(request, result, "")
        if result.document:
            documents.append(result.document)
        elif result.skip_reason:
            removed_requests.append(request)
    existing_ids = [request.document_id for request, _ in batch if request.stored_digest]
    IndexWriter(store).write_files(documents, [request.file for request in removed_requests], records, existing_ids)
    return [request.document_id for request in removed_requests]


def _has_stored_credentials(store: Store, request: LoadRequest) -> bool:
    with store.open_snapshot() as snapshot:
        passages = snapshot.get_passages(snapshot.get_row_ids([request.document_id]))
    text = "".join(stored.passage.text for stored in passages)
    is_credential_file = get_credential_exclusion_reason(Path(request.file), request.relative_path) is not None
    return is_credential_file or bool(find_credentials(text, request.relative_path))
