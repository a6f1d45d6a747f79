import pytest

from lexpand_indexer.encoder.windows import iter_windows, select_batch

CLS_ID, SEP_ID = 101, 102


@pytest.fixture
def tokenizer(encoder):
    return encoder.query_encoder.tokenizer


@pytest.fixture
def sorted_windows(tokenizer):
    return list(iter_windows(tokenizer, ["cat " * word_count for word_count in (98, 95, 90, 50)], 512))


@pytest.mark.parametrize("word_count", [0, 1, 62, 63, 64, 200, 777])
def test_iter_windows_covers_every_token(tokenizer, word_count):
    windows = list(iter_windows(tokenizer, ["cat " * word_count], 64))
    offsets = {offset for window in windows for offset in window.offsets[1:-1].tolist()}
    assert offsets == set(range(0, 4 * word_count, 4))
    for window in windows:
        assert len(window.token_ids) <= 64
        assert (window.token_ids[0], window.token_ids[-1]) == (CLS_ID, SEP_ID)


def test_select_batch_omits_much_shorter_window(sorted_windows):
    assert [len(window.token_ids) for window in select_batch(sorted_windows, 10_000)] == [100, 97, 92]


def test_select_batch_respects_max_tokens(sorted_windows):
    assert len(select_batch(sorted_windows, 200)) == 2
