"""Values that follow a key such as `password`, in any syntax."""

import re
import string
from collections.abc import Iterator
from enum import StrEnum, auto
from typing import NamedTuple

from lexpand_indexer.redaction import blocks, literals
from lexpand_indexer.redaction.keys import KEYWORD_PATTERN, Key, classify_key, contains_keyword
from lexpand_indexer.redaction.source import Source, Span, Syntax
from lexpand_indexer.redaction.values import SAMPLE_LENGTH, Strength

_MAX_KEY_LENGTH = 100
# Bounds the nesting of blocks, and so how often a line is read.
_MAX_BLOCK_INDENTATION = 40
_INI_SUFFIXES = (".ini", ".cfg", ".properties")
_JSON_SUFFIXES = (".json", ".jsonc", ".json5")
_KEY_CHARACTERS = string.ascii_letters + string.digits + "_.-"
# Matches `Source.lowercase` from a keyword to the start of a value. The last group that matches is the `_Form`.
_KEY_AND_SEPARATOR = re.compile(
    rf"""(?:{KEYWORD_PATTERN})[\w-]{{0,40}}+(?P<key_end>)(?:
      (?P<pair>["']?(?:</\w{{1,9}}>)?[ \t,{{]{{0,9}}+\n?[ \t]{{0,40}}+
        (?:"type":[ ]?"\w{{1,9}}",\s{{0,40}}+)?(?:["']?(?:parameter)?(?:value|default)["']?[ ]{{0,20}}+[:=][ ]?))
    | (?P<element>["']?(?:[ ][\w:]{{1,20}}="[^"<>\n]{{0,200}}+"){{0,3}}>|</(?:key|name)>\s{{0,40}}+<(?:string|value)>)
    | (?P<fallback>["']?[\])]?[ ](?:\|\||\?\?|\?:|or|[!=]==?)[ ](?=["'](?![^"'\n]{{0,40}}+.[ ](?:not[ ])?in[ ])))
    | (?P<operator>(?:\\?["'`]|&quot;)?\]?(?:\*\*)?
        (?:\??:[ ]?&?[\w.\[\]<>|' ]{{1,30}}?(?=[ ]=[ ]b?["'])|[ ]string|\[\d*\])?
        [ \t]{{0,40}}+(?:=>|[:?]?=(?!=)|:(?!:)|<-)(?:\*\*(?=[ ]))?[ \t]{{0,40}}+(?:(?:&\w{{1,40}}|!!str)[ ](?=[\w"']))?)
    | (?P<argument>["'],\s{{0,40}}+(?:default[ ]?=[ ]?)?(?=b?["'])|\((?=["']))
    | (?P<phrase>(?:[ ]for(?:[ ][\w@.-]{{1,30}}+){{1,3}}?)?[ ](?:is:?|was|\|)[ ]{{1,40}}+|`?[ ]{{1,40}}+\|[ ]{{1,40}}+)
    | (?P<space>(?:[ \t]{{1,40}}+|\n[ ]{{0,40}}+-[ ](?!-))(?=\S))
    )""",
    re.VERBOSE,
)
# These match the line before a key.
_ENTRY_PREFIX = re.compile(r"""[ \t]*+(?:[#;*-][ \t]*+)*+(?:(?i:export|set|env|arg|readonly|local)[ ]+)?["']?""")
_DIRECTIVE_PREFIX = re.compile(
    r"[ \t]*+(?:#[ ]?)?(?:ENV|SetEnv|setenv|proxy_set_header|fastcgi_param|set(?:[ ]-\w+)?)?[ ]*+"
)
_COMMENT_PREFIX = re.compile(r"^\s*+(?:\*|--|;)|(?:^|\s)(?:#|//|/\*)")
_SETTING_CALL_PREFIX = re.compile(r"(?i)(?:define|env\w*|\b(?:set|put|add|with)\w*|environ\.\w+|fetch|property)\( ?.$")
_LABEL_PREFIX = re.compile(r"[\w ,:*>.@/-]{0,60}")
_TWO_WORD_KEY_PREFIX = re.compile(r"(?i)\b(?:api|secret|access|license|auth|bot|encryption) $")
# These match the text from the start of a value.
_EXPRESSION = re.compile(r"""[\w.:$>!?-]{1,80}+(?:[(\[](?:["'`\n$\[{]|[\w.,=*&: -]{0,80}+[)\]("'\[])|\]\()|[({\[]""")
_NEXT_LINE_STRING = re.compile(r"""[(\\]?\n[ \t]*+(?=b?["'])""")
_LINE_END = re.compile(r";?[ \t]*+(?:\n|\Z|[ \t]#)")
_ARGUMENT_END = re.compile(r" ?(?:\n|\Z)| [-\\]")
_LINE_CONTINUATION = re.compile(r"\\?\n[ \t]*")
_ELEMENT_TEXT = re.compile(r"\s*+([^<>\n]*+)\s*+</")
_VARIABLE = re.compile(r"[&*@]?[A-Za-z_]+\d{0,3}(?:(?:\??\.|->|::)[A-Za-z_]\w*)*[!?]?")
_BASE64 = re.compile(r"[\w+/=-]++")
_CODE_PUNCTUATION = re.compile(r"[(){},?]|\w\.[A-Za-z]\w*\.")
_STRING_OPERAND = re.compile(r"\s*+[+.,%]\s|[\"']?\.(?:\$\w+->|\w+::)|[+.]\$|[)\]},;]+(?:\s|$)")


