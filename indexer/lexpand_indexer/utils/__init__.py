"""General helpers for paths and imports."""
