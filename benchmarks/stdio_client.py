"""A minimal MCP client over stdio, so that the measured time is the server's."""

import json
import os
import subprocess
import sys

from measuring import get_peak_memory_mib

LEXPAND_COMMAND = [sys.executable, "-m", "lexpand_server"]


class StdioClient:
    def __init__(self, command, **environment):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        self.process = subprocess.Popen(command, env=os.environ | environment, **pipes)
        self.last_reply_bytes = 0
        self._request_count = 0
        client_info = {"name": "benchmark", "version": "0"}
        parameters = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client_info}
        self.send_request("initialize", parameters)
        self._write_message({"method": "notifications/initialized"})

    def send_request(self, method, parameters):
        self._request_count += 1
        self._write_message({"id": self._request_count, "method": method, "params": parameters})
        while True:
            line = self.process.stdout.readline()
            message = json.loads(line)
            if "id" in message:  # A message without one is a notification.
                self.last_reply_bytes = len(line)
                return message["result"]

    def call_tool(self, tool, **arguments):
        result = self.send_request("tools/call", {"name": tool, "arguments": arguments})
        assert not result.get("isError"), result
        return result.get("structuredContent")

    def get_peak_memory_mib(self):
        return get_peak_memory_mib(self.process.pid)

    def close(self):
        self.process.communicate()

    def _write_message(self, message):
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self.process.stdin.flush()
