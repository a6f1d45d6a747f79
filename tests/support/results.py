"""Extracting the values that tests compare."""

import os


def get_document_ids(search_result):
    return [hit.document for hit in search_result.hits]


def get_skip_reasons(result):
    return {skip.path: skip.reason for skip in result.skipped}


def list_indexed_files(collection):
    """Return the ids of the documents that were read from files."""
    with collection.store.open_snapshot() as snapshot:
        return {document.id for document in snapshot.get_file_documents([os.sep]).values()}
