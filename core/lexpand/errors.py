"""The exception hierarchy. A message names the parameter or resource, its value, and the fix."""

from lexpand import limits


class LexpandError(Exception):
    """The base class of every failure that a user can correct."""

    def __str__(self) -> str:
        return sanitize_message(super().__str__())


class InvalidArgumentError(LexpandError):
    """An argument, a document or an input file is malformed, or exceeds a limit."""


class NotFoundError(LexpandError):
    """A collection, a document or a passage does not exist."""


class ConfigurationError(LexpandError):
    """An environment variable or a configuration file has an invalid value."""


class ModelError(LexpandError):
    """A model cannot be loaded or run, or the collection lacks the vectors that an operation needs."""


class StorageError(LexpandError):
    """The store failed. Raised directly for causes without a subclass, such as missing permissions."""


class CorruptIndexError(StorageError):
    """Stored data is damaged, or was modified by another program."""


class UnsupportedFormatError(StorageError):
    """The collection has a format version that this release can neither read nor migrate."""


class StoreUnavailableError(StorageError):
    """The store is unreachable, is overloaded, or rejects the credentials."""


class DiskFullError(StorageError):
    """The disk is full, or Qdrant has reached its quota."""


class StaleReadError(StorageError):
    """A concurrent write invalidated a multi-step read in a store without transactions."""

    def __str__(self) -> str:
        return "a document was modified repeatedly while it was being read. Try again."


def sanitize_message(message: str) -> str:
    """Elide the middle of an overlong message, so that the fix at its end survives, and escape lone surrogates."""
    if len(message) > limits.MAX_ERROR_CHARS:
        half_length = limits.MAX_ERROR_CHARS // 2
        message = f"{message[: half_length - 1]}…{message[-half_length:]}"
    return message.encode(errors="backslashreplace").decode()
