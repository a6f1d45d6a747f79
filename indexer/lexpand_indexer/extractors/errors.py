"""The exception that rejects one input file."""

from lexpand.errors import InvalidArgumentError


class RejectedFileError(InvalidArgumentError):
    """A file cannot or must not be indexed.

    The message is a predicate that follows the file's path, such as "is empty, or has no text". A sync stores it as
    the skip reason, and shows it to users.
    """
