"""After every step of a random write sequence, rankings equal those of a fresh index and of the reference formulas."""

import math
import tempfile
from collections import Counter
from functools import cache
from pathlib import Path

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from lexpand import Collection
from lexpand.analysis.tokenizer import tokenize
from lexpand.chunking import DocumentStructure, Section, split_passages
from lexpand.ids import format_passage_id, parse_id
from lexpand.sparse.query_encoder import QueryEncoder
from lexpand.storage.records import EncodingStage
from tests.support.corpus import WORDS

QUERIES = ["heart", "cardiac river stone", "music garden oven"]
DOCUMENT_IDS = st.integers(0, 29).map(str)
SHORT_TEXTS = st.lists(st.sampled_from(WORDS), min_size=1, max_size=6).map(" ".join)
TWO_PASSAGE_TEXTS = SHORT_TEXTS.map(lambda text: f"{text} " * (2200 // (len(text) + 1)))


def compute_reference_bm25_scores(texts_by_id, query):
    term_counts = {
        passage_id: Counter(term for term, _, _ in tokenize(text)) for passage_id, text in texts_by_id.items()
    }
    mean_length = sum(counts.total() for counts in term_counts.values()) / max(len(term_counts), 1)
    scores = Counter()
    for term, _, _ in tokenize(query):
        frequencies = {passage_id: counts[term] for passage_id, counts in term_counts.items() if term in counts}
        idf = math.log((len(term_counts) + 1) / (len(frequencies) + 0.5))
        repeat_frequency = sum(frequency > 1 for frequency in frequencies.values())
        burstiness = 0.5 + 1.5 * (repeat_frequency + 1) / (len(frequencies) + 3)
        for passage_id, frequency in frequencies.items():
            length_norm = 1.2 * (0.25 + 0.75 * term_counts[passage_id].total() / mean_length)
            scores[passage_id] += idf * burstiness * frequency * 2.2 / (frequency + length_norm)
    return dict(scores)


def compute_reference_splade_scores(vectors_by_id, token_ids):
    scores = Counter()
    for token_id in token_ids:
        elements = {
            passage_id: element
            for passage_id, vector in vectors_by_id.items()
            for element in vector[vector["token"] == token_id]
        }
        document_frequency = sum(element["literal"] for element in elements.values())
        idf = math.log((len(vectors_by_id) + 1) / (document_frequency + 0.5))
        scores.update({passage_id: idf * float(element["weight"]) for passage_id, element in elements.items()})
    return {passage_id: score for passage_id, score in scores.items() if score > 0}


def get_pending_row_ids(collection):
    """Return the row id of each passage in the encoding queue, by passage id."""
    row_ids = list(collection.store.claim_passages(EncodingStage.SPLADE, 1000))
    with collection.store.open_snapshot() as snapshot:
        return {stored.id: row_id for row_id, stored in zip(row_ids, snapshot.get_passages(row_ids), strict=True)}


class CollectionStateMachine(RuleBasedStateMachine):
    """Applies each step to a collection, and to the expected state in `texts_by_document` and `encoded_ids`."""

    def __init__(self, parent_directory, query_encoder, encode_text):
        super().__init__()
        self.parent_directory, self.query_encoder, self.encode_text = parent_directory, query_encoder, encode_text
        self.directory = Path(tempfile.mkdtemp(dir=parent_directory))
        self.collection = self.open_collection(self.directory)
        self.other_reader = self.open_collection(self.directory)
        self.texts_by_document, self.encoded_ids = {}, set()

    def open_collection(self, directory):
        collection = Collection.open(directory, model=self.query_encoder.model.name, start_worker=False)
        collection.store.activate_model(self.query_encoder)
        return collection

    def get_passage_texts(self):
        return {
            format_passage_id(document_id, passage.number): passage.text
            for document_id, text in self.texts_by_document.items()
            for passage in split_passages(text, DocumentStructure([Section(0, "")]))
        }

    @rule(texts=st.dictionaries(DOCUMENT_IDS, SHORT_TEXTS | TWO_PASSAGE_TEXTS, min_size=1, max_size=12))
    def add_or_replace_documents(self, texts):
        self.collection.add({"id": document_id, "text": text} for document_id, text in texts.items())
        old_passage_texts = self.get_passage_texts()
        encoded_texts = {old_passage_texts[passage_id] for passage_id in self.encoded_ids}
        changed_document_ids = {document_id for document_id, _ in texts.items() - self.texts_by_document.items()}
        self.texts_by_document |= texts

        def is_encoded(passage_id, text):
            if parse_id(passage_id).document_id in changed_document_ids:
                return text in encoded_texts
            return passage_id in self.encoded_ids

        self.encoded_ids = {
            passage_id for passage_id, text in self.get_passage_texts().items() if is_encoded(passage_id, text)
        }

    @rule(document_ids=st.sets(DOCUMENT_IDS, min_size=1, max_size=8))
    def delete_documents(self, document_ids):
        assert self.collection.delete(document_ids).removed == len(document_ids & self.texts_by_document.keys())
        for document_id in document_ids:
            self.texts_by_document.pop(document_id, None)
        self.encoded_ids &= self.get_passage_texts().keys()

    @rule(count=st.integers(1, 20))
    def encode_passages(self, count):
        batch, texts = dict(list(get_pending_row_ids(self.collection).items())[:count]), self.get_passage_texts()
        vectors = {row_id: self.encode_text(texts[passage_id]) for passage_id, row_id in batch.items()}
        self.collection.store.write_vectors(self.query_encoder.model, vectors)
        self.encoded_ids |= batch.keys()

    @rule()
    def compact_collection(self):
        self.collection.compact()

    @rule()
    def reopen_collection(self):
        self.collection.close()
        self.collection = self.open_collection(self.directory)

    @invariant()
    def check_queue_and_rankings(self):
        texts = self.get_passage_texts()
        vectors = {passage_id: self.encode_text(texts[passage_id]) for passage_id in self.encoded_ids}
        assert get_pending_row_ids(self.collection).keys() == texts.keys() - self.encoded_ids
        with (
            tempfile.TemporaryDirectory(dir=self.parent_directory) as directory,
            self.open_collection(directory) as fresh,
        ):
            fresh.add({"id": document_id, "text": text} for document_id, text in sorted(self.texts_by_document.items()))
            row_ids = get_pending_row_ids(fresh)
            fresh.store.write_vectors(
                self.query_encoder.model, {row_ids[passage_id]: vector for passage_id, vector in vectors.items()}
            )
            for query in QUERIES:
                token_ids = self.query_encoder.tokenizer.encode(query, add_special_tokens=False).ids
                reference_scores = {
                    "bm25": compute_reference_bm25_scores(texts, query),
                    "splade": compute_reference_splade_scores(vectors, token_ids),
                }
                for mode in ("bm25", "splade", "hybrid"):
                    hits = fresh.search(query, 100, mode=mode).hits
                    for collection in (self.collection, self.other_reader):
                        assert collection.search(query, 100, mode=mode).hits == hits
                    if mode in reference_scores:
                        assert {hit.id: hit.score for hit in hits} == pytest.approx(reference_scores[mode], rel=1e-9)

    def teardown(self):
        self.collection.close()
        self.other_reader.close()


def test_rankings_match_fresh_index_and_formulas_after_every_write(encoder, tmp_path, monkeypatch, request):
    monkeypatch.setattr("lexpand.storage.sqlite.merge_policy._SMALL_SEGMENT_SIZE", 2)
    monkeypatch.setattr("lexpand.storage.sqlite.merge_policy.MAX_SEGMENT_SIZE", 12)
    monkeypatch.setattr("lexpand.storage.sqlite.scorer._MAX_BLOCK_SIZE", 16)
    encode_text = cache(lambda text: encoder.encode_passages([text])[0])
    # Without the model's query weights, SPLADE uses IDF, so its scores also test the statistics after deletions.
    idf_query_encoder = QueryEncoder(encoder.query_encoder.model, encoder.query_encoder.tokenizer_json, None)
    example_count = 100 if request.config.getoption("--stress") else 3
    run_state_machine_as_test(
        lambda: CollectionStateMachine(tmp_path, idf_query_encoder, encode_text),
        settings=settings(max_examples=example_count, stateful_step_count=25, phases=[Phase.generate]),
    )
