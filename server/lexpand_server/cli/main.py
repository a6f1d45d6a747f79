"""Running a command, and mapping its exceptions to messages and exit codes."""

import os
import sys
from collections.abc import Sequence
from io import TextIOWrapper

from lexpand.errors import LexpandError
from lexpand_server.cli.exit_codes import ExitCode
from lexpand_server.cli.parser import parse_command
from lexpand_server.render.terminal import print_error


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command in `argv`, by default the process's arguments, and return the exit code.

    Raises:
        SystemExit: With code 0 after `--help`, or with code 2 for a usage error.
    """
    command = parse_command(sys.argv[1:] if argv is None else argv)
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        exit_code = command.run()
        sys.stdout.flush()
    except LexpandError as error:
        print_error(str(error))
        return ExitCode.FAILURE
    except BrokenPipeError:
        # The reader, such as `head`, has closed the pipe. Python flushes stdout again at exit, which would fail too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return ExitCode.BROKEN_PIPE
    except OSError as error:
        print_error(f"{error.filename}: {error.strerror}" if error.filename else str(error))
        return ExitCode.FAILURE
    except KeyboardInterrupt:
        return ExitCode.INTERRUPTED
    return exit_code
