"""Classify a value: a reference or placeholder, or a literal of some strength."""

import re
from enum import IntEnum

# A long value is classified by this many leading characters.
SAMPLE_LENGTH = 256
_MIN_LITERAL_LENGTH = 3
_MIN_MIXED_LENGTH = 6
_MIN_RANDOM_LENGTH = 16
# The words of an identifier average about 5 characters; the runs of one character class in hex or base64, about 2.
_MAX_RANDOM_WORD_LENGTH = 3.3

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[0-9]+")
# A generated password can contain this syntax by chance.
_INTERPOLATION = re.compile(
    r"""\$\{[\w{#!]|\$\(\w+[ )]|\{\{|\{%|<%|<\?|\#\{\w|%\(\w+\)s|\{\$?[A-Za-z_][\w.\[\]()'"!:>-]*+\}|\{\d?\}|\$env:
    |<[A-Za-z|/][^<>]*+>|\$[A-Z]{2}[A-Z_]{2,}\b|%s\b|%[A-Z_]{4,}%""",
    re.VERBOSE,
)
_REFERENCE = re.compile(
    r"""\$\{[\w.]{3,}\}|^(?:[A-Z]+\d{0,2}_)+(?:PASSWORD|PASS|SECRET|TOKEN|KEY)$|^(?:aws_)?secret_access_key$
    |^[.\#$][a-z]+(?:-[a-z]+)+$|^urn:|\[[a-z ]+\]\(|^\d+\.\d+\]
    |^(?:required|nullable|sometimes|string|confirmed|min:\d+)\|
    |^(?:\$[A-Za-z_]+\d?(?:->[\w>-]+|[.:/][\w$.:/-]*)?|\$\d|%[\w.()]+%|@[\w.]+@|%\d?[a-z]
        |__\w+__|\[[\w .-]+\]|[*&:][a-z_-]+)$
    |^(?:\$\(|`|![A-Za-z]+(?:\ |$)|ENC[\[(]|\{cipher\}|\$ANSIBLE_VAULT|(?:arn|vault|env|file|classpath|ssm|secret):\S|\w+://)
    |^(?:~|\.{1,2}|[A-Z]:)[/\\]|^/[a-z_.-]+(?:/[\w.:-]*)*$|^--?[a-z]+(?:[ =-]|$)|^[a-z_-]+(?:/[a-z_-]+)+/?$
    |^[\w./-]+\.(?:txt|json|ya?ml|pem|key|crt|html?|py|[jt]s|php|md|p12|jks|env)$|^[\^~>=<]*v?\d+\.\d+[\w.*-]{0,12}$
    """,
    re.VERBOSE,
)
_PLACEHOLDER = re.compile(
    r"""^(?:your|insert|enter|replace|put|paste)(?:[\W_]|me|with|pass|api|secret|token|key)|[\W_](?:your|here)(?:[\W_]|$)
    |change[\W_]?(?:me|this)|placeholder|redacted|x{4}|\*{3}|\.{3}|…|•|^[\W_x]*$|^0+$""",
    re.VERBOSE | re.IGNORECASE,
)
_KEYWORD_LIST = """
    true false null none nil undefined yes off empty blank unset not required optional default auto enabled disabled
    str string bytes int integer number bool boolean any object text char varchar dict list array value type todo tbd
    hidden masked secure read write inherit include omit same-origin basic bearer digest oauth oauth2 prompt ask n/a
    password passwd pass pwd token key apikey md5 sha1 sha256 sha512 base64 bcrypt argon2 utf-8 self this new await
"""
_KEYWORDS = frozenset(_KEYWORD_LIST.split())
_DIGIT_OR_SYMBOL = re.compile(r"[0-9@#$%^&*+~]|!.")
_LETTER = re.compile(r"[^\W\d_]")
_ALPHANUMERIC_ENDING = re.compile(r"(?:[A-Za-z]\d+|\d!)!?$")
_SENTENCE = re.compile(r"^[A-Z][a-z]*(?: \S+){0,2}$|\b(?i:the|an?|of|to|is|for|or|and|not|no|in|if|be|with|from)\b")
_DESCRIPTION = re.compile(r"[.:?]$|[|=<>(]|[,:] |\b(?i:passwords?|token|key|string|required|optional|must|used)\b")


class Strength(IntEnum):
    """How much a value by itself resembles a credential. Weaker context requires a stronger value."""

    NONE = 0  # A reference, placeholder, keyword or description.
    PHRASE = 1  # Words that may be a sentence or a passphrase.
    LITERAL = 2  # Any other value, such as `swordfish`.
    MIXED = 3  # Letters with digits or symbols, such as `hunter2`.
    RANDOM = 4  # A generated key.


def split_words(identifier: str) -> list[str]:
    """Split snake_case, kebab-case or camelCase into lowercase words and numbers."""
    return [word.lower() for word in _WORD.findall(identifier)]


def measure_strength(value: str) -> Strength:
    value = value[:SAMPLE_LENGTH].strip()
    if len(value) < _MIN_LITERAL_LENGTH or value.lower().rstrip("?,") in _KEYWORDS:
        return Strength.NONE
    if _INTERPOLATION.match(value) or _REFERENCE.search(value) or _PLACEHOLDER.search(value):
        return Strength.NONE
    if " " not in value and _is_random(value):
        return Strength.RANDOM
    if _INTERPOLATION.search(value):
        return Strength.NONE
    if " " in value:
        return _measure_phrase_strength(value)
    if len(value) >= _MIN_MIXED_LENGTH and _LETTER.search(value) and _DIGIT_OR_SYMBOL.search(value):
        return Strength.MIXED
    return Strength.LITERAL


def _measure_phrase_strength(value: str) -> Strength:
    if value.isascii() and _ALPHANUMERIC_ENDING.search(value):
        return Strength.LITERAL
    if _DESCRIPTION.search(value):
        return Strength.NONE
    return Strength.PHRASE if _SENTENCE.search(value) or not value.isascii() else Strength.LITERAL


def _is_random(value: str) -> bool:
    if len(value) < _MIN_RANDOM_LENGTH or not value.isascii():
        return False
    words = _WORD.findall(value)
    has_variety = any(map(str.isdigit, value)) or not (value.islower() or value.isupper())
    character_count = sum(map(len, words))
    return (
        has_variety
        and len(words) > 4
        and 2 * character_count > len(value)
        and character_count <= _MAX_RANDOM_WORD_LENGTH * len(words)
    )
