"""Discovery of the files to index."""
