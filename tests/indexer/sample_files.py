"""Building sample files in memory, and loading them in the test process."""

import io
from pathlib import PurePath

from fpdf import FPDF

from lexpand.analysis.analyzer import Analyzer
from lexpand_indexer.extractors.registry import get_file_format
from lexpand_indexer.ingest.loader import LoadRequest, load_file


def serialize_office_file(document):
    stream = io.BytesIO()
    document.save(stream)
    return stream.getvalue()


def build_pdf(*pages):
    """Each page is a list of lines. A line in uppercase also gets a bookmark."""
    document = FPDF()
    document.set_font("helvetica")
    for lines in pages:
        document.add_page()
        for line in lines:
            if line.isupper():
                document.start_section(line.strip("1. "))
            document.cell(text=line, new_x="LMARGIN", new_y="NEXT")
    return bytes(document.output())


def extract_content(file_name, data):
    path = PurePath(file_name)
    return get_file_format(path).extract_content(data, path.suffix)


def load_sample_file(directory, file_name, stored_digest=None):
    request = LoadRequest(str(directory / file_name), file_name, file_name, stored_digest, "english")
    return load_file(request, Analyzer("english"))