class _Form(StrEnum):
    """The syntax between a key and its value. The values are the group names in `_KEY_AND_SEPARATOR`."""

    PAIR = auto()  # {"name": "PASSWORD", "value": "x"}
    ELEMENT = auto()  # <password>x</password>
    FALLBACK = auto()  # env.PASSWORD || "x"
    OPERATOR = auto()  # password = x
    ARGUMENT = auto()  # put("password", "x")
    PHRASE = auto()  # The password is x.
    SPACE = auto()  # --password x


class _Assignment(NamedTuple):
    """The key `name`, the `prefix` of its line, and the `separator` between it and the value."""

    key: Key
    name: str
    prefix: str
    form: _Form
    separator: str
    value_start: int


class _Candidate(NamedTuple):
    """A value, and the strength that the syntax around it requires. A quoted value has a `literal_end`."""

    span: Span
    min_strength: Strength
    literal_end: int | None = None


def find_assigned_values(source: Source) -> Iterator[Span]:
    position = 0
    while match := _KEY_AND_SEPARATOR.search(source.lowercase, position):
        position = match.end("key_end")
        assignment = _parse_assignment(source, match)
        if assignment is None:
            continue
        for span, min_strength, literal_end in _iter_candidates(source, assignment):
            value = _get_sample(source.text, span)
            if source.is_translation:
                min_strength = max(min_strength, Strength.MIXED if value.isascii() else Strength.RANDOM)
            if assignment.key.accepts_value(value, min_strength):
                if literal_end is not None:
                    span = literals.extend_concatenation(source.text, span, literal_end)
                yield span
                position = max(position, span[1])
            elif span[1] - span[0] > SAMPLE_LENGTH and span[0] == assignment.value_start:
                # Without this, each key in a long unquoted value would scan the remainder of it.
                position = max(position, span[1] - SAMPLE_LENGTH)


def _get_sample(text: str, span: Span) -> str:
    """Return the start of the value at `span`, with its lines joined."""
    start, end = span
    return _LINE_CONTINUATION.sub("", text[start : min(end, start + SAMPLE_LENGTH)])


def _parse_assignment(source: Source, match: re.Match[str]) -> _Assignment | None:
    key_end = match.end("key_end")
    line = source.get_line_prefix(key_end)
    prefix = line.rstrip(_KEY_CHARACTERS)
    name = line[len(prefix) :]
    first_word = _TWO_WORD_KEY_PREFIX.search(prefix[-12:]) if prefix.endswith(" ") else None
    if first_word:
        prefix, name = prefix.removesuffix(first_word[0]), first_word[0] + name
    separator = source.lowercase[key_end : match.end()]
    is_setting = source.syntax is Syntax.CONFIGURATION and separator[0] != '"'
    key = classify_key(name, is_setting=is_setting) if len(name) <= _MAX_KEY_LENGTH else None
    if key is None or (name == "PSK" and prefix.endswith(("!", ":"))):  # PSK in a TLS cipher list.
        return None
    form = _Form(match.lastgroup or "")
    # Before a space, `pass` is a verb. Only a flag has its value in the next item of a list.
    if form is _Form.SPACE and (name.lower() == "pass" or (separator[0] == "\n" and not name.startswith("--"))):
        return None
    return _Assignment(key, name, prefix, form, separator, match.end())


