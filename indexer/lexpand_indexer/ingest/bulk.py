"""One-off indexing of a record file or of paths, with progress."""

from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path

from lexpand import Collection, IndexResult
from lexpand_indexer.discovery.roots import Roots
from lexpand_indexer.ingest.parser_pool import ParserPool
from lexpand_indexer.ingest.records import RecordFile
from lexpand_indexer.ingest.sync import FileSync

# Takes the completed count and the total.
type CountCallback = Callable[[int, int], None]


def index_records(collection: Collection, records: RecordFile, progress: CountCallback) -> IndexResult:
    return collection.add(
        records, lambda result: progress(result.added + result.updated + result.unchanged, len(records))
    )


def index_paths(collection: Collection, roots: Roots, paths: Sequence[Path], progress: CountCallback) -> IndexResult:
    with closing(ParserPool()) as parser_pool:
        sync = FileSync(collection, roots, parser_pool)
        return sync.add_paths(paths, lambda: progress(sync.loaded_count, sync.total_count))
