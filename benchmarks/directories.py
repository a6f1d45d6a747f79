"""Time a server on a project directory: the first sync, a sync without changes, edits, and idle CPU use.

python benchmarks/directories.py --model MODEL [--directory DIRECTORY] [--semble COMMAND]
"""

import argparse
import importlib.util
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from contextlib import closing
from itertools import product
from pathlib import Path
from string import ascii_lowercase

import psutil
from measuring import measure_ms
from stdio_client import LEXPAND_COMMAND, StdioClient

from lexpand import Collection
from lexpand_indexer.discovery.roots import Roots
from lexpand_indexer.ingest.parser_pool import ParserPool
from lexpand_indexer.ingest.sync import FileSync

IDLE_SECONDS = 20
RUN_COUNT = 15
# These have no digits, which the tokenizer would split off, and which would then match other files.
UNIQUE_WORDS = (f"zq{first}{second}x" for first, second in product(ascii_lowercase, repeat=2))


def measure_median_ms(function, *args, **kwargs):
    return statistics.median(measure_ms(function, *args, **kwargs) for _ in range(RUN_COUNT))


def stat_all_files(directory):
    for parent, _, names in os.walk(directory):
        for name in names:
            os.stat(f"{parent}/{name}")  # noqa: PTH116


def run_command(*command, **environment):
    subprocess.run(command, check=True, capture_output=True, env=os.environ | environment)


def append_unique_word(file):
    word = next(UNIQUE_WORDS)
    with file.open("a", encoding="utf-8") as stream:
        stream.write(f"# {word}\n")
    return word


def start_synced_server(directory, index, model):
    server = StdioClient([*LEXPAND_COMMAND, "serve", "--root", directory, "--index", index, "--model", model])
    while "being indexed" in (server.call_tool("search", query="model")["notice"] or ""):
        time.sleep(0.05)
    return server


def wait_for_hits(server, word, expected_names):
    while True:
        hits = server.call_tool("search", query=word, mode="bm25")["hits"]
        if [Path(hit["document"]).name for hit in hits] == expected_names:
            return
        time.sleep(0.01)


def describe_change_latencies(server, file):
    samples = {"edit": [], "rename": [], "delete": []}
    for _ in range(5):
        copied_file = Path(shutil.copy(file, file.with_name("copy.py")))
        time.sleep(0.5)
        word = append_unique_word(copied_file)
        samples["edit"].append(measure_ms(wait_for_hits, server, word, ["copy.py"]))
        renamed_file = copied_file.rename(file.with_name("renamed.py"))
        samples["rename"].append(measure_ms(wait_for_hits, server, word, ["renamed.py"]))
        renamed_file.unlink()
        samples["delete"].append(measure_ms(wait_for_hits, server, word, []))
    return ", ".join(
        f"{change} {statistics.median(durations):.0f} ms (worst {max(durations):.0f})"
        for change, durations in samples.items()
    )


def time_new_server(directory, file, index, model):
    start_time = time.perf_counter()
    with closing(start_synced_server(directory, index, model)) as server:
        seconds, status = time.perf_counter() - start_time, server.call_tool("index_status")
        print(f"  spawn to searchable: {seconds:.1f} s, {status['documents']:,} files, {status['passages']:,} passages")
        print(f"  until a search reflects it, while the worker runs: {describe_change_latencies(server, file)}")
        print(f"  server memory: {server.get_peak_memory_mib()} MiB")


def time_idle_server(directory, index):
    with closing(start_synced_server(directory, index, index / "missing-model")) as server:  # So no worker runs.
        resync_ms = measure_median_ms(server.call_tool, "index_documents", paths=["."], wait_seconds=0)
        print(f"  index_documents without changes: {resync_ms:.1f} ms")
        time.sleep(5)
        process = psutil.Process(server.process.pid)
        process.cpu_percent()
        time.sleep(IDLE_SECONDS)
        print(f"  idle for {IDLE_SECONDS} s: {process.cpu_percent():.2f}% of a core")


def time_syncs(label, sync, directory, file):
    sync.sync_paths([str(directory)])
    walk_ms = measure_median_ms(stat_all_files, directory)
    resync_ms = measure_median_ms(sync.sync_paths, [str(directory)])
    edit_samples = []
    for _ in range(RUN_COUNT):
        append_unique_word(file)
        time.sleep(0.1)
        edit_samples.append(measure_ms(sync.sync_paths, [str(file)]))
    print(
        f"  {label}: a sync without changes {resync_ms:.1f} ms, {resync_ms / walk_ms:.2f} x os.walk with stat "
        f"({walk_ms:.1f} ms); the sync of one edit {statistics.median(edit_samples):.1f} ms"
    )


def time_syncs_with_and_without_git(directory, file, index):
    with Collection.open(index, start_worker=False) as collection, closing(ParserPool()) as parser_pool:
        sync = FileSync(collection, Roots([directory]), parser_pool, include_roots=True)
        time_syncs("no ignore rules", sync, directory, file)
        run_command("git", "-C", directory, "init")
        run_command("git", "-C", directory, "add", "--all")
        (directory / ".gitignore").write_text("*.log\n*.py[cod]\n/local/\n", encoding="utf-8")
        time_syncs("git's rules", sync, directory, file)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", required=True)
    parser.add_argument("--directory", type=Path, help="Python files to copy and index (default: transformers)")
    parser.add_argument("--semble", help="the peer's executable, installed in a separate environment")
    options = parser.parse_args()
    source = options.directory or Path(importlib.util.find_spec("transformers").origin).parent
    with tempfile.TemporaryDirectory() as temporary_name:
        work_directory = Path(temporary_name).resolve()
        large_project, small_project = Path(shutil.copytree(source, work_directory / "large")), work_directory / "small"
        files_by_size = sorted(large_project.rglob("*.py"), key=lambda file: file.stat().st_size)
        median_paths = [file.relative_to(large_project) for file in files_by_size[len(files_by_size) // 2 :][:10]]
        for path in median_paths:
            (small_project / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(large_project / path, small_project / path)
        for project in (large_project, small_project):
            print(f"{source.name}, {project.name}")
            file, index = project / median_paths[0], work_directory / f"{project.name}-index"
            if options.semble:
                cache = str(work_directory / "semble")
                semble_ms = measure_ms(
                    run_command, options.semble, "search", "model", project, SEMBLE_CACHE_LOCATION=cache
                )
                print(f"  semble search, with no index yet: {semble_ms / 1000:.1f} s")
            index_ms = measure_ms(run_command, *LEXPAND_COMMAND, "index", project, "--no-wait", "--index", index)
            print(f"  lexpand index --no-wait: {index_ms / 1000:.1f} s")
            time_new_server(project, file, work_directory / f"{project.name}-served", options.model)
            time_idle_server(project, index)
            time_syncs_with_and_without_git(project, file, index)


if __name__ == "__main__":
    main()
