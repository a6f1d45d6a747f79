import os
from contextlib import closing

import pytest

from lexpand import LexpandError, limits
from lexpand_indexer.discovery.roots import Roots
from lexpand_indexer.ingest.loader import LoadRequest
from lexpand_indexer.ingest.parser_pool import ParserPool
from lexpand_indexer.ingest.sync import FileSync
from tests.support.files import write_files
from tests.support.results import get_skip_reasons


def test_parser_over_memory_limit_is_killed_and_its_file_skipped(collection, root_directory, tmp_path, monkeypatch):
    write_files(tmp_path, {"lib/pypdfium2.py": "import time; buffer = b'a' * 300_000_000; time.sleep(100)"})
    write_files(root_directory, {"a.txt": "river", "b.pdf": "stone"})
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "lib"), prepend=os.pathsep)
    monkeypatch.setattr(limits, "MAX_PARSER_MEMORY_BYTES", 250_000_000)
    with closing(ParserPool()) as parser_pool:
        result = FileSync(collection, Roots([root_directory]), parser_pool).add_paths([root_directory])
    skip_reasons = get_skip_reasons(result)
    assert result.added == 1
    assert list(skip_reasons) == ["b.pdf"]
    assert "bytes of memory" in skip_reasons["b.pdf"]


def test_load_batches_fails_after_close(root_directory):
    parser_pool = ParserPool()
    parser_pool.close()
    request = LoadRequest(str(root_directory / "a.txt"), "a.txt", "a.txt", None, "english")
    with pytest.raises(LexpandError, match="stopped"):
        next(parser_pool.load_batches([[request]]))
