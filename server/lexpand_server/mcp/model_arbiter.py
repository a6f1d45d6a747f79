"""Arbitration between servers that share an index and are configured with different models."""

from contextlib import ExitStack

from lexpand import Collection
from lexpand.model_info import normalize_model_name
from lexpand.storage.records import MODEL_OPTIONS, IndexField


class ModelArbiter:
    """Lets the server that started first keep its model. Otherwise each restart would encode all passages again."""

    def __init__(self) -> None:
        self._model_locks = ExitStack()
        self._rejected_models: dict[tuple[Collection, IndexField], str] = {}

    def request_model(self, collection: Collection, field: IndexField, model: str) -> None:
        """Switch a field of `collection` to `model`, unless a running server holds the lock for its current model."""
        requested_model, current_model = normalize_model_name(model), _get_target_model(collection, field)
        locks = collection.index.locks
        if requested_model != current_model and locks.is_model_locked(collection.name, current_model):
            self._rejected_models[collection, field] = requested_model
        else:
            self._model_locks.enter_context(locks.acquire_model_lock(collection.name, requested_model))
            collection.select_model(field, requested_model)

    def describe_conflict(self, collection: Collection) -> str | None:
        """Return a notice if a model of this server was rejected, and `collection` still has another."""
        for field, option in MODEL_OPTIONS.items():
            rejected_model = self._rejected_models.get((collection, field))
            if rejected_model and rejected_model != (current_model := _get_target_model(collection, field)):
                return (
                    f"This server is configured with {rejected_model}, but another server was running with "
                    f"{current_model}. To switch, run `lexpand worker {option} {rejected_model}`."
                )
        return None

    def close(self) -> None:
        self._model_locks.close()


def _get_target_model(collection: Collection, field: IndexField) -> str:
    return collection.store.get_state().get_model_state(field).target_model
