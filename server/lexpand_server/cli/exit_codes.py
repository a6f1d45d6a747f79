"""The exit codes of the `lexpand` command. argparse also exits with 2, for a usage error."""

from enum import IntEnum


class ExitCode(IntEnum):
    SUCCESS = 0
    FAILURE = 1
    # The documents are stored and BM25 finds them, but the worker could not encode them.
    ENCODING_FAILED = 3
    # As in shells, 128 plus the number of SIGINT or SIGPIPE.
    INTERRUPTED = 130
    BROKEN_PIPE = 141
