"""Writes to a collection in Qdrant."""

import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import batched
from typing import Any, override

from qdrant_client import models

from lexpand.analysis.analyzer import AnalyzedDocument
from lexpand.dense.token_table import TokenTableInfo
from lexpand.errors import DiskFullError
from lexpand.model_info import NO_MODEL, DenseModelInfo, ModelInfo, resolve_target_model
from lexpand.schema import WorkerStatus
from lexpand.storage.protocols import Store
from lexpand.storage.qdrant import codec, keys, token_table
from lexpand.storage.qdrant.conditions import IS_HEAD, IS_VISIBLE, match_all, match_values
from lexpand.storage.qdrant.leases import lease_passages
from lexpand.storage.qdrant.migrations import add_dense_tags
from lexpand.storage.qdrant.operations import (
    build_meta_update,
    build_payload_update,
    build_record_deletions,
    generate_token,
)
from lexpand.storage.qdrant.points import PointsClient
from lexpand.storage.qdrant.schema import NO_LEASE, Payload, PointKind, format_dense_vector_name, format_model_tag
from lexpand.storage.qdrant.snapshot import QdrantSnapshot, SnapshotCache
from lexpand.storage.qdrant.versioning import delete_versions, recover_interrupted_writes, replace_documents
from lexpand.storage.reading import read_documents
from lexpand.storage.records import (
    FALLBACK_MODELS,
    INVALID_DIGEST,
    CollectionState,
    EncodingStage,
    FileRecord,
    IndexField,
    Vector,
    get_model_field,
)
from lexpand.storage.retry import retry_on_stale_read
from lexpand.subwords import SubwordTokenizer
from lexpand.utils.batching import batch_by_size
from lexpand.utils.hashing import hash_text

_RECOVERY_INTERVAL_SECONDS = 60
_MOVE_BATCH_SIZE = 100


