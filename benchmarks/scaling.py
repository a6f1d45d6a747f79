"""Measure how indexing and search time grow with ten times the input. This needs no model.

python -m benchmarks.scaling
"""

import io
import json
import os
import random
import tempfile
from contextlib import closing
from functools import partial
from pathlib import Path

import docx
import pptx
from fpdf import FPDF

from benchmarks.measuring import Timing, measure_ms
from lexpand import Collection
from lexpand_indexer.discovery.roots import Roots
from lexpand_indexer.ingest.parser_pool import ParserPool
from lexpand_indexer.ingest.records import open_records
from lexpand_indexer.ingest.sync import FileSync

BASE_SECTION_COUNT = 100
SCALES = (1, 10)
ROUND_COUNT = 3
GENERATOR = random.Random(0)
WORDS = ["".join(GENERATOR.choices("etaoinshrdlucmfw", k=GENERATOR.randint(2, 9))) for _ in range(20_000)]
ZIPF_WEIGHTS = [1 / rank for rank in range(1, len(WORDS) + 1)]


def generate_sections(section_count):
    """Return pairs of a heading and about 1,000 characters of text."""
    return [(f"part{index}", " ".join(GENERATOR.choices(WORDS, ZIPF_WEIGHTS, k=160))) for index in range(section_count)]


def render_template(template, sections):
    return "".join(template.format(heading, text) for heading, text in sections).encode()


def serialize_office_file(document):
    buffer = io.BytesIO()
    document.save(buffer)
    return buffer.getvalue()


def render_pdf(sections):
    document = FPDF()
    document.set_font("helvetica")
    for heading, text in sections:
        document.add_page()
        document.start_section(heading)
        for line_number, start in enumerate(range(0, len(text), 80), 1):
            document.text(10, 10 * line_number, text[start : start + 80])
    return bytes(document.output())


def render_docx(sections):
    document = docx.Document()
    for heading, text in sections:
        document.add_heading(heading)
        document.add_paragraph(text)
    return serialize_office_file(document)


def render_pptx(sections):
    presentation = pptx.Presentation()
    for section in sections:
        slide = presentation.slides.add_slide(presentation.slide_layouts[1])
        for placeholder, text in zip(slide.placeholders, section, strict=True):
            placeholder.text = text
    return serialize_office_file(presentation)


def render_notebook(sections):
    cells = [{"cell_type": "markdown", "source": f"# {heading}\n{text}"} for heading, text in sections]
    return json.dumps({"cells": cells}).encode()


RENDERERS = {
    ".txt": partial(render_template, "{}\n\n{}\n\n"),
    ".md": partial(render_template, "# {}\n\n{}\n\n"),
    ".rst": partial(render_template, "{}\n==========\n\n{}\n\n"),
    ".html": partial(render_template, "<h2>{}</h2>\n<p>{}</p>\n"),
    ".py": partial(render_template, "def {}():\n    return '{}'\n\n"),
    ".yaml": partial(render_template, "{}:\n  text: {}\n"),
    ".json": lambda sections: json.dumps({heading: [text] for heading, text in sections}, indent=1).encode(),
    ".csv": partial(render_template, "{},{}\n"),
    ".ipynb": render_notebook,
    ".pdf": render_pdf,
    ".docx": render_docx,
    ".pptx": render_pptx,
}


def print_row(label, measure, inputs):
    """Print the best of several rounds for both inputs, which excludes imports and other programs' load."""
    base_ms, scaled_ms = (min(measure(value) for _ in range(ROUND_COUNT)) for value in inputs)
    print(f"| {label} | {Timing(base_ms)} | {Timing(scaled_ms)} | {scaled_ms / base_ms:.1f} |", flush=True)


def time_on_empty_collection(add):
    with tempfile.TemporaryDirectory() as index, Collection.open(index, start_worker=False) as collection:
        return measure_ms(add, collection)


def time_file(parser_pool, file, content):
    file.write_bytes(content)
    os.utime(file, (1, 1))  # The loader waits for a file that was just modified.

    def add_file(collection):
        assert FileSync(collection, Roots([file.parent]), parser_pool).add_paths([file]).added

    return time_on_empty_collection(add_file)


def time_records(file, sections):
    file.write_bytes(render_template('{{"id": "{}", "text": "{}"}}\n', sections))

    def add_records(collection):
        with open_records(file) as records:
            collection.add(records)

    return time_on_empty_collection(add_records)


def time_inline_documents(documents):
    return time_on_empty_collection(lambda collection: collection.add(documents))


def run_benchmarks(work_directory, parser_pool):
    section_lists = [generate_sections(scale * BASE_SECTION_COUNT) for scale in SCALES]
    print("| Input | Base | Ten times | Ratio |\n|---|---|---|---|")
    for suffix, render in RENDERERS.items():
        measure = partial(time_file, parser_pool, work_directory / f"a{suffix}")
        print_row(f"`{suffix}`", measure, map(render, section_lists))
    single_documents = [[{"id": "a", "text": RENDERERS[".md"](sections).decode()}] for sections in section_lists]
    document_lists = [[{"id": heading, "text": text} for heading, text in sections] for sections in section_lists]
    print_row("One inline document", time_inline_documents, single_documents)
    print_row("100 inline documents", time_inline_documents, document_lists)
    print_row("100 records", partial(time_records, work_directory / "a.jsonl"), section_lists)
    with Collection.open(work_directory / "index", start_worker=False) as collection:
        collection.add(document_lists[-1])
        query_text = " ".join(text for _, text in section_lists[0])
        for length in (80, 800):
            queries = [query_text[: scale * length] for scale in SCALES]
            print_row(f"A query of {length} characters", partial(measure_ms, collection.search), queries)


def main():
    with tempfile.TemporaryDirectory() as work_directory, closing(ParserPool()) as parser_pool:
        run_benchmarks(Path(work_directory).resolve(), parser_pool)


if __name__ == "__main__":
    main()
