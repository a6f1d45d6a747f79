"""Creating test files."""

import json
import os
import sys

import pytest

POSIX_ONLY = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX pipes, symbolic links or signals")


def write_files(directory, contents_by_path):
    for path, content in contents_by_path.items():
        (directory / path).parent.mkdir(parents=True, exist_ok=True)
        (directory / path).write_bytes(content.encode() if isinstance(content, str) else content)


def write_json_lines(file, records):
    file.write_text("".join(json.dumps(record) + "\n" for record in records), encoding="utf-8")
    return file


def create_startup_hook(directory, code):
    """Return a PYTHONPATH with which every Python process runs `code` at start-up."""
    write_files(directory, {"site/sitecustomize.py": f"import os, sys\n{code}"})
    return os.pathsep.join(filter(None, [str(directory / "site"), os.environ.get("PYTHONPATH")]))
