"""The SQL schema, and the query fragments that depend on it.

Stored names are part of the format. These have other names in the code:

    passages.key              row id
    passages.first, last      first_unit, last_unit
    passages.tiebreak         sort key
    passages.fingerprint      hash of the indexed text
    passages.serial           sequence number of the passage's SPLADE vector
    passages.trail            heading_path
    fields                    flattened metadata, for `where`
    expansions                sparse vectors
    set_aside                 quarantined vectors
    files.stamp, name         stat_signature, display_path
    choices, choices.wanted   path rules, is_included
    segments.leg              IndexField
    segments.first, last      range of sequence numbers
"""

from typing import NamedTuple

from lexpand.sparse.vectors import QUARANTINED_VECTOR
from lexpand.storage.records import IndexField

# Raising it requires an entry in migrations.py, and a new sample in tests/durability/formats.
FORMAT_VERSION = 6

# Takes the values as one JSON array, so SQLite's limit on the number of parameters does not apply.
IN_JSON_ARRAY = "IN (SELECT value FROM json_each(?))"
IS_QUARANTINED = f"expansions = x'{QUARANTINED_VECTOR.tobytes().hex()}'"
PASSAGES_WITH_DOCUMENTS = "passages JOIN documents ON documents.key = passages.document"
# The conditions of the encoding queue. A query must repeat one verbatim to use its partial index.
LACKS_FINAL_VECTOR = "(serial IS NULL OR provisional)"
LACKS_DENSE_VECTOR = "dense_serial IS NULL"
LACKS_ONLY_DENSE_VECTOR = "dense_serial IS NULL AND serial IS NOT NULL AND NOT provisional"


class VectorTable(NamedTuple):
    """The table of a field's vectors. `sequence_column` is its key, and also a column of `passages`."""

    name: str
    sequence_column: str
    blob_column: str


VECTOR_TABLES = {
    IndexField.SPARSE_VECTORS: VectorTable("expansions", "serial", "expansions"),
    IndexField.DENSE_VECTORS: VectorTable("dense_vectors", "dense_serial", "vector"),
}

# What format 6 adds. New collections and the migration both run these.
FORMAT_6_STATEMENTS = [
    "ALTER TABLE passages ADD COLUMN dense_serial INTEGER",
    "ALTER TABLE passages ADD COLUMN provisional INTEGER NOT NULL DEFAULT 0",
    "ALTER TABLE passages ADD COLUMN prose INTEGER NOT NULL DEFAULT 0",
    f"CREATE INDEX splade_queue ON passages (prose) WHERE {LACKS_FINAL_VECTOR}",
    f"CREATE INDEX dense_queue ON passages (prose) WHERE {LACKS_DENSE_VECTOR}",
    f"CREATE INDEX dense_only_queue ON passages (dense_serial, serial, provisional) WHERE {LACKS_ONLY_DENSE_VECTOR}",
    "CREATE INDEX provisional_passages ON passages (provisional) WHERE provisional",
    "CREATE INDEX passages_by_dense_serial ON passages (dense_serial) WHERE dense_serial IS NOT NULL",
    "CREATE INDEX dense_by_fingerprint ON passages (fingerprint) WHERE dense_serial IS NOT NULL",
    "CREATE TABLE dense_vectors (dense_serial INTEGER PRIMARY KEY, vector BLOB NOT NULL)",
    """CREATE TRIGGER drop_dense_vector AFTER DELETE ON passages
    BEGIN DELETE FROM dense_vectors WHERE dense_serial = old.dense_serial; END""",
    "CREATE TABLE token_table (page INTEGER PRIMARY KEY, rows BLOB NOT NULL)",
]

SCHEMA = f"""
-- A passage and its vector take about 3 KB each, so few rows need an overflow page.
PRAGMA page_size = 16384;
PRAGMA journal_mode = WAL;
PRAGMA user_version = {FORMAT_VERSION};

CREATE TABLE meta (name TEXT PRIMARY KEY, value);
INSERT INTO meta (name, value) VALUES ('generation', 0), ('documents', 0);

CREATE TABLE documents (
    key INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    title TEXT NOT NULL,
    file TEXT UNIQUE,
    digest BLOB NOT NULL,
    metadata TEXT NOT NULL
);

CREATE TABLE fields (
    document INTEGER NOT NULL REFERENCES documents ON DELETE CASCADE,
    name TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (document, name, value)
) WITHOUT ROWID;
CREATE INDEX fields_by_value ON fields (name, value);

CREATE TABLE passages (
    key INTEGER PRIMARY KEY AUTOINCREMENT,
    document INTEGER NOT NULL REFERENCES documents ON DELETE CASCADE,
    number INTEGER NOT NULL,
    start INTEGER NOT NULL,
    unit TEXT NOT NULL,
    first INTEGER NOT NULL,
    last INTEGER NOT NULL,
    tiebreak INTEGER NOT NULL,
    fingerprint INTEGER NOT NULL,
    serial INTEGER,
    trail TEXT NOT NULL,
    text TEXT NOT NULL,
    occurrences BLOB NOT NULL
);
CREATE UNIQUE INDEX passages_by_document ON passages (document, number);
CREATE INDEX passages_by_serial ON passages (serial);
CREATE INDEX passages_by_fingerprint ON passages (fingerprint) WHERE serial IS NOT NULL;

-- Vectors have their own table, because passage rows that grew after insertion would leave their pages half empty.
CREATE TABLE expansions (serial INTEGER PRIMARY KEY, expansions BLOB NOT NULL);
CREATE INDEX set_aside ON expansions (serial) WHERE {IS_QUARANTINED};
CREATE TRIGGER drop_expansions AFTER DELETE ON passages BEGIN DELETE FROM expansions WHERE serial = old.serial; END;

CREATE TABLE files (path TEXT PRIMARY KEY, stamp TEXT NOT NULL, skip TEXT, name TEXT) WITHOUT ROWID;
CREATE INDEX skipped_files ON files (path, name, skip) WHERE skip IS NOT NULL;
CREATE TRIGGER drop_file AFTER DELETE ON documents BEGIN DELETE FROM files WHERE path = old.file; END;

CREATE TABLE choices (path TEXT PRIMARY KEY, wanted INTEGER NOT NULL) WITHOUT ROWID;

CREATE TABLE segments (
    leg TEXT NOT NULL,
    first INTEGER NOT NULL,
    last INTEGER NOT NULL,
    size INTEGER NOT NULL,
    file TEXT NOT NULL,
    deleted BLOB NOT NULL,
    PRIMARY KEY (leg, first)
) WITHOUT ROWID;

{";".join(FORMAT_6_STATEMENTS)};
"""
