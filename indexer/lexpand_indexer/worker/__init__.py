"""The worker, which encodes the passages in the encoding queue."""
