"""The entry point of a parser process, and its protocol with `ParserPool`.

The process writes `READY_LINE` to stdout. Then, until stdin closes, it reads a pickled sequence of `LoadRequest`,
writes `FILE_STARTED_BYTE` as it starts on each file, and writes a pickled list of `LoadResult`.
"""

import faulthandler
import os
import pickle
import signal
import sys
from contextlib import suppress
from functools import cache
from typing import BinaryIO

from lexpand import limits
from lexpand.analysis.analyzer import Analyzer
from lexpand_indexer.ingest.loader import LoadRequest, LoadResult, load_file

READY_LINE = b"lexpand: ready\n"
FILE_STARTED_BYTE = b"."
# The exit code with which `faulthandler` terminates the process when one file exceeds the timeout.
TIMEOUT_EXIT_CODE = 1

_STDOUT_DESCRIPTOR = 1
_STDERR_DESCRIPTOR = 2
_get_analyzer = cache(Analyzer)


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C also reaches the parent, which terminates this process.
    with suppress(EOFError, BrokenPipeError), os.fdopen(os.dup(_STDOUT_DESCRIPTOR), "wb") as replies:
        # A parser's output would corrupt the replies. It must not reach the terminal either: it may quote the file.
        for descriptor in (_STDOUT_DESCRIPTOR, _STDERR_DESCRIPTOR):
            os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
        _send_bytes(replies, b"\n" + READY_LINE)  # A library may have printed a partial line while it was imported.
        while True:
            requests = pickle.load(sys.stdin.buffer)
            reply = pickle.dumps([_load_with_timeout(request, replies) for request in requests])
            faulthandler.cancel_dump_traceback_later()
            _send_bytes(replies, reply)


def _load_with_timeout(request: LoadRequest, replies: BinaryIO) -> LoadResult:
    _send_bytes(replies, FILE_STARTED_BYTE)
    # This timer does not need the GIL, so it also terminates a parser that hangs in native code.
    faulthandler.dump_traceback_later(limits.PARSER_TIMEOUT_SECONDS, exit=True)
    try:
        return load_file(request, _get_analyzer(request.language))
    except Exception as error:  # An uncaught exception would also exit with TIMEOUT_EXIT_CODE.
        return LoadResult(skip_reason=f"could not be indexed ({type(error).__name__})")


def _send_bytes(stream: BinaryIO, data: bytes) -> None:
    stream.write(data)
    stream.flush()


if __name__ == "__main__":
    main()
