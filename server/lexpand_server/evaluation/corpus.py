"""Opening and indexing a dataset's corpus."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from lexpand import Collection, InvalidArgumentError
from lexpand.analysis.analyzer import compute_digest
from lexpand_indexer.discovery.roots import Roots
from lexpand_indexer.ingest.bulk import CountCallback, index_paths, index_records
from lexpand_indexer.ingest.records import RecordFile, open_records
from lexpand_server.evaluation.dataset import JudgedQuery
from lexpand_server.evaluation.metrics import get_relevant_ids

# A file of records, or a directory whose files have their relative paths as ids.
type Corpus = RecordFile | Path


def open_corpus(dataset_directory: Path) -> AbstractContextManager[Corpus]:
    """Open `corpus.jsonl`, or if that does not exist, the directory `corpus`."""
    record_file, corpus_directory = dataset_directory / "corpus.jsonl", dataset_directory / "corpus"
    if corpus_directory.is_dir() and not record_file.exists():
        return nullcontext(corpus_directory.resolve())
    return open_records(record_file)


def add_corpus(
    collection: Collection,
    corpus: Corpus,
    progress: CountCallback = lambda completed_count, total_count: None,
) -> None:
    if isinstance(corpus, Path):
        index_paths(collection, Roots([corpus]), [corpus], progress)
    else:
        index_records(collection, corpus, progress)


def reject_unrelated_documents(collection: Collection, corpus: Corpus) -> None:
    """Raise unless every document of `collection` is from `corpus`, which must not join or replace a user's own."""
    with collection.store.open_snapshot() as snapshot:
        if isinstance(corpus, Path):
            stored_corpus_count = snapshot.count_documents([str(corpus)])
        else:
            digests = {document.id: compute_digest(document) for document in corpus}
            stored_corpus_count = len(snapshot.get_digests(list(digests)).items() & digests.items())
        if stored_corpus_count < snapshot.count_documents():
            raise InvalidArgumentError(
                f"collection {collection.name!r} has documents that are not in the corpus. Use a new collection."
            )


def describe_missing_documents(collection: Collection, queries: Sequence[JudgedQuery]) -> str | None:
    """Return a notice if a document that is relevant to one of `queries` is not in `collection`."""
    relevant_ids = {*get_relevant_ids(query.qrels) for query in queries}
    with collection.store.open_snapshot() as snapshot:
        missing_ids = relevant_ids - snapshot.get_digests(list(relevant_ids)).keys()
    if not missing_ids:
        return None
    return (
        f"{len(missing_ids):,} of {len(relevant_ids):,} relevant documents are not in the corpus, "
        f"such as {min(missing_ids)!r}."
    )
