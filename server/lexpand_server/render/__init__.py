"""Renderers of results: plain text, terminal output and the HTML explanation."""
