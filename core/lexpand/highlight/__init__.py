"""Hits, snippets and highlighted spans."""
