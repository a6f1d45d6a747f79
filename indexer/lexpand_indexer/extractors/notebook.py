"""Jupyter notebooks: the source and the text output of each cell, without images."""

import json
from typing import Any

from lexpand import limits
from lexpand_indexer.extractors import markdown
from lexpand_indexer.extractors.content import BREAK_LEVEL, Content, ContentBuilder
from lexpand_indexer.extractors.decoding import clean_text, decode_text, normalize_newlines, replace_lone_surrogates


def extract_notebook(data: bytes, _suffix: str) -> Content:
    builder = ContentBuilder("cell")
    cells = json.loads(decode_text(data))["cells"] if data else ()
    for cell_number, cell in enumerate(cells, 1):
        source = _join_lines(cell["source"])
        builder.start_section(BREAK_LEVEL)
        if cell["cell_type"] == "markdown":
            builder.headings += markdown.find_headings(source, builder.length)
        output_texts = filter(None, map(_get_output_text, cell.get("outputs", ())))
        # Output is truncated: a training log can take megabytes, and its start is enough to identify it.
        output_text = "\n".join(output_texts)[: limits.MAX_PASSAGE_CHARS]
        builder.append_text("".join(f"{text}\n\n" for text in (source, output_text) if text), cell_number)
    title = next((heading.name for heading in builder.headings if heading.level == 1), "")
    return builder.build_content(title)


def _get_output_text(output: dict[str, Any]) -> str:
    if output["output_type"] == "error":
        return _join_lines(f"{output['ename']}: {output['evalue']}")
    mime_bundle = output.get("data", {})
    return _join_lines(output.get("text") or mime_bundle.get("text/markdown") or mime_bundle.get("text/plain", ""))


def _join_lines(lines: str | list[str]) -> str:
    """Return the normalized text of a multiline field, which nbformat stores as a string or as a list of lines."""
    return normalize_newlines(clean_text(replace_lone_surrogates("".join(lines)))).rstrip()
