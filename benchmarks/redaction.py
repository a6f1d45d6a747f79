"""Measure the CPU time of credential redaction on directories and on pathological input, or list the redactions.

python benchmarks/redaction.py [--list] [DIRECTORY...]
"""

import argparse
import time
from pathlib import Path
from unittest import mock

from lexpand.analysis.analyzer import Analyzer
from lexpand_indexer.ingest.loader import LoadRequest, load_file
from lexpand_indexer.redaction.redactor import find_credentials, redact_content

CONTEXT_LENGTH = 50
# Each is repeated to the lengths in INPUT_LENGTHS. In linear time, the second takes five times as long as the first.
PATHOLOGICAL_UNITS = [
    *("a", "key", "password=", "password=$", 'password="', 'password=\\"', "password=>x(", "password value=$ "),
    *("password: |\n ", "password:\n- ", 'password: ["', 'password="""', "secret=<<EOT\n", "password=${password:"),
    *("://a:", "://a:b@", "sk-", "eyJ", "bearer ", "curl -", "mysql ", "cookie: a=", "sess=", "authorization: "),
    *(
        "password>",
        "value:",
        "password=%s\\\n",
        "password | ",
        "kind: Secret\ndata:\n",
        'kind: Secret "data": {',
        " ",
        "\n",
    ),
]
INPUT_LENGTHS = (1_000_000, 5_000_000)


def measure_directory(root, *, list_redactions):
    """Load every file under `root` as the indexer does, and print the fraction of redaction in the CPU time."""
    redaction_seconds = 0.0

    def redact_and_measure(content, path):
        nonlocal redaction_seconds
        start_time = time.process_time()
        result = redact_content(content, path)
        redaction_seconds += time.process_time() - start_time
        if list_redactions:
            print_redactions(content.text, path)
        return result

    analyzer, redaction_count, start_time = Analyzer("english"), 0, time.process_time()
    with mock.patch("lexpand_indexer.ingest.loader.redact_content", redact_and_measure):
        for file in sorted(filter(Path.is_file, root.rglob("*"))):
            path = file.relative_to(root).as_posix()
            redaction_count += load_file(LoadRequest(str(file), path, path, None, "english"), analyzer).redaction_count
    other_seconds = time.process_time() - start_time - redaction_seconds
    print(
        f"{root.name}: {redaction_count} redactions, {redaction_seconds:.2f} s on top of {other_seconds:.2f} s "
        f"(+{redaction_seconds / other_seconds:.1%})"
    )


def print_redactions(text, path):
    for start, end in find_credentials(text, path):
        prefix = text[max(start - CONTEXT_LENGTH, 0) : start].rpartition("\n")[2].lstrip()
        print(f"{path}\t{prefix}«{text[start:end][:CONTEXT_LENGTH]}»".replace("\n", " "))


def measure_pathological_input():
    for unit in PATHOLOGICAL_UNITS:
        durations = []
        for length in INPUT_LENGTHS:
            text, start_time = unit * (length // len(unit)), time.process_time()
            find_credentials(text, "a.yaml")
            durations.append(f"{time.process_time() - start_time:.2f} s")
        print(f"{unit!r:32}", *durations, flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directories", nargs="*", type=Path, help="without any, measure pathological input")
    parser.add_argument("--list", action="store_true", help="print each value; the timing then includes that")
    arguments = parser.parse_args()
    for directory in arguments.directories:
        measure_directory(directory.resolve(), list_redactions=arguments.list)
    if not arguments.directories:
        measure_pathological_input()


if __name__ == "__main__":
    main()
