import pytest
from tokenizers import Tokenizer
from tokenizers.models import WordLevel
from tokenizers.pre_tokenizers import ByteLevel, Metaspace

from lexpand.model_info import SparseModelInfo
from lexpand.sparse.query_encoder import QueryEncoder

MODEL = SparseModelInfo(name="a/model", revision="1", activation="relu", special_tokens=set(), scripts={"LATIN"})


@pytest.mark.parametrize(
    ("pre_tokenizer", "space_marker"), [(ByteLevel(add_prefix_space=False), "Ġ"), (Metaspace(), "▁")]
)
def test_encode_query_tokenizes_first_word_with_leading_space(pre_tokenizer, space_marker):
    tokenizer = Tokenizer(WordLevel({"car": 0, f"{space_marker}car": 1, f"{space_marker}park": 2}, unk_token="car"))
    tokenizer.pre_tokenizer = pre_tokenizer
    terms = QueryEncoder(MODEL, tokenizer.to_str(), None).encode_query("car park").terms
    assert terms == [(1, "car", 0, 3), (2, "park", 4, 8)]
