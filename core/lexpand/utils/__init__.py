"""General helpers that know nothing about search."""
