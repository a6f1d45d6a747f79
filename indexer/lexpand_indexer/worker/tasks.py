"""Running the worker's tasks, with one SPLADE model and one dense model in memory at a time."""

__lazy_modules__ = [
    "lexpand_indexer.encoder.provisional_encoder",
    "lexpand_indexer.encoder.table_fitting",
    "lexpand_indexer.encoder.window_encoder",
]

import math
import time
from collections import defaultdict
from itertools import islice
from typing import Any

from lexpand.dense.token_table import TokenTableInfo, create_table_version, pack_pages
from lexpand.encoding.urgent_passages import read_urgent_row_ids
from lexpand.errors import ModelError
from lexpand.index import Index
from lexpand.schema import WorkerStatus
from lexpand.storage.protocols import Store
from lexpand.storage.records import EncodingStage, IndexField, ModelState
from lexpand_indexer.encoder.download import ProgressCallback
from lexpand_indexer.encoder.provisional_encoder import ProvisionalEncoder
from lexpand_indexer.encoder.table_fitting import fit_token_table, measure_similarity_range
from lexpand_indexer.encoder.window_encoder import WindowEncoder
from lexpand_indexer.worker.failure_log import FailureLog
from lexpand_indexer.worker.pipeline import encode_batch
from lexpand_indexer.worker.scheduling import Task
from lexpand_indexer.worker.settings import WorkerSettings
from lexpand_indexer.worker.throughput import ThroughputMeter
from lexpand_indexer.worker.vector_reuse import find_reusable_vectors

# The wait when other workers, possibly dead ones, hold the leases of all pending passages.
_LEASE_POLL_SECONDS = 0.5
# The token table's spans and IDF come from this many passages.
_TABLE_SAMPLE_SIZE = 5000
# Each change of the worker status is a write, so a smaller relative change of the speed is not recorded.
_SPEED_TOLERANCE = 0.1


