from hypothesis import example, given
from hypothesis import strategies as st
from tokenizers import Tokenizer

from lexpand_indexer.encoder.tokenization import tokenize_texts

CHARACTERS = st.sampled_from(" \n\0\u0301\u200baİΣß心🙂[SEP].") | st.characters(codec="utf-8")


@given(st.lists(st.text(CHARACTERS), max_size=5))
@example([" ".join(f"w{number}é" for number in range(700)), "", " w1é  w2é "])
def test_tokenize_texts_matches_encode_batch(encoder, texts):
    tokenizer = encoder.query_encoder.tokenizer
    expected = tokenizer.encode_batch(texts, add_special_tokens=False)
    actual = tokenize_texts(tokenizer, texts)
    assert actual.token_counts.tolist() == list(map(len, expected))
    assert actual.token_ids.tolist() == [token_id for encoding in expected for token_id in encoding.ids]
    assert actual.offsets.tolist() == [start for encoding in expected for start, _ in encoding.offsets]


def test_tokenize_texts_keeps_added_token_with_space_intact(encoder):
    tokenizer = Tokenizer.from_str(encoder.query_encoder.tokenizer_json)
    tokenizer.add_tokens(["heart attack"])
    assert tokenize_texts(tokenizer, ["heart", "attack", "heart attack"]).token_counts.tolist() == [1, 1, 1]
