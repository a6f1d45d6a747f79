from lexpand.analysis.stop_words import STOP_WORDS
from tests.support.backends import ON_EVERY_BACKEND
from tests.support.models import encode_pending

pytestmark = ON_EVERY_BACKEND


def test_document_id_selects_best_passage(collection):
    collection.add([{"id": "long", "text": "Plain filler words. " * 300 + "The zeppelin landed."}])
    assert collection.explain("zeppelin", "long").id == collection.search("zeppelin").hits[0].id == "long##4"


def test_unused_expansions_omit_query_terms_and_literal_tokens(notes):
    unused_expansions = notes.explain("cardiac attack zebra", "health/heart").unused_expansions
    terms = {expansion.term for expansion in unused_expansions}
    assert "heartbeat" in terms
    assert not terms & {"cardiac", "heart", "attack"}


def test_unused_expansions_omit_stop_word_sources_and_inflections(collection):
    collection.add([{"id": "a", "text": "Levels of the factors that were measured in adults, and of supplements."}])
    encode_pending(collection)
    unused_expansions = collection.explain("zebra", "a").unused_expansions
    assert len(unused_expansions) == 10
    assert not {expansion.source for expansion in unused_expansions} & STOP_WORDS
    assert not {expansion.term for expansion in unused_expansions} & {"level", "factor", "adult", "supplement"}


def test_explain_loads_no_passage_ranked_below_requested_one(collection, monkeypatch):
    collection.add({"id": f"a/{number}", "text": f"The heart, part {number}."} for number in range(30))
    encode_pending(collection)
    hits = collection.search("cardiac", 30).hits
    assert len(hits) == 30
    with collection.store.open_snapshot() as snapshot:
        snapshot_class = type(snapshot)
    get_passages, loaded_row_ids = snapshot_class.get_passages, set()

    def record_loads(self, row_ids):
        loaded_row_ids.update(row_ids)
        return get_passages(self, row_ids)

    monkeypatch.setattr(snapshot_class, "get_passages", record_loads)
    assert collection.explain("cardiac", hits[2].id).rank == 3
    assert len(loaded_row_ids) == 3
