"""Loading files and records, and keeping a collection in sync with files."""
