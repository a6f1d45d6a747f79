from lexpand.subwords import SubwordTokenizer
from tests.support.models import encode_pending
from tests.support.results import get_document_ids

KOREAN_NOTE = {"id": "ko", "text": "심장마비가 오면 구급차를 부르십시오."}


def test_passage_that_splade_cannot_read_gets_its_dense_rank(dense_notes, dense_encoder):
    """The English model stands in for a multilingual one, whose table takes minutes: it encodes a translation."""
    store = dense_notes.store
    dense_notes.add([KOREAN_NOTE])
    with store.open_snapshot() as snapshot:
        (row_id,) = snapshot.get_row_ids(["ko"])
    store.write_vectors(dense_encoder.model, {row_id: dense_encoder.encode_passages(["call an ambulance"])[0]})
    encode_pending(dense_notes)
    assert dense_notes.explain("ambulance", "ko").splade.rank is None

    multilingual_model = dense_encoder.model.model_copy(update={"scripts": frozenset(["LATIN", "HANGUL"])})
    store.activate_model(SubwordTokenizer(multilingual_model, dense_encoder.query_encoder.tokenizer_json))
    explanation = dense_notes.explain("ambulance", "ko")
    assert (explanation.splade.rank, explanation.splade.score) == (1, 0)
    assert "cannot read this passage's script" in explanation.splade.note
    assert explanation.score == explanation.splade.vote + explanation.dense.vote
    assert get_document_ids(dense_notes.search("ambulance"))[0] == "ko"
