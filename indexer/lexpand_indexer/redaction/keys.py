"""Classify a key, such as `DB_PASSWORD`: whether it names a credential, and which values it accepts."""

import re
from functools import lru_cache
from typing import NamedTuple

from lexpand_indexer.redaction.values import SAMPLE_LENGTH, Strength, measure_strength, split_words

# Every credential key contains one of these, in lowercase.
KEYWORD_PATTERN = "pass|pw|psk|secret|token|key|auth|cred|salt|sig|cookie"
_MIN_NUMERIC_LENGTH = 4

# These patterns match the words of a key, joined with spaces.
_QUALIFIERS = re.compile(
    r"(?: (?:\d+|v|b|base|value|data|string|str|hex|hash|plain|plaintext|raw|default|old|new|confirm|confirmation"
    r"|prod|production|dev|development|staging|test|local|live|admin|root|primary|secondary"
    r"|readonly|ro|rw|replica|backup))+$"
)
_NOT_A_CREDENTIAL = re.compile(
    r"\b(?:public|pub|publishable|site|cache|foreign|partition|sort|row|object|idempotency|routing"
    r"|gpg|pgp|host|ssh|socket|unique)"
    r"(?: api)? key$"
    r"|\b(?:next|page|continuation|pagination|sync|cancel|cancellation|bos|eos|pad|unk|sep|cls|mask|start|end) token$"
    r"|\b(?:by|com|sur|tres)pass$|^oldpwd$"
)
# A key with one of these words usually names a flag, a label or a message, as `show_password` does.
_NON_VALUE_WORD = re.compile(
    r"\b(?:is|has|use|show|hide|enable|allow|require|forgot|forgotten|reset|change|enter|ask|prompt|invalid|missing"
    r"|no|min|max|label|error|msg|help|existing|pull|tls|get|find|read|parse|field|input|type|render|first|second)\b"
)
# The strength that a value needs under each kind of key. The first match applies.
_MIN_STRENGTH_RULES = [
    (re.compile(pattern), strength)
    for pattern, strength in (
        (
            r"(?:pass ?(?:word|wd|phrase|code)|secret|\bpwd|\bpsk|\w pass|(?:require|store|key|db)pass)$",
            Strength.PHRASE,
        ),
        (r"\b(?:api|secret|access|encryption|signing|master|account|license|shared) ?key$", Strength.LITERAL),
        (
            r"\b(?:api|access|auth|oauth|bearer|refresh|bot|private|secret) ?token$|\bauth ident$",
            Strength.LITERAL,
        ),
        (r"masterauth$|(?:\w |bind|root)pw$", Strength.LITERAL),
        (r"(?:token|\bpass|pw|pwd|passwords|\bcreds|\bcredentials?|\b(?:api|secret) ?keys)$", Strength.MIXED),
        (r"\b(?:private|auth|app|client|hmac|jwt|subscription|consumer) ?key$", Strength.MIXED),
        (r"(?:\w key|secrets|tokens|\bauth|\bsalt|^sig|^x amz signature|\bcookie)$|^key$", Strength.RANDOM),
        (r"\b(?:password|secret|token|api key) (?!id|name|file|path|ur[il]|arn|ref|sha|digest)\w+$", Strength.RANDOM),
    )
]
_IDENTIFIER = re.compile(r"[A-Za-z_][A-Za-z_.:-]*")
_ENVIRONMENT_VARIABLE = re.compile(r"[A-Z]+(?:_[A-Z]+)+")
_KEYWORD = re.compile(KEYWORD_PATTERN, re.IGNORECASE)


class Key(NamedTuple):
    """A key that names a credential if its value has at least `min_strength`."""

    words: tuple[str, ...]
    min_strength: Strength

    def accepts_value(self, value: str, min_strength: Strength) -> bool:
        """Return whether `value` is a credential, where the syntax around it requires `min_strength`."""
        if measure_strength(value) < max(self.min_strength, min_strength):
            return False
        if value.isdigit():
            return len(value) >= _MIN_NUMERIC_LENGTH
        return not self._is_key_name(value[:SAMPLE_LENGTH])

    def _is_key_name(self, value: str) -> bool:
        """Detect a name in place of a value: `NEW_PASSWORD = "newPassword"`, or `api_key: OPENAI_API_KEY`."""
        if not contains_keyword(value):
            return False
        words = split_words(value)
        if set(words) <= set(self.words) or "".join(words) == "".join(self.words):
            return True
        return bool(_ENVIRONMENT_VARIABLE.fullmatch(value) or ("." in value and _IDENTIFIER.fullmatch(value)))


def contains_keyword(text: str) -> bool:
    return bool(_KEYWORD.search(text))


@lru_cache(maxsize=4096)
def classify_key(name: str, *, is_setting: bool = False) -> Key | None:
    """Return None unless the last words of `name` denote a credential: `token_count` does not.

    `token` and `pass` have other meanings in code and data, but rarely if `is_setting` is true or `name` is uppercase.
    """
    words = split_words(name)
    phrase = _QUALIFIERS.sub("", " ".join(words))
    if _NOT_A_CREDENTIAL.search(phrase) or words[-2:] == ["credential", "data"]:
        return None
    for pattern, strength in _MIN_STRENGTH_RULES:
        if pattern.search(phrase):
            if (is_setting or name.isupper()) and phrase.endswith(("token", "pass")):
                strength = min(strength, Strength.LITERAL)
            if _NON_VALUE_WORD.search(phrase):
                strength = max(strength, Strength.MIXED)
            return Key(tuple(words), strength)
    return None
