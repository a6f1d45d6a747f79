"""Values that span lines: YAML blocks, here-documents, lists, and the data of a Kubernetes Secret."""

import re
from collections.abc import Iterator

from lexpand_indexer.redaction import literals
from lexpand_indexer.redaction.source import Source, Span
from lexpand_indexer.redaction.values import SAMPLE_LENGTH, Strength, measure_strength

_NEXT_LINE = re.compile(r"\n(?:[ \t]*+\n)*+(?P<indent>[ \t]*+)(?P<content>[^\n]*+)")
_BLOCK_SCALAR_HEADER = re.compile(r"[|>][+\d-]{0,2}[ \t]*+(?:#[^\n]{0,200}+)?(?=\n)")
_HERE_DOCUMENT = re.compile(r"""<<[<~-]?["']?([A-Z]{2,20})["']?\n\s*+(?P<body>(?:[^\s<]++\s++){1,200}?)\1\b""")
_ENTRY_PREFIX = re.compile(r"""(?:-[ \t]++)?(?:["']?(?P<name>[\w./$-]++)["']?:(?:[ \t]++|$))?""", re.MULTILINE)
_LIST_DELIMITER = re.compile(r"[\[,]\s*+")
_SECRET_KIND = re.compile(r"""kind["']?: *+["']?Secret\b""")
_DOCUMENT_BOUNDARY = re.compile(r"""^(?:---|```)|\bkind["']?: *+["']?(?=ConfigMap)""", re.MULTILINE)
_SECRET_DATA = re.compile(r"""(?:^(?P<indent>[ \t]*+)|")(?:data|stringData)"?:[ \t]*+(?P<flow>\{)?""", re.MULTILINE)
_FLOW_ENTRY_PREFIX = re.compile(r"""\s*+,?\s*+"?[\w.-]++"?:\s*+""")


def find_block_end(text: str, start: int, indentation: int) -> int:
    """Return the end of the lines after `start` that are indented by more than `indentation`, or are its list items."""
    end = start
    while line := _NEXT_LINE.match(text, end):
        is_list_item = len(line["indent"]) == indentation and line["content"].startswith("- ")
        if not line["content"] or not (len(line["indent"]) > indentation or is_list_item):
            break
        end = line.end()
    return end


def match_multiline_value(text: str, start: int, indentation: int) -> Span | None:
    """Return the body of the YAML block scalar or here-document at `start`, whose key has `indentation`."""
    if header := _BLOCK_SCALAR_HEADER.match(text, start):
        end = find_block_end(text, header.end(), indentation)
        return end - len(text[header.end() : end].lstrip()), end
    if document := _HERE_DOCUMENT.match(text, start):
        return document.start("body"), document.start("body") + len(document["body"].rstrip())
    return None


def iter_block_values(text: str, start: int, end: int) -> Iterator[tuple[str, Span]]:
    """Yield the key, which is empty for a list item, and the value of each child of the YAML block `start:end`."""
    child_indent = None
    while line := _NEXT_LINE.match(text, start, end):
        start = line.end()
        if child_indent is None:
            child_indent = line["indent"]
        prefix = _ENTRY_PREFIX.match(text, line.start("content"), start)
        if prefix is None or line["indent"] != child_indent or line["content"].startswith("#"):
            continue
        span = match_multiline_value(text, prefix.end(), len(line["indent"]))
        if span is None:
            quoted = literals.match_quoted(text, prefix.end())
            span = quoted.content if quoted else literals.match_line(text, prefix.end())
        start = max(start, span[1])
        yield prefix["name"] or "", span


def iter_list_values(text: str, start: int) -> Iterator[Span]:
    """Yield the string literals of the bracketed list at `start`."""
    while delimiter := _LIST_DELIMITER.match(text, start):
        item = literals.match_quoted(text, delimiter.end())
        if item is None:
            return
        yield item.content
        start = item.end


def find_kubernetes_secret_values(source: Source) -> Iterator[Span]:
    """Yield every value under `data` or `stringData` in a manifest of the kind Secret, whatever its key."""
    if not _SECRET_KIND.search(source.text):
        return
    boundaries = [match.start() for match in _DOCUMENT_BOUNDARY.finditer(source.text)]
    for start, end in zip([0, *boundaries], [*boundaries, len(source.text)], strict=True):
        manifest = source.text[start:end]
        if _SECRET_KIND.search(manifest):
            for value_start, value_end in _iter_secret_data(manifest):
                value = manifest[value_start:value_end]
                is_multiline_literal = "\n" in value and "{{" not in value[:SAMPLE_LENGTH]
                if measure_strength(value) > Strength.NONE or is_multiline_literal:
                    yield start + value_start, start + value_end


def _iter_secret_data(manifest: str) -> Iterator[Span]:
    position = 0
    while data := _SECRET_DATA.search(manifest, position):
        position = data.end()
        if data["flow"]:
            while prefix := _FLOW_ENTRY_PREFIX.match(manifest, position):
                if quoted := literals.match_quoted(manifest, prefix.end()):
                    span, position = quoted
                else:
                    span = literals.match_word(manifest, prefix.end())
                    _, position = span
                yield span
        else:
            position = find_block_end(manifest, data.end(), len(data["indent"] or ""))
            yield from (span for _, span in iter_block_values(manifest, data.end(), position))
