import pytest

from lexpand import InvalidArgumentError
from lexpand.model_info import DEFAULT_DENSE_MODEL, MULTILINGUAL_DENSE_MODEL
from tests.support.backends import ON_EVERY_BACKEND
from tests.support.corpus import NOTES
from tests.support.results import get_document_ids

PARAPHRASES = {
    "a doctor's checkup": "health/visit",
    "how do I make a loaf?": "kitchen/bread.md",
    "undo a software deployment": "ops/deploy.md",
    "recover lost SQL data": "ops/db/backup.md",
}


@ON_EVERY_BACKEND
def test_paraphrase_finds_note_with_same_score_on_every_backend(dense_notes, sqlite_dense_notes):
    for query, expected_id in PARAPHRASES.items():
        hits = dense_notes.search(query, mode="dense").hits
        assert hits[0].document == dense_notes.search(query).hits[0].document == expected_id
        assert hits == sqlite_dense_notes.search(query, mode="dense").hits


@ON_EVERY_BACKEND
def test_filters_and_phrases_apply_to_dense_hits(dense_notes):
    query = "heart patient database"
    assert get_document_ids(dense_notes.search(query, mode="dense", where={"year": 2030})) == ["health/visit"]
    assert get_document_ids(dense_notes.search(query, mode="dense", path="ops/")) == ["ops/db/backup.md"]
    assert get_document_ids(dense_notes.search('doctor "heart attack"', mode="dense")) == ["health/heart"]


def test_word_contributions_add_up_to_score(sqlite_dense_notes):
    query = "Doctor, what does a doctor do about cardiomyopathy?"
    for hit in sqlite_dense_notes.search(query, mode="dense").hits:
        dense = sqlite_dense_notes.explain(query, hit.id, mode="dense").dense
        assert [term.term for term in dense.terms] == ["doctor", "what", "does", "a", "do", "about", "cardiomyopathy"]
        assert sum(term.query_weight * term.doc_weight for term in dense.terms) == pytest.approx(hit.score, abs=1e-12)
        assert dense.score == pytest.approx(hit.score, abs=1e-12)
    hybrid = sqlite_dense_notes.explain(query, "health/visit")
    assert hybrid.score == pytest.approx(sum(retriever.vote for retriever in hybrid.retrievers.values()))
    assert hybrid.dense.vote > 0


@ON_EVERY_BACKEND
def test_explanation_gives_closest_words_as_similarity(dense_notes):
    explanation = dense_notes.explain("the doctor", "health/visit", mode="dense")
    stop_word, doctor = explanation.dense.terms
    assert (doctor.kind, doctor.source, doctor.closest_words[0].word) == ("similarity", None, "physician")
    assert stop_word.closest_words == []
    assert "not causes" in explanation.dense.note
    assert 'Similar in meaning: "doctor" to "physician"' in explanation.summary


@pytest.mark.parametrize("mode", ["hybrid", "dense"])
def test_nonsense_finds_nothing(sqlite_dense_notes, mode):
    for query in ("xqzjv", "flurble wibzorp", "the asdfgh", "?!", "kubernetes autoscaling", "quantum chromodynamics"):
        assert sqlite_dense_notes.search(query, mode=mode).hits == []
    assert "not similar enough" in sqlite_dense_notes.explain("parliament", "ops/deploy.md", mode="dense").summary


def test_hits_without_query_words_have_notice(sqlite_dense_notes):
    assert "may be unrelated" in sqlite_dense_notes.search("sourdough pastry", mode="dense").notice
    assert sqlite_dense_notes.search("dough", mode="dense").notice is None


@ON_EVERY_BACKEND
def test_pending_passage_is_not_outranked_by_dense_hits(dense_notes):
    dense_notes.add([{"id": "new", "text": "cardiac surgery"}])
    assert get_document_ids(dense_notes.search("cardiac surgery"))[0] == "new"
    assert "BM25 rank is used" in dense_notes.explain("cardiac surgery", "new").dense.note


@ON_EVERY_BACKEND
def test_none_turns_dense_retrieval_off(dense_notes):
    dense_notes.use_dense_model("none")
    status = dense_notes.status()
    assert (status.dense_model, status.pending_by_retriever, status.notice) == (None, {"splade": 0}, None)
    result = dense_notes.search("doctor", mode="dense")
    assert result.hits == []
    assert "has no dense model" in result.notice
    assert get_document_ids(dense_notes.search("cardiac"))[0] == "health/heart"
    with pytest.raises(InvalidArgumentError, match="only dense_model"):
        dense_notes.use_model("none")


@pytest.mark.dense
@ON_EVERY_BACKEND
def test_status_suggests_multilingual_model_for_other_script(collection):
    collection.add(NOTES[:2])
    assert collection.status().dense_model == DEFAULT_DENSE_MODEL
    assert MULTILINGUAL_DENSE_MODEL not in collection.status().notice
    collection.add([{"id": "ko", "text": "노트북을 잃어버리면 즉시 보안팀에 신고하고 비밀번호를 바꾸십시오."}])
    assert "Hangul script, which the default models cannot read" in collection.status().notice
    collection.use_dense_model(MULTILINGUAL_DENSE_MODEL)
    assert "cannot read" not in collection.status().notice
