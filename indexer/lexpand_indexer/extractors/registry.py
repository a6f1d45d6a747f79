"""Selecting an extractor by file suffix. To add a format, add a function to this package and a row to `_FORMATS`."""

from collections.abc import Callable
from pathlib import PurePath
from pkgutil import resolve_name
from typing import NamedTuple

from lexpand_indexer.extractors.content import Content
from lexpand_indexer.extractors.errors import RejectedFileError

# An extractor receives a file's bytes and its lowercase suffix.
type Extractor = Callable[[bytes, str], Content]


class FileFormat(NamedTuple):
    """A file format and its extractor.

    Attributes:
        description: The format's name in skip reasons, after "is not".
        extractor_name: An `Extractor` in this package, as "module:function". It is imported on first use.
        is_rich: Whether a file may be binary, and much larger than its text.
        is_verbatim: Whether a file is its own text, so that it can be indexed as plain text if the parser fails.
    """

    description: str
    extractor_name: str
    is_rich: bool = False
    is_verbatim: bool = False

    def extract_content(self, data: bytes, suffix: str) -> Content:
        """Extract the text and the structure of a file.

        Raises:
            RejectedFileError: `data` is damaged, encrypted or not text, or exceeds a limit.
        """
        extractor: Extractor = resolve_name(f"{__package__}.{self.extractor_name}")
        try:
            return extractor(data, suffix)
        except RejectedFileError:
            raise
        except Exception as error:  # Parsers raise arbitrary exception types for a damaged file.
            if self.is_verbatim:
                return PLAIN_TEXT.extract_content(data, suffix)
            if isinstance(error, RecursionError):
                raise RejectedFileError(f"is nested too deeply to be {self.description}") from error
            raise RejectedFileError(f"is damaged, or is not {self.description} ({type(error).__name__})") from error


PLAIN_TEXT = FileFormat("text", "plain_text:extract_plain_text")
_SOURCE_CODE = FileFormat("source code", "code:extract_code", is_verbatim=True)
_FORMATS = frozendict(
    {
        ".txt .text .log .adoc .org .tex": PLAIN_TEXT,
        ".md .markdown .mdx .mdc .qmd .rmd": FileFormat("Markdown", "markdown:extract_markdown", is_verbatim=True),
        ".rst": FileFormat("reStructuredText", "rst:extract_rst", is_verbatim=True),
        ".html .htm .xhtml": FileFormat("HTML", "html:extract_html"),
        ".csv .tsv": FileFormat("a table", "table:extract_table"),
        ".json .jsonc .jsonl .ndjson": FileFormat("JSON", "code:extract_json", is_verbatim=True),
        ".ipynb": FileFormat("a notebook of format 4", "notebook:extract_notebook", is_rich=True),
        ".pdf": FileFormat("a PDF", "pdf:extract_pdf", is_rich=True),
        ".docx": FileFormat("a Word document", "office:extract_docx", is_rich=True),
        ".pptx": FileFormat("a PowerPoint presentation", "office:extract_pptx", is_rich=True),
    }
)
_FORMATS_BY_SUFFIX = frozendict(
    (suffix, file_format) for suffixes, file_format in _FORMATS.items() for suffix in suffixes.split()
)


def get_file_format(file: PurePath) -> FileFormat:
    """A file without a suffix, such as README, is plain text. A file with an unknown suffix is source code."""
    return _FORMATS_BY_SUFFIX.get(file.suffix.lower(), _SOURCE_CODE) if file.suffix else PLAIN_TEXT
