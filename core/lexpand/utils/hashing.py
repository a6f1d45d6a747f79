"""A text hash that is the same in every process."""

from hashlib import blake2b


def hash_text(text: str) -> int:
    """Return a signed 64-bit hash. Both backends store it, so changing it requires a new format version."""
    return int.from_bytes(blake2b(text.encode(), digest_size=8).digest(), signed=True)