class QdrantStore(Store):
    """One collection, which any number of threads, processes and machines can use concurrently."""

    def __init__(self, points: PointsClient) -> None:
        self._points = points
        self._cache = SnapshotCache()
        self._next_recovery_time = 0.0

    @override
    @contextmanager
    def open_snapshot(self) -> Iterator[QdrantSnapshot]:
        yield self._create_snapshot()

    @override
    def get_state(self) -> CollectionState:
        return self._create_snapshot().state

    @override
    def write_documents(self, documents: Sequence[AnalyzedDocument], removed_ids: Sequence[str]) -> set[str]:
        written_ids = [document.id for document in documents]
        with self._begin_write() as snapshot:
            versions = snapshot.get_versions([*written_ids, *removed_ids])
            replace_documents(self._points, snapshot, documents, versions)
            self._delete_versions(versions[document_id] for document_id in versions.keys() & removed_ids)
            has_displaced_file = any(versions[document_id].file for document_id in versions.keys() & written_ids)
            if has_displaced_file:
                self._points.apply_operations(_build_revision_update())
        return set(versions)

    @override
    def set_language(self, language: str) -> None:
        self._update_meta({keys.LANGUAGE: language})

    @override
    def invalidate_damaged_documents(self) -> dict[str, str | None]:
        payload_keys = [keys.DOCUMENT_ID, keys.FILE, *codec.INDEXED_TEXT_KEYS, keys.TEXT_HASH]
        files_by_damaged_id = {
            payload[keys.DOCUMENT_ID]: payload.get(keys.FILE)
            for payload in self._points.scroll_payloads(match_all(IS_VISIBLE), payload_keys)
            if hash_text(codec.decode_indexed_text(payload)) != payload[keys.TEXT_HASH]
        }
        for batch in batch_by_size(files_by_damaged_id, len):
            head_filter = match_all(IS_HEAD, match_values(keys.DOCUMENT_ID, batch))
            self._points.apply_operations(build_payload_update(head_filter, {keys.DIGEST: INVALID_DIGEST.hex()}))
        return files_by_damaged_id

    @override
    def compact(self) -> None:
        """Complete interrupted writes, and delete the token table. Qdrant's optimizer removes deleted points later."""
        recover_interrupted_writes(self._points, self._create_snapshot())
        token_table.delete_table(self._points)  # In any case, because a deletion at Qdrant's quota leaves no record.

    @override
    def write_files(
        self, documents: Sequence[AnalyzedDocument], removed_paths: Sequence[str], records: Mapping[str, FileRecord]
    ) -> int:
        with self._begin_write() as snapshot:
            versions = snapshot.get_versions([document.id for document in documents])
            written_ids = replace_documents(self._points, snapshot, documents, versions)
            removed_versions = list(self._iter_file_versions(removed_paths))
            self._delete_versions(removed_versions)
            for batch in batch_by_size(removed_paths, len):
                self._points.apply_operations(*build_record_deletions(PointKind.FILE, batch))
            dropped_files = {document.file for document in documents if document.id not in written_ids}
            self._points.upsert_points(
                [codec.build_file_point(path, record) for path, record in records.items() if path not in dropped_files]
            )
        return len({removed.document_id for removed in removed_versions})

    @override
    def set_path_rules(self, rules: Mapping[str, bool]) -> None:
        # The new rules are written first, so that an interruption cannot leave an excluded path without a rule.
        self._points.upsert_points([codec.build_path_rule_point(path, rule) for path, rule in rules.items()])
        obsolete_paths = self._create_snapshot().get_path_rules(list(rules)).keys() - rules.keys()
        deletions = build_record_deletions(PointKind.PATH_RULE, obsolete_paths)
        self._points.apply_operations(*deletions, _build_revision_update())

    @override
    def set_directory_identity(self, path: str, identity: str) -> None:
        self._points.upsert_points([codec.build_root_point(path, identity)])

    @override
    def move_directory(self, source: str, target: str) -> None:
        """Write the documents as new versions, because a worker's upsert could revert an update of their payloads.

        Every step is idempotent. The root's record is deleted last, so the next sync resumes an interrupted move.
        """

        def rebase_path(path: str) -> str:
            return target + path.removeprefix(source)

        snapshot = self._create_snapshot()
        source_rules = snapshot.get_path_rules([source])
        moved_rules = {rebase_path(path): is_included for path, is_included in source_rules.items()}
        self.set_path_rules(moved_rules | snapshot.get_path_rules([target]))

        target_files, source_files = snapshot.get_file_documents([target]), snapshot.get_file_documents([source])
        moved_ids = [document.id for file, document in source_files.items() if rebase_path(file) not in target_files]
        for batch in batched(moved_ids, _MOVE_BATCH_SIZE):
            moved_documents = {
                rebase_path(document.file): document._replace(file=rebase_path(document.file))
                for document, _ in retry_on_stale_read(read_documents)(snapshot, batch)
                if document.file
            }
            # With an empty signature, the next sync reads the file and finds that its document is unchanged.
            records = dict.fromkeys(moved_documents, FileRecord(stat_signature=""))
            self.write_files(list(moved_documents.values()), [], records)

        self.write_files([], list(source_files.keys() | snapshot.get_stat_signatures([source]).keys()), {})
        self._points.apply_operations(
            *build_record_deletions(PointKind.PATH_RULE, source_rules),
            *build_record_deletions(PointKind.ROOT, [source]),
        )

    @override
    def claim_passages(self, stage: EncodingStage, limit: int, urgent_row_ids: Sequence[int] = ()) -> dict[int, str]:
        return lease_passages(self._points, self._create_recovered_snapshot(), stage, limit, urgent_row_ids)

    @override
    def write_vectors(self, model: ModelInfo, vectors: Mapping[int, Vector], *, is_provisional: bool = False) -> None:
        snapshot, field = self._create_snapshot(), get_model_field(model)
        model_meta = snapshot.meta.get_model_meta(field)
        if model.tag != model_meta.tag:
            return
        mean_length, tag_key = snapshot.get_approximate_statistics().mean_length, model_meta.keys.model_tag
        tag = format_model_tag(model, is_provisional=is_provisional)
        encoded_state = {tag_key: tag, keys.LEASE_EXPIRY: NO_LEASE, keys.LEASE_OWNER: ""}
        encoded_points = []
        for row_id, payload in self._points.get_payloads(list(vectors)).items():
            encoded_payload = payload | encoded_state | {model_meta.keys.vector: codec.encode_array(vectors[row_id])}
            encoded_points.append(codec.build_passage_point(row_id, encoded_payload, mean_length))
        meta_changes = {}
        if field is IndexField.DENSE_VECTORS:
            meta_changes[keys.DENSE_WRITE_COUNT] = snapshot.meta.dense_write_count + len(vectors)
        # Whole points are written, so that their vectors and their model tag change atomically.
        self._points.upsert_points(
            encoded_points,
            update_mode=models.UpdateMode.UPDATE_ONLY,  # A passage that was deleted meanwhile is not created again.
            update_filter=snapshot.meta.pending_filters[EncodingStage.PROVISIONAL]
            if is_provisional
            else match_all(IS_VISIBLE),
            build_final_operation=lambda: build_meta_update({**meta_changes, keys.GENERATION: generate_token()}),
        )

    @override
    def write_token_table(self, model: DenseModelInfo, info: TokenTableInfo, pages: Iterable[bytes]) -> None:
        if model.tag == self._create_snapshot().meta.dense.tag:
            token_table.write_table(self._points, model.tag, info, pages)

    @override
    def request_model(self, field: IndexField, name: str | None) -> None:
        field_keys = keys.FIELD_KEYS[field]
        deactivation = {field_keys.active_model: ""} if name == NO_MODEL else {}
        self._update_meta({field_keys.requested_model: name or "", field_keys.worker_status: "", **deactivation})
        if deactivation:
            token_table.delete_table(self._points)

    @override
    def activate_model(self, tokenizer: SubwordTokenizer[Any]) -> None:
        """Rewrite no passage. Those with the tag of another model are pending from now on."""
        model, field = tokenizer.model, get_model_field(tokenizer.model)
        meta = self._create_snapshot().meta.get_model_meta(field)
        if model.name != resolve_target_model(meta.active_model, meta.requested_model, FALLBACK_MODELS[field]):
            return
        if isinstance(model, DenseModelInfo):
            add_dense_tags(self._points)  # An older release can have written passages during the migration.
            self._points.create_dense_vector(format_dense_vector_name(model.dimension), model.dimension)
        activation = {
            meta.keys.active_model: model.model_dump_json(),
            meta.keys.known_tags: sorted({model.tag, *meta.known_tags}),
            keys.GENERATION: generate_token(),
        }
        self._points.upsert_points(
            [codec.build_tokenizer_point(tokenizer)], build_final_operation=lambda: build_meta_update(activation)
        )

    @override
    def set_worker_status(self, field: IndexField, status: WorkerStatus) -> None:
        self._update_meta({keys.FIELD_KEYS[field].worker_status: status.model_dump_json()})

    @override
    def record_heartbeat(self, is_alive: bool) -> None:
        self._update_meta({keys.HEARTBEAT_TIME: time.time() if is_alive else 0.0})

    @override
    def close(self) -> None:
        """Do nothing, because the catalog owns the connection."""

    def _create_snapshot(self) -> QdrantSnapshot:
        return QdrantSnapshot(self._points, self._cache)

    def _create_recovered_snapshot(self) -> QdrantSnapshot:
        """Create a snapshot, and recover interrupted writes if that is due."""
        snapshot = self._create_snapshot()
        if time.monotonic() >= self._next_recovery_time:
            with suppress(DiskFullError):  # Recovery updates payloads, and must not block a deletion at the quota.
                recover_interrupted_writes(self._points, snapshot)
                self._next_recovery_time = time.monotonic() + _RECOVERY_INTERVAL_SECONDS
        return snapshot

    @contextmanager
    def _begin_write(self) -> Iterator[QdrantSnapshot]:
        """Yield the snapshot for a write of documents. If the write fails, the next one starts with a recovery."""
        try:
            yield self._create_recovered_snapshot()
        except BaseException:
            self._next_recovery_time = 0.0
            raise
        finally:
            self._cache.has_written = True

    def _iter_file_versions(self, paths: Sequence[str]) -> Iterator[codec.DocumentVersion]:
        for batch in batch_by_size(paths, len):
            head_filter = match_all(IS_HEAD, match_values(keys.FILE, batch))
            for head in self._points.scroll_payloads(head_filter, codec.DOCUMENT_VERSION_KEYS):
                yield codec.decode_document_version(head)

    def _delete_versions(self, versions: Iterable[codec.DocumentVersion]) -> None:
        is_generation_updated = delete_versions(self._points, versions)
        if not is_generation_updated:
            self._cache.statistics = None

    def _update_meta(self, payload: Payload) -> None:
        self._points.apply_operations(build_meta_update(payload))


def _build_revision_update() -> models.SetPayloadOperation:
    """Set the revision of the path rules to the current time in microseconds."""
    return build_meta_update({keys.SYNC_REVISION: time.time_ns() // 1000})
