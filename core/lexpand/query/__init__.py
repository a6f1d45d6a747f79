"""Parsing of queries, quoted phrases and filters."""
