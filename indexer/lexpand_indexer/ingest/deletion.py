"""Deletion of documents by id and by path."""

import os
from collections.abc import Sequence
from pathlib import Path

from lexpand import limits
from lexpand.collection import Collection
from lexpand.ids import validate_deletable_ids
from lexpand.schema import DeleteResult
from lexpand.writer import IndexWriter
from lexpand_indexer.utils.paths import escape_path


def delete_documents(collection: Collection, ids: Sequence[str], paths: Sequence[Path]) -> DeleteResult:
    """Remove the documents with `ids`, and those of the files at or under `paths`.

    No file is modified. A deleted file or directory is excluded from syncs until it is indexed by its own path.

    Raises:
        InvalidArgumentError: One of `ids` is a passage id. Nothing is removed.
    """
    validate_deletable_ids(ids)
    ids_by_path = {}
    with collection.store.open_snapshot() as snapshot:
        for path in map(escape_path, map(str, paths)):
            ids_by_path[path] = [document.id for document in snapshot.get_file_documents([path]).values()]
    # A path that neither exists nor has documents is probably mistyped, so it gets no exclusion rule.
    excluded_paths = {path: path_ids for path, path_ids in ids_by_path.items() if path_ids or os.path.lexists(path)}
    removed_ids = IndexWriter(collection.store).remove_and_exclude(ids, excluded_paths)
    not_found = [document_id for document_id in ids if document_id not in removed_ids]
    not_found += [path for path, path_ids in ids_by_path.items() if not path_ids]
    listed = [name[-limits.MAX_ID_CHARS :] for name in not_found[: limits.MAX_LISTED_MISSING_IDS]]
    return DeleteResult(removed=len(removed_ids), not_found=listed, more_not_found=len(not_found) - len(listed))