class TaskRunner:
    """Loads models and runs tasks on the collections of `index`. `on_download` receives the megabytes so far."""

    def __init__(self, index: Index, settings: WorkerSettings, on_download: ProgressCallback) -> None:
        self._index = index
        self._settings = settings
        self._on_download = on_download
        self._encoders: dict[IndexField, Any] = {}
        self._provisional_encoder: ProvisionalEncoder | None = None
        self._meters: dict[tuple[str, EncodingStage], ThroughputMeter] = defaultdict(ThroughputMeter)

    @property
    def is_on_cpu(self) -> bool:
        """Whether the models run on a CPU. It is assumed until one is loaded."""
        return all(encoder.device.type == "cpu" for encoder in self._encoders.values())

    def has_loaded(self, model_state: ModelState[Any]) -> bool:
        """Return whether the loaded model is the one that a collection's field needs."""
        encoder = self._encoders.get(model_state.field)
        if encoder is None or encoder.model.name != model_state.target_model:
            return False
        active_model = None if model_state.requested_model else model_state.active_model
        return active_model is None or active_model.produces_same_vectors(encoder.model)

    def must_unload_for(self, model_state: ModelState[Any]) -> bool:
        return model_state.field in self._encoders and not self.has_loaded(model_state)

    def run_task(self, collection_name: str, task: Task, model_state: ModelState[Any]) -> None:
        """Load and activate the task's model if necessary, and run the task."""
        store, field = self._index.open_store(collection_name), model_state.field
        if not self.has_loaded(model_state):
            self._load_encoder(store, model_state)
        if self._index.capabilities.is_multi_host and not self.has_loaded(model_state):
            # Two machines with different files would each requeue the passages that the other has encoded.
            raise ModelError(
                f"this machine's copy of model {model_state.target_model} differs from the collection's. Copy it again."
            )
        encoder = self._encoders[field]
        if model_state.requested_model or model_state.active_model != encoder.model:
            store.activate_model(encoder.query_encoder)
        if task.is_table_fit:
            self._report_status(store, field)
            self._fit_table(store)
            self._report_status(store, field)
        elif task.stage is not EncodingStage.PROVISIONAL:
            self._encode_next_batch(collection_name, task.stage, encoder)
        elif self.is_on_cpu:
            self._provisional_encoder = self._provisional_encoder or ProvisionalEncoder(encoder)
            self._encode_next_batch(collection_name, task.stage, self._provisional_encoder)

    def _load_encoder(self, store: Store, model_state: ModelState[Any]) -> None:
        field = model_state.field
        self._encoders.pop(field, None)  # Frees the previous model before the next is loaded.
        if field is IndexField.SPARSE_VECTORS:
            self._provisional_encoder = None
        for key in [key for key in self._meters if key[1].field is field]:
            del self._meters[key]

        def report_download(megabytes: int) -> None:
            store.set_worker_status(field, WorkerStatus(state="loading", downloaded_megabytes=megabytes))
            self._on_download(megabytes)

        store.set_worker_status(field, WorkerStatus(state="loading"))
        is_dense = field is IndexField.DENSE_VECTORS
        load_encoder = self._settings.load_dense_encoder if is_dense else self._settings.load_encoder
        self._encoders[field] = load_encoder(model_state.target_model, model_state.target_revision, report_download)

    def _encode_next_batch(self, collection_name: str, stage: EncodingStage, encoder: WindowEncoder[Any]) -> None:
        store, meter = self._index.open_store(collection_name), self._meters[collection_name, stage]
        start_time = time.monotonic()
        claimed = store.claim_passages(stage, meter.claim_size, read_urgent_row_ids(self._index, collection_name))
        if not claimed and store.get_state().count_pending(stage.field):
            time.sleep(_LEASE_POLL_SECONDS)
            return
        self._report_status(store, stage.field)
        if copied_vectors := find_reusable_vectors(
            self._index.directory / collection_name, encoder.model, claimed, self._encoders[stage.field].failed_vector
        ):
            store.write_vectors(encoder.model, copied_vectors)
        remaining = ((row_id, text) for row_id, text in claimed.items() if row_id not in copied_vectors)
        batch = dict(islice(remaining, meter.batch_size))
        log_key = encoder.model.revision + (stage.name if encoder.is_provisional else "")
        with FailureLog.open(self._index.directory, log_key) as failure_log:
            encode_batch(store, encoder, batch, failure_log)
            if not store.get_state().pending_count:
                failure_log.clear()
        meter.record_batch(len(batch), len(copied_vectors), time.monotonic() - start_time)
        self._report_status(store, stage.field, None if encoder.is_provisional else meter.passages_per_second)

    def _fit_table(self, store: Store) -> None:
        encoder = self._encoders[IndexField.DENSE_VECTORS]
        version = create_table_version()  # Before the text is read, so that a compaction from now on excludes it.
        with store.open_snapshot() as snapshot:
            state, texts = snapshot.state, snapshot.sample_texts(_TABLE_SAMPLE_SIZE)
        rows = fit_token_table(encoder, texts)
        info = TokenTableInfo(
            version=version,
            deletion_revision=state.deletion_revision,
            passage_count=state.passage_count,
            pending_count=state.dense.count_pending(state.passage_count),
            similarity_range=measure_similarity_range(encoder, rows),
        )
        store.write_token_table(encoder.model, info, pack_pages(rows))

    def _report_status(self, store: Store, field: IndexField, passages_per_second: float | None = None) -> None:
        """Record whether the field has work left and, if given, its speed. An unchanged status is not written."""
        state = store.get_state()
        stored_status = state.get_model_state(field).worker
        speed = stored_status.passages_per_second
        if passages_per_second and not math.isclose(passages_per_second, speed or 0, rel_tol=_SPEED_TOLERANCE):
            speed = float(f"{passages_per_second:.3g}")
        status = WorkerStatus(
            state="expanding" if state.has_field_work(field) else "idle",
            device=str(self._encoders[field].device),
            passages_per_second=speed,
        )
        if status != stored_status:
            store.set_worker_status(field, status)
