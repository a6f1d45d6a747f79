"""The programs in examples/."""

import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES_DIRECTORY = Path(__file__).parents[1] / "examples"


def run_example(file_name, *arguments):
    command = [sys.executable, EXAMPLES_DIRECTORY / file_name, *arguments]
    return subprocess.run(command, check=True, capture_output=True, encoding="utf-8")


@pytest.mark.dense
def test_demo_finds_note_by_expansion_with_empty_stderr(model_directory):
    process = run_example("demo.py")
    assert "1. first-aid.md##1" in process.stdout
    assert 'was added because of "heart"' in process.stdout.lower()
    assert "DENSE: rank 1" in process.stdout
    assert process.stderr == ""


def test_rag_prints_prompt_with_numbered_sources(notes):
    prompt = run_example("rag.py", "--index", notes.index.directory, "cardiac").stdout
    assert '<source number="1" document="health/heart"' in prompt
    assert prompt.endswith("Question: cardiac\n")
