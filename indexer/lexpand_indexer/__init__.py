"""The write side of a collection: ingestion of files and records, and the worker that encodes passages."""
