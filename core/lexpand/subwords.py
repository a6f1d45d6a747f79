"""A model's subword tokenizer, which is all of a model that runs on a query."""

from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

import regex
from tokenizers import Tokenizer

from lexpand.analysis.normalization import get_script
from lexpand.analysis.stop_words import is_stop_word
from lexpand.analysis.tokenizer import QueryTerm
from lexpand.analysis.words import EMOJI, UNSPACED_CHARACTER
from lexpand.model_info import ModelInfo

# With fewer tokens in a script, a vocabulary covers only its letters. English BERT has about 500 in its largest
# non-Latin script; multilingual BERT has thousands each for Cyrillic, Han, Hangul and Arabic.
_MIN_TOKENS_PER_SCRIPT = 1000
_SCRIPT_SAMPLE_CHARS = 500
# Kana have too few letters to reach that minimum, so they count as CJK.
_SCRIPTS_GROUPED_WITH_CJK = {"HIRAGANA", "KATAKANA", "KATAKANA-HIRAGANA", "HALFWIDTH", "IDEOGRAPHIC"}
_WORD_CHARACTER = regex.compile(
    rf"(?V1)(?P<standalone>[{UNSPACED_CHARACTER}--\p{{Hangul}}]|{EMOJI})|[\p{{L}}\p{{N}}\p{{M}}]"
)

# The subword tokens of one word.
type TokenizedWord = list[QueryTerm]


class TokenizedText(NamedTuple):
    """A text in a model's vocabulary.

    Attributes:
        words: `tokens` without punctuation, grouped.
        content_words: The words that are not stop words, or all words if there are no others.
        has_supported_script: Whether most tokens are in a script that the vocabulary has words of.
        fragmentation_rate: Subword splits per letter. Every letter of an unsupported script counts as a split.
    """

    tokens: list[QueryTerm]
    words: list[TokenizedWord]
    content_words: list[TokenizedWord]
    has_supported_script: bool
    fragmentation_rate: float


class SubwordTokenizer[M: ModelInfo]:
    """The tokenizer of `model`. A collection stores it, so that searching needs none of the model's files."""

    def __init__(self, model: M, tokenizer_json: str) -> None:
        self.model = model
        self.tokenizer_json = tokenizer_json
        self.tokenizer = _load_tokenizer(tokenizer_json)

    @property
    def vocabulary_size(self) -> int:
        """The highest token id plus 1. Ids can have gaps."""
        return max(self.tokenizer.get_vocab().values()) + 1

    def serialize_weights(self) -> bytes | None:
        """Return the query weights that are stored with the tokenizer. Only a SPLADE model can have any."""
        return None

    def tokenize_text(self, text: str) -> TokenizedText:
        return _tokenize_text(self.tokenizer, self.model.scripts, text)


def find_supported_scripts(tokenizer: Tokenizer) -> frozenset[str]:
    """Return the scripts that the vocabulary of `tokenizer` has words of."""
    tokens = tokenizer.decode_batch([[token_id] for token_id in range(tokenizer.get_vocab_size())])
    token_counts = Counter(map(_detect_script, tokens))
    return frozenset(script for script, count in token_counts.items() if script and count >= _MIN_TOKENS_PER_SCRIPT)


def find_dominant_script(texts: Iterable[str]) -> str:
    """Count letters by their UTF-8 length, because a word has fewer in Chinese or Korean than in English."""
    byte_counts = Counter({"LATIN": 0})
    sample = "".join(text[-_SCRIPT_SAMPLE_CHARS:] for text in texts)
    for character, count in Counter("" if sample.isascii() else sample).items():
        if script := _detect_script(character):
            byte_counts[script] += count * len(character.encode())
    return max(byte_counts, key=byte_counts.__getitem__)


def _detect_script(text: str) -> str:
    """Return the script of the last letter of `text`, or an empty string if it has no letter."""
    letter = next(filter(str.isalpha, reversed(text)), None)
    if letter is None:
        return ""
    script = get_script(letter)
    return "CJK" if script in _SCRIPTS_GROUPED_WITH_CJK else script


# The default models have the same tokenizer. With these two caches, it is loaded once and runs once per query.
@lru_cache(maxsize=2)
def _load_tokenizer(tokenizer_json: str) -> Tokenizer:
    tokenizer = Tokenizer.from_str(tokenizer_json)
    tokenizer.no_truncation()
    tokenizer.no_padding()
    tokenizer.encode_special_tokens = True  # "[SEP]" in a user's text is ordinary text.
    return tokenizer


@lru_cache(maxsize=1)
def _tokenize_text(tokenizer: Tokenizer, supported_scripts: frozenset[str], text: str) -> TokenizedText:
    # Some tokenizers include the preceding space in a token, and most words of a passage have one.
    padded_text = f" {text}"
    encoding = tokenizer.encode(padded_text, add_special_tokens=False)
    tokens = [
        QueryTerm(token_id, token_text, start if padded_text[start] == " " else start - 1, end - 1)
        for token_id, token, (start, end) in zip(encoding.ids, encoding.tokens, encoding.offsets, strict=True)
        if (token_text := token.lstrip("▁Ġ"))
    ]
    words = _group_into_words(text, tokens)
    return TokenizedText(
        tokens=tokens,
        words=words,
        content_words=[word for word in words if not is_stop_word(text, word[0].start, word[-1].end)] or words,
        has_supported_script=text.isascii() or _has_supported_script(text, tokens, supported_scripts),
        fragmentation_rate=_compute_fragmentation_rate(text, words, supported_scripts),
    )


def _group_into_words(text: str, tokens: list[QueryTerm]) -> list[TokenizedWord]:
    """Group adjacent tokens and drop punctuation. An emoji, or a token of a script without spaces, is its own word."""
    words: list[TokenizedWord] = []
    is_ascii, word_end = text.isascii(), -1
    for token in tokens:
        _, _, start, end = token
        if is_ascii and text[start:end].isalnum():
            is_standalone = False
        elif character := _WORD_CHARACTER.search(text, start, end):
            is_standalone = bool(character["standalone"])
        else:
            continue
        if start <= word_end and not is_standalone:
            words[-1].append(token)
        else:
            words.append([token])
        word_end = -1 if is_standalone else end
    return words


def _has_supported_script(text: str, tokens: list[QueryTerm], supported_scripts: frozenset[str]) -> bool:
    scripts = [script for token in tokens if (script := _detect_script(text[token.start : token.end]))]
    supported_count = sum(script in supported_scripts for script in scripts)
    return 2 * supported_count >= len(scripts)


def _compute_fragmentation_rate(text: str, words: list[TokenizedWord], supported_scripts: frozenset[str]) -> float:
    is_ascii = text.isascii()
    split_count = letter_count = 0
    for word in words:
        start, end = word[0].start, word[-1].end
        script = "LATIN" if is_ascii and text[start].isalpha() else _detect_script(text[start:end])
        if script and script not in supported_scripts:
            split_count += end - start
        elif script == "LATIN" and len(supported_scripts) == 1:  # Multilingual vocabularies split known words too.
            split_count += len(word) - 1
        letter_count += end - start
    return split_count / max(letter_count, 1)
