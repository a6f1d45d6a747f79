"""A background thread that keeps a collection in sync with its roots while a server runs."""

import logging
import os
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Set
from pathlib import Path
from typing import NamedTuple

lazy from watchfiles import Change, watch

from lexpand.errors import LexpandError
from lexpand.project.records import find_project
from lexpand.utils.directory_identity import DirectoryIdentity
from lexpand_indexer.discovery.exclusions import ENVIRONMENT_MARKERS, IGNORE_FILES
from lexpand_indexer.discovery.git_repository import Repository, load_repository
from lexpand_indexer.discovery.roots import Roots
from lexpand_indexer.ingest.sync import FileSync
from lexpand_indexer.utils.paths import FileVersion, get_file_version, is_within, list_parent_directories

# Events are synced once there has been none for the first interval, and at the latest after the second.
_DEBOUNCE_MS = 200
_MAX_DEBOUNCE_MS = 600
# How often an idle watcher polls for changes that cause no event, such as a root that is mounted again.
_POLL_INTERVAL_MS = 700
# The kernel's event queue can overflow, and watchfiles does not report that. So this many events cause a full sync.
_BURST_EVENT_COUNT = 1000
# If watching fails, full syncs repeat. The delay between them is this multiple of their duration, or the minimum.
_RETRY_DELAY_FACTOR = 20
_MIN_RETRY_DELAY_SECONDS = 1.0
# The thread may be blocked on another process's sync lock. It can then be abandoned, since no write is in progress.
_JOIN_TIMEOUT_SECONDS = 2
# inotify needs one watch per directory and has a limited number, so excluded directories get none. Other systems
# watch a whole tree at once.
_WATCHES_PER_DIRECTORY = sys.platform == "linux"

_logger = logging.getLogger(__name__)


class _PolledState(NamedTuple):
    """The inputs of a scan that can change without an event in a watched directory.

    Repositories compare by content, so a git index that `git status` has only refreshed does not cause a sync.
    """

    root_identities: list[DirectoryIdentity | None]
    repositories: list[Repository]
    ignore_file_versions: list[FileVersion]
    sync_revision: int


