"""The embedded backend: SQLite is the source of truth, and segment files derived from it hold the inverted indexes."""
