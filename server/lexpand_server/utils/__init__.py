"""General helpers for files and the process."""
