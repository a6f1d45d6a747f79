"""The in-memory state that all snapshots of one generation share."""

import sqlite3
from pathlib import Path
from typing import Any, NamedTuple, Self

from lexpand.dense.token_table import TokenTable
from lexpand.model_info import DenseModelInfo
from lexpand.sparse.query_encoder import QueryEncoder
from lexpand.storage.records import CollectionState, IndexField, ModelState
from lexpand.storage.sqlite import meta_table, queue
from lexpand.storage.sqlite.blocks import SegmentReader
from lexpand.storage.sqlite.dense_scorer import DenseIndexReader, DenseSegmentReader
from lexpand.storage.sqlite.dense_segment import DenseSegment
from lexpand.storage.sqlite.filter_cache import FilterCache
from lexpand.storage.sqlite.merge_policy import SegmentInfo
from lexpand.storage.sqlite.postings import Postings
from lexpand.storage.sqlite.scorer import InvertedIndexReader
from lexpand.storage.sqlite.segment_file import SegmentFile
from lexpand.storage.sqlite.segments import list_segments
from lexpand.subwords import SubwordTokenizer
from lexpand.utils.cache import BoundedCache


class _MappedSegment(NamedTuple):
    """`content` is a `Postings` with a `SegmentReader`, or a `DenseSegment` with a `DenseSegmentReader`."""

    file: SegmentFile
    content: Any
    reader: Any


class GenerationView:
    """The mapped segments, the state and the caches of a collection. Whatever is unchanged comes from `previous`.

    The constructor raises `CorruptSegmentError` if a segment file is missing or corrupt.

    Attributes:
        query_encoder: None until a snapshot has loaded it. So is `dense_tokenizer`.
        text_samples: The last result of `sample_texts`, by its limit.
    """

    def __init__(self, connection: sqlite3.Connection, directory: Path, previous: Self | None) -> None:
        self.generation: int = meta_table.read_value(connection, meta_table.GENERATION)
        self._segments_by_file_name: dict[str, _MappedSegment] = {}
        segment_readers: dict[IndexField, list[Any]] = {field: [] for field in IndexField}
        for field, readers in segment_readers.items():
            for segment in list_segments(connection, field):
                cached_segment = previous._segments_by_file_name.get(segment.file_name) if previous else None
                mapped_segment = _map_segment(directory, field, segment, cached_segment)
                self._segments_by_file_name[segment.file_name] = mapped_segment
                readers.append(mapped_segment.reader)
        self.dense_reader = DenseIndexReader(segment_readers.pop(IndexField.DENSE_VECTORS))
        self.index_readers: dict[IndexField, InvertedIndexReader] = {
            field: InvertedIndexReader(field, readers, previous.index_readers[field] if previous else None)
            for field, readers in segment_readers.items()
        }
        self.state: CollectionState = self._read_state(connection)

        self.query_encoder: QueryEncoder | None = None
        if previous and previous.state.splade.active_model == self.state.splade.active_model:
            self.query_encoder = previous.query_encoder
        self.dense_tokenizer: SubwordTokenizer[DenseModelInfo] | None = None
        if previous and previous.state.dense.active_model == self.state.dense.active_model:
            self.dense_tokenizer = previous.dense_tokenizer
        self.token_table: TokenTable | None = None
        if previous and previous.state.token_table == self.state.token_table:
            self.token_table = previous.token_table
        elif self.state.token_table and self.state.dense.active_model:
            self.token_table = TokenTable(self.state.token_table, self.state.dense.active_model.dimension)
        self.text_samples = BoundedCache[int, tuple[str, ...]](1)

        # Moving a directory changes the matches of filters on absolute paths. It also changes this revision.
        self._sync_revision: int | None = meta_table.read_value(connection, meta_table.SYNC_REVISION)
        self.filter_cache: FilterCache
        if previous and previous._sync_revision == self._sync_revision:
            self.filter_cache = previous.filter_cache
        else:
            self.filter_cache = FilterCache()

    def are_files_unmodified(self) -> bool:
        return all(segment.file.is_unmodified() for segment in self._segments_by_file_name.values())

    def _read_state(self, connection: sqlite3.Connection) -> CollectionState:
        def read_model_state(field: IndexField, encoded_count: int, provisional_count: int = 0) -> ModelState[Any]:
            return ModelState(
                field=field,
                active_model=meta_table.read_active_model(connection, field),
                requested_model=meta_table.read_requested_model(connection, field),
                worker=meta_table.read_worker_status(connection, field),
                encoded_count=encoded_count,
                provisional_count=provisional_count,
            )

        expanded_count = self.index_readers[IndexField.SPARSE_VECTORS].passage_count
        dense = read_model_state(IndexField.DENSE_VECTORS, self.dense_reader.passage_count)
        return CollectionState(
            passage_count=self.index_readers[IndexField.TERMS].passage_count,
            splade=read_model_state(IndexField.SPARSE_VECTORS, expanded_count, queue.count_provisional(connection)),
            dense=dense,
            dense_only_pending_count=queue.count_dense_only_pending(connection) if dense.active_model else 0,
            token_table=meta_table.read_token_table(connection),
            encoded_since_fit=meta_table.read_value(connection, meta_table.ENCODED_SINCE_FIT) or 0,
            configured_language=meta_table.read_value(connection, meta_table.LANGUAGE),
            deletion_revision=meta_table.read_value(connection, meta_table.DELETION_REVISION) or 0,
        )


def _map_segment(
    directory: Path, field: IndexField, segment: SegmentInfo, cached: _MappedSegment | None
) -> _MappedSegment:
    is_dense = field is IndexField.DENSE_VECTORS
    content: Any
    if cached is None or not cached.file.is_unmodified():
        file = SegmentFile(directory / segment.file_name)
        content = DenseSegment.deserialize(file.content) if is_dense else Postings.deserialize(field, file.content)
    elif cached.reader.live_count != segment.live_count:
        file, content, _ = cached
    else:
        return cached
    reader_type = DenseSegmentReader if is_dense else SegmentReader
    return _MappedSegment(file, content, reader_type(content, segment.tombstones))