def _iter_candidates(source: Source, assignment: _Assignment) -> Iterator[_Candidate]:
    text, start = source.text, assignment.value_start
    if assignment.form is _Form.ELEMENT:
        if candidate := _match_element_text(source, assignment):
            yield candidate
        return
    next_line = _NEXT_LINE_STRING.match(text, start) if assignment.form is _Form.OPERATOR else None
    quoted = literals.match_quoted(text, next_line.end() if next_line else start)
    if quoted and not (next_line and text.startswith(":", quoted.end)):
        min_strength = _get_quoted_min_strength(source, assignment)
        if min_strength and not _STRING_OPERAND.match(text, quoted.content[0]):
            yield _Candidate(quoted.content, min_strength, quoted.end)
    elif assignment.form is _Form.OPERATOR and text[start : start + 1] in ("\n", "|", ">", "<", "["):
        yield from _iter_block_candidates(source, assignment)
    elif candidate := _match_default(text, assignment) or _match_unquoted(source, assignment):
        yield candidate


def _match_element_text(source: Source, assignment: _Assignment) -> _Candidate | None:
    text, start = source.text, assignment.value_start
    if text.startswith("<![", start) and (cdata := literals.match_quoted(text, start)):
        return _Candidate(cdata.content, Strength.LITERAL)
    element_text = _ELEMENT_TEXT.match(text, start)
    if element_text is None or "<" not in assignment.prefix:
        return None
    is_data = source.syntax is Syntax.CONFIGURATION or assignment.prefix.endswith("<")
    return _Candidate(element_text.span(1), Strength.LITERAL if is_data else Strength.MIXED)


def _get_quoted_min_strength(source: Source, assignment: _Assignment) -> Strength | None:
    """Return the strength that a quoted value needs, or None if the string is not the key's value."""
    name, prefix, form, separator = assignment.name, assignment.prefix, assignment.form, assignment.separator
    is_backquoted = source.text[assignment.value_start] == "`"
    if form is _Form.ARGUMENT:
        is_setting = _SETTING_CALL_PREFIX.search(prefix[-40:]) or name.startswith("--") or ".set" in f".{name}"
        if is_setting:
            return Strength.LITERAL
        if separator != "(" and prefix[-2:-1] != "(":
            return None
        return Strength.RANDOM if name.lower().endswith("token") else Strength.MIXED
    if form is _Form.SPACE:
        if name in ("secret", "token"):  # Usually a name follows, as in the output of kubectl.
            return Strength.RANDOM
        is_directive = name.startswith("--") or name.isupper() or _DIRECTIVE_PREFIX.fullmatch(prefix)
        return Strength.LITERAL if is_directive and not is_backquoted else Strength.MIXED
    if form is _Form.PHRASE or (form is _Form.FALLBACK and "=" in separator):
        return Strength.MIXED
    is_ternary = separator.endswith(" : ") and " ? " in prefix
    is_code_span = is_backquoted and source.syntax is not Syntax.PROSE
    if is_ternary or is_code_span:
        return Strength.MIXED
    return Strength.PHRASE if source.syntax is Syntax.CONFIGURATION else Strength.LITERAL


def _iter_block_candidates(source: Source, assignment: _Assignment) -> Iterator[_Candidate]:
    text, start, indentation = source.text, assignment.value_start, len(assignment.prefix)
    if text[start] == "[":
        yield from (_Candidate(span, Strength.MIXED) for span in blocks.iter_list_values(text, start))
    elif indentation > _MAX_BLOCK_INDENTATION:
        return
    elif span := blocks.match_multiline_value(text, start, indentation):
        yield _Candidate(span, Strength.PHRASE)
    elif source.syntax is not Syntax.CODE and _ENTRY_PREFIX.fullmatch(assignment.prefix):
        for name, span in blocks.iter_block_values(text, start, blocks.find_block_end(text, start, indentation)):
            if name in ("", "value") and source.syntax is Syntax.CONFIGURATION:
                yield _Candidate(span, Strength.LITERAL)
            elif name in ("", "value", "default") or assignment.name.endswith("passwords"):
                yield _Candidate(span, Strength.MIXED)


def _match_default(text: str, assignment: _Assignment) -> _Candidate | None:
    """Match the default value in the shell's `${PASSWORD:-value}` or Spring's `${password:value}`."""
    if not (assignment.prefix.endswith("${") and assignment.form is _Form.OPERATOR):
        return None
    start = assignment.value_start
    if text.startswith("-", start):
        start += 1
    end = start if text.startswith(("?", "+"), start) else text.find("}", start, start + SAMPLE_LENGTH)
    return _Candidate((start, max(start, end)), Strength.LITERAL)


