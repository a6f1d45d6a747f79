"""Raw JSON-RPC on stdio: malformed lines, and the responses that are outstanding when stdin closes."""

import json
import subprocess
import sys
from functools import partial

import pytest
from mcp.types import INVALID_REQUEST, PARSE_ERROR

from tests.support.corpus import NOTES
from tests.support.files import POSIX_ONLY

INITIALIZE_PARAMS = {
    "protocolVersion": "2025-11-25",
    "capabilities": {},
    "clientInfo": {"name": "test", "version": "0"},
}
HANDSHAKE_LINES = [
    json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": INITIALIZE_PARAMS}),
    json.dumps({"jsonrpc": "2.0", "method": "notifications/initialized"}),
]
# Without a drain timeout, the server hangs if it waits for a response that will never be sent.
SERVER_SCRIPT = """
from lexpand import limits
from lexpand_server.cli.main import main
from lexpand_server.mcp import stdio
limits.MAX_REQUEST_BYTES = 500_000
stdio._DRAIN_TIMEOUT_SECONDS = float("inf")
main()
"""


def format_tool_call(request_id, tool_name, **arguments):
    """Put the id last, as the TypeScript SDK does."""
    params = {"name": tool_name, "arguments": arguments}
    return json.dumps({"method": "tools/call", "params": params, "jsonrpc": "2.0", "id": request_id})


def run_server(index_location, lines, *options, input_file=None, ending="\n"):
    """Send the handshake and `lines` through a pipe or `input_file`, close stdin, and return the responses."""
    command = [sys.executable, "-c", SERVER_SCRIPT, "serve", "--index", index_location, "--no-sync", "--no-worker"]
    requests = ("\n".join([*HANDSHAKE_LINES, *lines]) + ending).encode()
    run = partial(subprocess.run, [*command, *options], stdout=subprocess.PIPE, check=True, timeout=120)
    if input_file:
        input_file.write_bytes(requests)
        with input_file.open("rb") as stdin:
            output = run(stdin=stdin).stdout
    else:
        output = run(input=requests).stdout
    return list(map(json.loads, output.splitlines()))


@POSIX_ONLY
def test_malformed_and_unterminated_lines_all_get_response(notes, root_directory):
    def format_index_call(request_id, **fields):
        return format_tool_call(request_id, "index_documents", documents=[{"id": "a", "text": "river"} | fields])

    documents_as_text = json.dumps([{"id": "a", "text": "river", "title": "\ud800"}])
    invalid_requests = [
        (2, format_tool_call(2, "search", query="\ud800"), "lone surrogate"),
        ("three", format_index_call("three", metadata={"\udcff": 1}), "lone surrogate"),
        (4, format_index_call(4, metadata={"a": float("nan")}), "contains NaN"),
        (5, format_index_call(5, metadata='{"a":' * 5000), "nested less than"),
        (6, format_tool_call(6, "index_documents", documents=documents_as_text), "lone surrogate"),
        (7, format_index_call(7, text="a" * 1_000_000), "is over 500,000 bytes"),
        (8, '{"jsonrpc": "2.0", "id": 8, "params": ' + "[" * 100_000, "nested less than"),
        (None, "[]", "is not a JSON object"),
    ]
    lines = [
        "\r",
        format_tool_call(9, "delete_documents", paths='["/\\udcff"]'),
        *(line for _, line, _ in invalid_requests),
        format_tool_call(10, "search", query="heart"),
    ]
    responses = run_server(notes.index.location, lines, "--root", root_directory, ending="")
    responses_by_id = {response["id"]: json.dumps(response) for response in responses}
    for request_id, _, expected_message in invalid_requests:
        assert expected_message in responses_by_id.pop(request_id)
    assert responses_by_id.keys() == {1, 9, 10}
    assert "health/heart##1" in responses_by_id[10]
    assert notes.status().documents == len(NOTES)


@pytest.mark.parametrize("is_pollable", [True, False], ids=["pipe", "threads, as on Windows"])
def test_invalid_request_and_invalid_json_have_different_error_codes(index_location, tmp_path, is_pollable):
    ping = '{"jsonrpc": "2.0", "id": 2, "method": "ping"}'
    lines = ["[]", f"[{ping}]", "7", "{}", '{"jsonrpc": "2.0", "method": 1}', "[1,", ping]
    responses = run_server(index_location, lines, input_file=None if is_pollable else tmp_path / "requests")
    errors = [(response["id"], response["error"]["code"]) for response in responses if "error" in response]
    assert errors == [(None, INVALID_REQUEST)] * 5 + [(None, PARSE_ERROR)]
    assert {response["id"] for response in responses if "result" in response} == {1, 2}


@pytest.mark.parametrize("canceled_id", [2, "2"])
def test_exit_waits_for_every_response_except_to_canceled_request(index_location, canceled_id):
    cancellations = [
        json.dumps({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": request_id}})
        for request_id in (canceled_id, canceled_id, 99, [])
    ]
    slow_call = format_tool_call(2, "index_documents", documents=NOTES, wait_seconds=40)
    lines = [slow_call, *cancellations, format_tool_call(3, "index_status")]
    assert [response["id"] for response in run_server(index_location, lines)] == [1, 3]


def test_exit_waits_for_slow_result_and_not_for_error_responses(index_location):
    lines = [
        format_tool_call(2, "index_documents", documents=NOTES, wait_seconds=0.3),
        format_tool_call(3, "unknown_tool"),
        '{"jsonrpc": "2.0", "id": 4, "method": "ping", "params": 7}',  # The SDK's reader rejects this itself.
    ]
    has_result_by_id = {response["id"]: "result" in response for response in run_server(index_location, lines)}
    assert has_result_by_id == {1: True, 2: True, 3: False, 4: False}