class Watcher:
    """Starts a thread that runs a full sync of the roots, and then syncs the paths of file system events.

    `on_files_loaded` is called after each full sync that has loaded files.

    Attributes:
        initial_sync_done: Set when the first full sync has finished or failed.
        last_error: A notice for users while syncing or watching fails.
    """

    def __init__(self, file_sync: FileSync, roots: Roots, on_files_loaded: Callable[[], None] = lambda: None) -> None:
        self.file_sync = file_sync
        self.initial_sync_done = threading.Event()
        self.last_error: str | None = None
        self._roots = [str(root) for root in roots.directories]
        self._on_files_loaded = on_files_loaded
        self._outer_ignore_files: list[str] = []
        self._working_trees: list[str] = []
        self._polled_state: _PolledState | None = None
        self._idle_sync_seconds = 0.0
        self._stop_event = threading.Event()
        self._thread = threading.Thread(target=self._run, name="lexpand-watcher", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._stop_event.set()

    def join(self) -> None:
        self._thread.join(_JOIN_TIMEOUT_SECONDS)

    def _run(self) -> None:
        while not self._stop_event.is_set():
            try:
                self._watch_directories(self._run_full_sync())
            except FileNotFoundError:  # A directory was deleted before its watch was added.
                self._stop_event.wait(_DEBOUNCE_MS / 1000)
            except LexpandError as error:
                self._back_off(f"Syncing files failed, and will be tried again: {str(error).removesuffix('.')}.")
            except Exception as error:
                self._back_off(f"Cannot watch the files ({error}), so changes are indexed later than usual.")

    def _back_off(self, message: str) -> None:
        if message != self.last_error and not self._stop_event.is_set():
            _logger.warning(message)
        self.last_error = message
        self.initial_sync_done.set()
        self._stop_event.wait(max(_MIN_RETRY_DELAY_SECONDS, _RETRY_DELAY_FACTOR * self._idle_sync_seconds))

    def _run_full_sync(self) -> set[str]:
        """Sync the roots, and return the directories to watch."""
        self._polled_state = self._poll_state()
        start_time = time.monotonic()
        self.file_sync.sync_paths(self._roots)
        self.initial_sync_done.set()
        if self.file_sync.total_count:
            self._on_files_loaded()
        else:
            self._idle_sync_seconds = time.monotonic() - start_time
        self._update_rule_sources(self.file_sync.watch_directories)
        return self.file_sync.watch_directories

    def _update_rule_sources(self, directories: set[str]) -> None:
        """Record the ignore files above the roots, and the working trees above them and among `directories`."""
        parents = {*list_parent_directories(root, str(find_project(Path(root)))) for root in self._roots}
        self._outer_ignore_files = sorted(os.path.join(parent, name) for parent in parents for name in IGNORE_FILES)
        self._working_trees = sorted(
            directory for directory in parents | directories if os.path.lexists(os.path.join(directory, ".git"))
        )

    def _poll_state(self) -> _PolledState:
        repositories = list(map(load_repository, self._working_trees))
        exclude_files = [*repository.exclude_files for repository in repositories]
        return _PolledState(
            root_identities=list(map(DirectoryIdentity.read, self._roots)),
            repositories=repositories,
            ignore_file_versions=list(map(get_file_version, self._outer_ignore_files + exclude_files)),
            sync_revision=self.file_sync.get_sync_revision(),
        )

    def _watch_directories(self, directories: set[str]) -> None:
        """Sync the events in `directories`. Return when a full sync is needed, or other directories must be watched."""
        unavailable_roots = self.file_sync.unavailable_roots
        event_batches = watch(
            *(directories if _WATCHES_PER_DIRECTORY else filter(os.path.isdir, self._roots)),
            watch_filter=None,  # A filter would also suppress the timeouts, and so the polls, while it drops events.
            debounce=_MAX_DEBOUNCE_MS,
            step=_DEBOUNCE_MS,
            rust_timeout=_POLL_INTERVAL_MS,
            yield_on_timeout=True,
            stop_event=self._stop_event,
            recursive=not _WATCHES_PER_DIRECTORY,
            ignore_permission_denied=False,  # True would also hide that inotify has run out of watches.
        )
        for batch_index, events in enumerate(event_batches):
            self.last_error = None
            is_first_batch = batch_index == 0
            if len(events) >= _BURST_EVENT_COUNT:
                return
            # The first batch ends with a full sync, which polls the rule sources that the previous one found.
            if not is_first_batch and self._polled_state != self._poll_state():
                return
            relevant_events = [(change, path) for change, path in events if _is_relevant(change, path, directories)]
            if any(_is_repository_event(change, path) for change, path in relevant_events):
                return
            changed_paths = {path for _, path in relevant_events}
            if changed_paths:
                self.file_sync.sync_paths(self._iter_affected_paths(changed_paths))
                has_new_directories = not self.file_sync.watch_directories <= directories
                has_changed_directories = not directories.isdisjoint(changed_paths)
                has_changed_roots = self.file_sync.unavailable_roots != unavailable_roots
                if has_new_directories or has_changed_directories or has_changed_roots:
                    return
            # The first batch shows that the watches are active. Changes before that caused no event.
            if is_first_batch and self._run_full_sync() != directories:
                return

    def _iter_affected_paths(self, changed_paths: Iterable[str]) -> Iterator[str]:
        """Yield the paths to sync. An ignore file or an environment marker affects its whole directory."""
        for path in changed_paths:
            directory, name = os.path.split(path)
            affected_path = directory if name in IGNORE_FILES or name in ENVIRONMENT_MARKERS else path
            if is_within(affected_path, self._roots):
                yield affected_path


def _is_relevant(change: Change, path: str, watched_directories: Set[str]) -> bool:
    if path not in watched_directories:
        return os.path.dirname(path) in watched_directories
    # Some systems report a directory as modified whenever a file in it is.
    return _WATCHES_PER_DIRECTORY or change != Change.modified


def _is_repository_event(change: Change, path: str) -> bool:
    """Return whether a repository was created or deleted."""
    return os.path.basename(path) == ".git" and change != Change.modified
