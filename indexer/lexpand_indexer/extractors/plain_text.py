"""Plain text, which has no structure."""

from lexpand_indexer.extractors.content import Content
from lexpand_indexer.extractors.decoding import clean_text, decode_text


def extract_plain_text(data: bytes, _suffix: str) -> Content:
    return Content(clean_text(decode_text(data)))
