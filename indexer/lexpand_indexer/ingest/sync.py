"""Incremental sync of a collection with the file system: scan, compare stat signatures, load and write."""

import os
from collections.abc import Callable, Container, Iterable, Mapping, Sequence, Set
from pathlib import Path
from typing import NamedTuple

from lexpand.collection import Collection
from lexpand.diagnostics.skipped_files import decode_omissions, encode_omissions
from lexpand.schema import IndexResult
from lexpand.storage.records import FileRecord
from lexpand.utils.stat_signature import is_outdated_signature
from lexpand.writer import IndexWriter
from lexpand_indexer.discovery.roots import Roots
from lexpand_indexer.discovery.scanner import ScanResult, scan_paths
from lexpand_indexer.ingest.load_requests import LoadRequestBuilder
from lexpand_indexer.ingest.loader import LOADER_VERSION, LoadRequest, LoadResult
from lexpand_indexer.ingest.parser_pool import LoadedBatch, ParserPool
from lexpand_indexer.ingest.root_tracking import (
    ROOT_UNAVAILABLE,
    list_unmounted_directories,
    record_mount_points,
    track_named_directory,
    track_roots,
)
from lexpand_indexer.utils.paths import escape_path, is_within, remove_nested_paths


class _Changes(NamedTuple):
    """The differences between a scan and the store. `removed_paths` were deleted, or are now skipped."""

    scan: ScanResult
    stored_signatures: Mapping[str, str]
    changed_files: list[str]
    skipped_paths: list[str]
    removed_paths: list[str]


