"""The entry point of the `lexpand` script and of `python -m lexpand_server`."""

import sys

from lexpand_server.cli.main import main

__all__ = ["main"]

if __name__ == "__main__":
    sys.exit(main())
