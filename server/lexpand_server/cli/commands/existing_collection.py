"""The base class of commands on an existing collection. It is not in base.py, as importing `Collection` is slow."""

from lexpand import Collection
from lexpand.model_info import normalize_model_name
from lexpand.schema import DEFAULT_FUSION, FusionMethod
from lexpand.storage.records import MODEL_OPTIONS
from lexpand_server.cli.commands.base import Command
from lexpand_server.render.terminal import print_error


class ExistingCollectionCommand(Command):
    """A command that is too short to run a worker, and so never switches the model."""

    def open_collection(self, fusion: FusionMethod = DEFAULT_FUSION) -> Collection:
        """Open the collection, and warn if an option names another model than the collection's."""
        collection = Collection.open(self.index, self.collection, fusion=fusion, create=False, start_worker=False)
        state = collection.store.get_state()
        for model_state, model in ((state.splade, self.model), (state.dense, self.dense_model)):
            if model and normalize_model_name(model) != model_state.target_model:
                command = f"lexpand worker {MODEL_OPTIONS[model_state.field]} {model}"
                print_error(f"this collection uses {model_state.target_model}; to switch, run `{command}`")
        return collection
