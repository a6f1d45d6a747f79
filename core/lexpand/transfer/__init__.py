"""Copying and exporting collections."""
