"""Extraction of text and structure from each file format."""
