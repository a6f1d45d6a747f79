"""Waiting for the worker, with a progress bar."""

from lexpand import Collection
from lexpand_server.render.progress_bars import open_queue_bar


def wait_for_worker(collection: Collection) -> bool:
    """Block until every passage is encoded. Return False if the worker failed."""
    with open_queue_bar() as bar:

        def show_progress(_: int) -> None:
            state = collection.store.get_state()
            bar.show_pending(state.missing_vector_count)
            if megabytes := state.worker.downloaded_megabytes:
                bar.show_download(megabytes)

        return collection.wait(progress=show_progress)
