"""Find the extent of a value that starts at a known offset."""

import re
from typing import NamedTuple

from lexpand_indexer.redaction.source import Span

_QUOTED = re.compile(
    r"""(?:[bBrRuUfFLNE@]{1,2}|\[\]byte\(|Some\(|String::from\(|Secret\w{0,6}\(|Field\((?:default=)?)?
    (?: \"\"\"\s*+((?:[^"]|"(?!""))*+)\"\"\" | '''\s*+((?:[^']|'(?!''))*+)'''
      | "((?:[^"\\\n]|\\.|\\\n)*+)" | '((?:[^'\\\n]|\\.|'')*+)' | \\"((?:[^"\\\n]|\\[^"\n])*+)\\"
      | `([^`\n]*+)` | “([^“”\n]*+)” | ‘([^‘’\n]*+)’ | &quot;([^&\n]*+)&quot; | <!\[CDATA\[([^\]<]*+)\]\]>
      | "([\w+/=-]++(?:\n[ \t]*+[\w+/=-]++)++)" | '([\w+/=-]++(?:\n[ \t]*+[\w+/=-]++)++)'
      | `\n?([\w+/=-]++(?:\n[ \t]*+[\w+/=-]++)*+)\n?` )""",
    re.VERBOSE,
)
_CONCATENATION = re.compile(r"""[ \t]*+[+.\\]?[ \t]*+(?:\n[ \t]*+[+.]?[ \t]*+)?(?=b?["'])""")
_NEXT_IS_KEY = re.compile(r"[ \t]*+[:=]")
# A delimiter ends an unquoted value only if another parameter, or nothing, follows it.
_WORD = re.compile(r"""(?:[^\s"'`<\\;&,)\]]|[)\]](?![(\]])|[;&,](?![\s"'`\\&]|$|amp;|[\w .-]{1,30}[=:]))++""")
_SHELL_WORD = re.compile(r"""(?:[^\s;]|;(?!\s|$|[\w ]{1,30}=))++""")
_LINE = re.compile(r"(?:\S|[ \t]++(?![#;\n]|\\\n|$)|(?<=\\)\n[ \t]*+)++")
_TRIPLE_QUOTES = ('"""', "'''")
_CLOSING_PUNCTUATION = ".,:)]}*"


class StringLiteral(NamedTuple):
    """The span between the quotes, without trailing whitespace, and the offset after the closing quote."""

    content: Span
    end: int


def match_quoted(text: str, start: int) -> StringLiteral | None:
    match = _QUOTED.match(text, start)
    if match is None:
        return None
    content_start, content_end = match.span(match.lastindex or 0)
    content_length = len(text[content_start:content_end].rstrip())
    return StringLiteral((content_start, content_start + content_length), match.end())


def extend_concatenation(text: str, span: Span, literal_end: int) -> Span:
    """Extend `span` over the string literals that are concatenated to the one that ends at `literal_end`."""
    start, end = span
    while operator := _CONCATENATION.match(text, literal_end):
        literal = match_quoted(text, operator.end())
        if literal is None or not operator[0]:
            break
        if _NEXT_IS_KEY.match(text, literal.end) or text.startswith(_TRIPLE_QUOTES, operator.end()):
            break
        (_, end), literal_end = literal
    return start, end


def match_word(text: str, start: int) -> Span:
    """Return the unquoted value at `start` in a sentence, query string, connection string or command."""
    match = _WORD.match(text, start)
    word = match[0] if match else ""
    if not word.endswith(("...", "***")):  # These endings identify a placeholder.
        word = word.rstrip(_CLOSING_PUNCTUATION)
    return start, start + len(word)


def match_shell_word(text: str, start: int) -> Span:
    match = _SHELL_WORD.match(text, start)
    return match.span() if match else (start, start)


def match_line(text: str, start: int) -> Span:
    """Return the rest of the line, with its continuation lines and without its comment."""
    match = _LINE.match(text, start)
    return match.span() if match else (start, start)
