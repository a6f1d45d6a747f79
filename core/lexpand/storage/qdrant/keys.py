"""The payload keys. The strings are the stored format, and do not follow renames in the code."""

from typing import NamedTuple

from lexpand.storage.records import IndexField

# Every point but the meta point has a `PointKind`.
KIND = "kind"
# An absolute path: the source file of a passage's document, or the path that a record is about.
FILE = "file"

# A passage's own fields.
NUMBER = "number"
START = "start"
UNIT = "unit"
FIRST_UNIT = "first"
LAST_UNIT = "last"
HEADING_PATH = "trail"
TEXT = "text"
# The key of each field of `Passage`.
PASSAGE_FIELDS = {
    "number": NUMBER,
    "start": START,
    "unit": UNIT,
    "first_unit": FIRST_UNIT,
    "last_unit": LAST_UNIT,
    "heading_path": HEADING_PATH,
    "text": TEXT,
}

# A passage's analysis.
OCCURRENCES = "occurrences"
TOKEN_COUNT = "length"
TEXT_HASH = "fingerprint"

# A passage's state in the encoding queue. A model tag is empty, and its vector absent, until it is first encoded.
MODEL_TAG = "model"
VECTOR = "expansions"
DENSE_MODEL_TAG = "dense_tag"
DENSE_VECTOR = "dense"
LEASE_EXPIRY = "lease"
LEASE_OWNER = "holder"

# The fields of a document, repeated in each of its passages.
DOCUMENT_ID = "document"
DOCUMENT_HASH = "origin"
VERSION = "stamp"
PASSAGE_COUNT = "count"
TITLE = "title"
EXTENSION = "suffix"
METADATA_HASHES = "fields"

# The fields of a document that only its head, the first passage, has.
DIGEST = "digest"
METADATA = "metadata"

# A file record.
STAT_SIGNATURE = "seen"
SKIP = "skip"
DISPLAY_PATH = "name"

# A path rule.
IS_INCLUDED = "wanted"

# A root's record.
ROOT_IDENTITY = "identity"

# A query encoder's record.
TOKENIZER = "tokenizer"
QUERY_WEIGHTS = "query_weights"

# A page of the token table. It also has the table's `VERSION`, as does the meta point.
TABLE_ROWS = "rows"

# The meta point.
FORMAT_VERSION = "format"
LANGUAGE = "language"
TOKEN_TABLE = "table"
TABLE_MODEL_TAG = "table_tag"
# The number of dense vectors ever written. Concurrent workers can undercount.
DENSE_WRITE_COUNT = "dense_writes"
DENSE_WRITE_COUNT_AT_FIT = "dense_writes_at_fit"
HEARTBEAT_TIME = "attended"
SYNC_REVISION = "choices"
# Random tokens. The first changes with any write of documents or vectors, the second with a write of documents, and
# the third when a new version of a document replaces an old one.
GENERATION = "generation"
DOCUMENTS_GENERATION = "documents"
REPLACEMENT_GENERATION = "swap"


class FieldKeys(NamedTuple):
    """The keys of one vector field: two in each passage, and four in the meta point.

    Attributes:
        known_tags: The tags of all models that have ever been active.
    """

    model_tag: str
    vector: str
    active_model: str
    requested_model: str
    known_tags: str
    worker_status: str


FIELD_KEYS = {
    IndexField.SPARSE_VECTORS: FieldKeys(MODEL_TAG, VECTOR, "model", "requested", "tags", "worker"),
    IndexField.DENSE_VECTORS: FieldKeys(
        DENSE_MODEL_TAG, DENSE_VECTOR, "dense_model", "dense_requested", "dense_tags", "dense_worker"
    ),
}
