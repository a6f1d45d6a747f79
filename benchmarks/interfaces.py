"""End-to-end latency through each interface: stdio, HTTP, the command line and the library."""

import http.client
import json
import shutil
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, closing
from pathlib import Path

from huggingface_hub import snapshot_download
from measuring import ResultRow, summarize_samples, time_interleaved
from stdio_client import LEXPAND_COMMAND, StdioClient

EMPTY_SERVER_COMMAND = [sys.executable, Path(__file__).with_name("empty_server.py")]


def build_serve_command(index, *options):
    return [*LEXPAND_COMMAND, "serve", "--no-sync", "--index", index, *options]


def benchmark_stdio(corpora):
    with (
        closing(StdioClient(build_serve_command(corpora.get_index()))) as server,
        closing(StdioClient(EMPTY_SERVER_COMMAND)) as empty_server,
    ):
        calls = [{"name": "search", "arguments": {"query": query}} for query in corpora.queries]
        replies = [server.send_request("tools/call", call) for call in calls]
        replies.sort(key=lambda reply: len(json.dumps(reply)))
        empty_server.call_tool("set_reply", result=replies[len(replies) // 2])
        functions = {
            "lexpand": lambda query: server.call_tool("search", query=query),
            "empty": lambda query: empty_server.call_tool("get_reply", query=query),
        }
        timings = time_interleaved(functions, corpora.queries * 3)
        max_reply_bytes = len(json.dumps(replies[-1], separators=(",", ":"), ensure_ascii=False).encode())
        note = f"{_compare_memory(server, empty_server)}; the largest reply has {max_reply_bytes:,} bytes"
    yield ResultRow("`search` over stdio", timings["lexpand"], "An empty tool, same reply", timings["empty"], note)


def benchmark_peers(corpora):
    for name, start_peer in (("mcp-server-qdrant", _start_mcp_server_qdrant), ("semble", _start_semble)):
        if not corpora.peer_commands[name]:
            continue
        peer, search_peer = start_peer(corpora, corpora.peer_commands[name])
        with closing(peer), closing(StdioClient(build_serve_command(corpora.get_index()))) as server:
            search_peer("warm up")
            assert peer.last_reply_bytes > 1000, f"{name} returns no hits"
            functions = {"lexpand": lambda query: server.call_tool("search", query=query), name: search_peer}
            timings = time_interleaved(functions, corpora.queries)
            note = _compare_memory(server, peer)
        yield ResultRow("`search` over stdio", timings["lexpand"], name, timings[name], note, is_plotted=True)


def benchmark_startup(corpora):
    size = corpora.sizes[0] if corpora.sizes else None
    command = build_serve_command(corpora.get_index(size))
    samples, empty_samples = [], []
    for query in corpora.queries[:15]:
        samples.append(_time_first_request(command, "tools/call", {"name": "search", "arguments": {"query": query}}))
        empty_samples.append(_time_first_request(EMPTY_SERVER_COMMAND, "tools/list", {}))
    task, baseline = f"Spawn to first result, {corpora.describe_size(size)}", "An empty server, to its tool list"
    yield ResultRow(task, summarize_samples(samples), baseline, summarize_samples(empty_samples))


def benchmark_tools(corpora):
    """Time every tool and command on the dataset's index, with the largest index as the baseline."""
    timings = _time_tools(corpora, None) | _time_commands(corpora, None)
    if not corpora.sizes:
        yield from (ResultRow(task, timing) for task, timing in timings.items())
        return
    size = corpora.sizes[-1]
    large_timings = _time_tools(corpora, size) | _time_commands(corpora, size)
    for task, timing in timings.items():
        yield ResultRow(task, timing, corpora.describe_size(size), large_timings[task])


def _compare_memory(server, baseline_server):
    return f"{server.get_peak_memory_mib():,} against {baseline_server.get_peak_memory_mib():,} MiB"


def _start_mcp_server_qdrant(corpora, command):
    """Start the peer with MiniLM in the directory where FastEmbed looks first. Return its client and a search."""
    directory = corpora.work_directory / "mcp-server-qdrant"
    needs_indexing = not (directory / "built").exists()
    if needs_indexing:
        shutil.rmtree(directory, ignore_errors=True)
        model = snapshot_download("Xenova/all-MiniLM-L6-v2", allow_patterns=["onnx/model.onnx", "*.json", "vocab.txt"])
        model_directory = Path(shutil.copytree(model, directory / "fast-all-MiniLM-L6-v2"))
        (model_directory / "onnx" / "model.onnx").rename(model_directory / "model.onnx")
    peer = StdioClient(
        [command],
        COLLECTION_NAME="a",
        FASTEMBED_CACHE_PATH=str(directory),
        HF_HUB_OFFLINE="1",
        ORT_DISABLE_TELEMETRY="1",
        QDRANT_LOCAL_PATH=str(directory / "data"),
    )
    if needs_indexing:
        for document in corpora.documents:
            peer.call_tool("qdrant-store", information=f"{document.title}\n{document.text}")
        (directory / "built").touch()
    return peer, lambda query: peer.call_tool("qdrant-find", query=query)


def _start_semble(corpora, command):
    """Start the peer with an empty cache. It is fastest right after indexing; later it rescans files per search."""
    directory = corpora.work_directory / "semble"
    shutil.rmtree(directory / "cache", ignore_errors=True)
    (directory / "files").mkdir(parents=True, exist_ok=True)
    for number, document in enumerate(corpora.documents):
        file = directory / "files" / f"{number}.md"
        if not file.exists():
            file.write_text(f"# {document.title}\n\n{document.text}\n", "utf-8")
    peer = StdioClient([command, "--content", "docs"], SEMBLE_CACHE_LOCATION=str(directory / "cache"))
    return peer, lambda query: peer.call_tool("search", query=query, repo=str(directory / "files"))


def _time_first_request(command, method, parameters):
    start_time = time.perf_counter()
    with closing(StdioClient(command)) as client:
        result = client.send_request(method, parameters)
        duration_ms = 1000 * (time.perf_counter() - start_time)
    assert not result.get("isError"), result
    return duration_ms


def _start_http_search(stack, index):
    """Start an HTTP server that `stack` stops, and return a function that searches through it."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        _, port = listener.getsockname()
    command = build_serve_command(index, "--http", f"127.0.0.1:{port}")
    process = stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
    stack.callback(process.terminate)
    connection = stack.enter_context(closing(http.client.HTTPConnection("127.0.0.1", port)))
    headers = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}

    def search(query):
        call = {"name": "search", "arguments": {"query": query}}
        body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}).encode()
        connection.request("POST", "/mcp", body, headers)
        assert b'"hits"' in connection.getresponse().read()

    while process.poll() is None:
        try:
            connection.connect()
            return search
        except ConnectionRefusedError:
            time.sleep(0.1)
    raise RuntimeError(f"the HTTP server exited with code {process.returncode}")


def _find_top_hit_ids(corpora, size, queries):
    with corpora.open_collection(size) as collection:
        return {query: collection.search(query).hits[0].id for query in queries}


def _time_tools(corpora, size):
    index, queries = corpora.get_index(size), corpora.queries[:100]
    hit_ids = _find_top_hit_ids(corpora, size, queries)
    with ExitStack() as stack:
        server = stack.enter_context(closing(StdioClient(build_serve_command(index, "--no-worker"))))
        functions = {
            "`search`": lambda query: server.call_tool("search", query=query),
            "`search` over HTTP": _start_http_search(stack, index),
            "`Collection.search`": stack.enter_context(corpora.open_collection(size)).search,
            "`explain_match`": lambda query: server.call_tool("explain_match", query=query, id=hit_ids[query]),
            "`get_document`": lambda query: server.call_tool("get_document", id=hit_ids[query]),
            "`index_status`": lambda query: server.call_tool("index_status"),
            "`index_documents`, one": lambda query: server.call_tool(
                "index_documents", documents=[{"id": query, "text": query}], wait_seconds=0
            ),
            "`delete_documents`, one": lambda query: server.call_tool("delete_documents", ids=[query]),
        }
        for query in queries:  # Warm-up.
            functions["`search`"](query)
        return time_interleaved(functions, queries)


def _time_commands(corpora, size):
    index, queries = corpora.get_index(size), corpora.queries[:5]
    hit_ids = _find_top_hit_ids(corpora, size, queries)
    record_file = corpora.work_directory / "one.jsonl"
    record_file.write_text('{"id": "one", "text": "one"}', "utf-8")

    def run_command(*arguments):
        subprocess.run([*LEXPAND_COMMAND, *arguments, "--index", index], check=True, capture_output=True)

    functions = {
        "`lexpand search`": lambda query: run_command("search", query),
        "`lexpand explain`": lambda query: run_command("explain", query, hit_ids[query]),
        "`lexpand status`": lambda query: run_command("status"),
        "`lexpand worker`, with an empty queue": lambda query: run_command("worker"),
        "`lexpand index`, one record": lambda query: run_command("index", "--records", record_file, "--no-wait"),
        "`lexpand delete`": lambda query: run_command("delete", "one"),
        "`lexpand install --print`": lambda query: run_command("install", "codex", "--print"),
    }
    return time_interleaved(functions, queries, block_size=1)
