"""The client side of the encoding queue: starting the worker process, and waiting for it."""