class FileSync:
    """Syncs one collection with files under `roots`. The sync lock serializes syncs among all processes.

    Only paths that a user has named are synced, and with `include_roots`, the roots too. The attributes describe the
    current or last sync, and can be read from another thread.

    Attributes:
        loaded_count: How many of the `total_count` new or changed files have been loaded and written.
        watch_directories: The directories in which an event can change the result of the scan.
        unavailable_roots: The roots that are missing or unmounted. Their documents are kept.
    """

    def __init__(
        self, collection: Collection, roots: Roots, parser_pool: ParserPool, *, include_roots: bool = False
    ) -> None:
        self.loaded_count = 0
        self.total_count = 0
        self.watch_directories: set[str] = set()
        self.unavailable_roots: list[str] = []
        self._collection = collection
        self._store = collection.store
        self._writer = IndexWriter(collection.store)
        self._roots = roots
        self._parser_pool = parser_pool
        self._default_rules = dict.fromkeys(map(str, roots.directories), True) if include_roots else {}
        # Exists from the replacement of text that may contain credentials until the compaction that removes it.
        self._purge_marker = collection.index.directory / f"{collection.name}.purge"

    @property
    def result(self) -> IndexResult:
        """The running counts."""
        return self._writer.result

    def add_paths(self, paths: Sequence[Path], progress: Callable[[], None] = lambda: None) -> IndexResult:
        """Index paths that a user names, and include them in all later syncs.

        Args:
            paths: Canonical paths of files and directories under the roots.
            progress: Called after each batch but the last.

        Returns:
            The counts of documents, the skipped paths, and the length of the encoding queue.
        """
        named_paths = {escape_path(str(path)): path for path in paths}
        existing_paths = {escaped_path for escaped_path, path in named_paths.items() if os.path.lexists(path)}
        self._writer = IndexWriter(self._store)
        with self._collection.index.locks.get_sync_lock(self._collection.name):
            # Track moves first, because they also move path rules.
            self.unavailable_roots = track_roots(self._collection, self._roots.paths)
            former_paths = []
            for path in existing_paths - self._roots.paths:
                former_paths += track_named_directory(self._collection, path, self._roots.paths)
            self._include_paths(existing_paths)
            self._run_passes([*named_paths, *former_paths], progress)
        self._add_unchanged_and_skipped(named_paths.keys())
        return self._collection.queue.add_queue_status(self.result)

    def sync_paths(self, paths: Iterable[str], progress: Callable[[], None] = lambda: None) -> IndexResult:
        """Index what is new or changed at and under `paths`, and remove what was deleted or is now excluded."""
        self._writer = IndexWriter(self._store)
        with self._collection.index.locks.get_sync_lock(self._collection.name):
            self.unavailable_roots = track_roots(self._collection, self._roots.paths)
            self._run_passes(paths, progress)
        return self.result

    def get_sync_revision(self) -> int:
        """Return a number that changes when any process includes or excludes a path, or otherwise requires a sync."""
        with self._store.open_snapshot() as snapshot:
            return snapshot.get_sync_revision()

    def _include_paths(self, paths: Set[str]) -> None:
        # `set_path_rules` replaces the rules under each path, but a deleted file must stay excluded until it is named.
        with self._store.open_snapshot() as snapshot:
            old_rules = {path: rule for path, rule in snapshot.get_path_rules().items() if is_within(path, paths)}
        new_rules = old_rules | dict.fromkeys(paths, True)
        if new_rules != old_rules:
            self._store.set_path_rules(new_rules)

    def _add_unchanged_and_skipped(self, named_paths: Set[str]) -> None:
        """Complete `result` with the state of all files at and under `named_paths`, including unchanged ones."""
        scope = sorted(remove_nested_paths(named_paths))
        with self._store.open_snapshot() as snapshot:
            skips = snapshot.list_skips(scope)
            for path in named_paths:
                # Counting first avoids loading every signature of a large directory.
                if not snapshot.count_documents([path]) and not snapshot.get_stat_signatures([path]):
                    skips.append((self._roots.get_display_path(path), _describe_empty_path(path)))
            document_count = snapshot.count_documents(scope)
        result = self.result
        result.unchanged = document_count - result.added - result.updated
        result.skipped, result.skipped_by_reason = decode_omissions(skips).summarize_skips()

    def _run_passes(self, paths: Iterable[str], progress: Callable[[], None]) -> None:
        scope = remove_nested_paths(paths)
        while not self._run_pass(scope, progress):
            pass
        if self._purge_marker.exists():
            self._store.compact()
            self._purge_marker.unlink()

    def _run_pass(self, scope: Set[str], progress: Callable[[], None]) -> bool:
        """Scan, load and write once. Return False if the path rules changed meanwhile, so that the pass must repeat."""
        with self._store.open_snapshot() as snapshot:
            path_rules = snapshot.get_path_rules()
            revision = snapshot.get_sync_revision()
            stored_signatures = snapshot.get_stat_signatures(sorted(scope))
            recorded_paths = [path for path in scope if path in stored_signatures and path not in path_rules]
            indexed_files = snapshot.get_file_documents(recorded_paths)
        changes = self._find_changes(self._scan(scope, path_rules, indexed_files), stored_signatures)
        self.loaded_count, self.total_count = 0, len(changes.changed_files)
        record_mount_points(self._store, changes.changed_files, self._roots.paths)
        request_builder = LoadRequestBuilder(self._collection, self._roots, self.unavailable_roots)
        request_batches = request_builder.iter_batches(changes.changed_files, changes.scan.stat_signatures)
        last_batch: LoadedBatch = []
        for batch in self._parser_pool.load_batches(request_batches):
            if self.get_sync_revision() != revision:
                return False
            if self.loaded_count + len(batch) < self.total_count:
                self._write_batch(batch, changes, is_last=False)
                progress()
            else:
                last_batch = batch
        if last_batch or changes.removed_paths or changes.skipped_paths:
            self._write_batch(last_batch, changes, is_last=True)
        return self.get_sync_revision() == revision

    def _scan(self, scope: Set[str], path_rules: Mapping[str, bool], indexed_files: Container[str]) -> ScanResult:
        scan = scan_paths(
            scope,
            roots=self._roots.paths.difference(self.unavailable_roots),
            path_rules={**self._default_rules, **path_rules},
            index_directory=str(self._collection.index.directory),
            indexed_files=indexed_files,
            loader_version=LOADER_VERSION,
        )
        for root in self.unavailable_roots:
            scan.add_unreadable(root, ROOT_UNAVAILABLE)
        self.watch_directories = scan.watch_directories.union(filter(os.path.isdir, self.unavailable_roots))
        return scan

    def _find_changes(self, scan: ScanResult, stored_signatures: Mapping[str, str]) -> _Changes:
        """Compare `scan` with the store. A mount point that has lost its disk is added to `scan` as unreadable."""
        missing_paths = stored_signatures.keys() - scan.stat_signatures.keys()
        if missing_paths:
            for directory in list_unmounted_directories(self._store):
                if any(is_within(path, {directory}) for path in missing_paths):
                    scan.add_unreadable(directory, ROOT_UNAVAILABLE)
        changed_paths = sorted(
            path for path, signature in scan.stat_signatures.items() if stored_signatures.get(path) != signature
        )
        changed_files = [path for path in changed_paths if path not in scan.skip_reasons]
        skipped_paths = [path for path in changed_paths if path in scan.skip_reasons]
        removed_paths = [
            path for path in (*missing_paths, *skipped_paths) if not is_within(path, scan.unreadable_paths)
        ]
        return _Changes(scan, stored_signatures, changed_files, skipped_paths, removed_paths)

    def _write_batch(self, batch: LoadedBatch, changes: _Changes, *, is_last: bool) -> None:
        """Write `batch`. Removals go with the last, so a renamed file is never missing, and its vectors are reused."""
        scan = changes.scan
        records = {}
        removed_paths = []
        if is_last:
            removed_paths += changes.removed_paths
            for path in changes.skipped_paths:
                display_path = self._roots.get_display_path(path)
                records[path] = FileRecord(scan.stat_signatures[path], scan.skip_reasons[path], display_path)
        documents, existing_ids, redacted_files = [], [], []
        for request, result in batch:
            # After a transient error, the file keeps its document, and the empty signature makes the next sync retry.
            stat_signature = "" if result.is_transient else scan.stat_signatures[request.file]
            records[request.file] = build_file_record(request, result, stat_signature)
            if result.document:
                documents.append(result.document)
                if request.stored_digest:
                    existing_ids.append(request.document_id)
                if result.redaction_count:
                    redacted_files.append(request.file)
            elif result.skip_reason and not result.is_transient:
                removed_paths.append(request.file)
        self._schedule_purge([*redacted_files, *removed_paths], changes.stored_signatures)
        self._writer.write_files(documents, removed_paths, records, existing_ids)
        self.loaded_count += len(batch)
        if documents:
            self._collection.queue.ensure_worker()

    def _schedule_purge(self, files: Iterable[str], stored_signatures: Mapping[str, str]) -> None:
        """Request a compaction if an older loader, which may have missed credentials, indexed one of `files`."""
        signatures = (stored_signatures[file] for file in files if file in stored_signatures)
        if any(is_outdated_signature(signature, LOADER_VERSION) for signature in signatures):
            self._purge_marker.touch(mode=0o600)


def build_file_record(request: LoadRequest, result: LoadResult, stat_signature: str) -> FileRecord:
    skip = result.skip_reason or encode_omissions(result.redaction_count, result.warning)
    return FileRecord(stat_signature, skip, request.relative_path if skip else None)


def _describe_empty_path(path: str) -> str:
    if os.path.lexists(path):
        return "contains no files"
    return "does not exist; paths are files and directories, not globs" if "*" in path else "does not exist"