def _match_unquoted(source: Source, assignment: _Assignment) -> _Candidate | None:
    text, start, syntax = source.text, assignment.value_start, _get_local_syntax(source, assignment.prefix)
    is_configuration_entry = syntax is Syntax.CONFIGURATION and _is_entry(assignment)
    # In a configuration file, `Summer(2024)` is a password and `file("a")` is a call.
    if _EXPRESSION.match(text, start) and not (is_configuration_entry and text[start].isupper()):
        return None
    if assignment.form is _Form.SPACE:
        return None if syntax is Syntax.CODE else _match_after_space(text, assignment, syntax)
    if is_configuration_entry and source.suffix not in _JSON_SUFFIXES:
        is_shell = source.suffix.endswith("sh") or (assignment.name.isupper() and source.suffix not in _INI_SUFFIXES)
        match_value = literals.match_shell_word if is_shell and assignment.separator == "=" else literals.match_line
        return _Candidate(match_value(text, start), Strength.LITERAL if "#" in assignment.prefix else Strength.PHRASE)
    span = literals.match_word(text, start)
    if assignment.prefix.endswith(("?", "&")) and (ampersand := text.find("&", *span)) >= 0:
        span = start, ampersand
    if _is_variable(_get_sample(text, span), assignment, syntax):
        return None
    if source.syntax is Syntax.CODE and _CODE_PUNCTUATION.search(text, *span):
        return None
    if syntax is Syntax.CODE:
        return _Candidate(span, Strength.RANDOM) if _BASE64.fullmatch(text, *span) else None
    is_flow_entry = syntax is Syntax.CONFIGURATION and ("{" in assignment.prefix or is_configuration_entry)
    is_labeled = _LINE_END.match(text, span[1]) and (_is_entry(assignment) or _has_label(source, assignment))
    is_literal = assignment.form is not _Form.PHRASE and (assignment.separator == "=" or is_flow_entry or is_labeled)
    return _Candidate(span, Strength.LITERAL if is_literal else Strength.MIXED)


def _match_after_space(text: str, assignment: _Assignment, syntax: Syntax) -> _Candidate:
    """Match the value of a command-line flag or of a directive such as `requirepass`, or a word in a sentence."""
    span = literals.match_word(text, assignment.value_start)
    if assignment.name.startswith("-"):
        is_command = syntax is Syntax.CONFIGURATION or _ARGUMENT_END.match(text, span[1])
        return _Candidate(span, Strength.LITERAL if is_command else Strength.MIXED)
    is_directive = _DIRECTIVE_PREFIX.fullmatch(assignment.prefix)
    if is_directive and syntax is Syntax.CONFIGURATION:
        span = literals.match_shell_word(text, assignment.value_start)
        return _Candidate(span, Strength.LITERAL if _LINE_END.match(text, span[1]) else Strength.RANDOM)
    is_password = assignment.name.lower().endswith("password")
    return _Candidate(span, Strength.MIXED if is_directive or is_password else Strength.RANDOM)


def _is_entry(assignment: _Assignment) -> bool:
    """Return whether the key starts its line, outside any string or flow mapping, so that the value ends the line."""
    prefix, form, separator = assignment.prefix, assignment.form, assignment.separator
    if form is _Form.PAIR:
        return "{" not in prefix
    is_in_string = prefix.endswith(("'", '"')) and separator[0] not in "'\""
    return form is _Form.OPERATOR and not is_in_string and bool(_ENTRY_PREFIX.fullmatch(prefix))


def _has_label(source: Source, assignment: _Assignment) -> bool:
    """Detect a line of a document such as `Admin password: swordfish`."""
    is_password = assignment.name.lower() == "password" and ":" in assignment.separator
    return is_password and source.syntax is Syntax.PROSE and bool(_LABEL_PREFIX.fullmatch(assignment.prefix))


def _is_variable(value: str, assignment: _Assignment, syntax: Syntax) -> bool:
    if not _VARIABLE.fullmatch(value):
        return False
    if syntax is Syntax.CODE or "." in value or "->" in value:
        return True
    is_environment_variable = assignment.separator == "=" and assignment.name.isupper()
    return not is_environment_variable and contains_keyword(value) and not value[-2:].isdigit()


def _get_local_syntax(source: Source, prefix: str) -> Syntax:
    """Treat a string or comment in code as prose."""
    if source.syntax is Syntax.CODE:
        is_in_string = any(prefix.count(quote) % 2 for quote in "\"'`") and not prefix.endswith(("['", '["'))
        return Syntax.PROSE if is_in_string or _COMMENT_PREFIX.search(prefix) else Syntax.CODE
    return source.syntax
