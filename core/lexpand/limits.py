"""Limits on input and on replies, each with its reason. docs/limits.md lists them for users."""

# Every hit repeats its id. URLs and deep paths fit.
MAX_ID_CHARS = 1024
# English prose of this length fits the 512-token window of most SPLADE models.
MAX_PASSAGE_CHARS = 2000
# The title is indexed with every passage of its document, so it should not outweigh one.
MAX_TITLE_CHARS = 1000
# Several times a long novel. A document is analyzed in memory and written in one transaction.
MAX_DOCUMENT_CHARS = 16_000_000
# Metadata is for filtering, and is returned in full with the document.
MAX_METADATA_BYTES = 64_000
# These two also apply to `where`. Each value is stored under its dotted key, which includes the parent keys.
MAX_METADATA_DEPTH = 32
MAX_KEY_CHARS = 1000
# Enough for a list of 20,000 UUIDs. Each key becomes one condition in a single store query.
MAX_WHERE_BYTES = 1_000_000
MAX_WHERE_KEYS = 100
# PATH_MAX on Linux.
MAX_PATH_CHARS = 4096
# Enough for a pasted stack trace. Search time grows with the number of query terms.
MAX_QUERY_CHARS = 8000
# A glob is matched against every id, and each asterisk adds to that cost.
MAX_GLOB_ASTERISKS = 8

# PDFs, Office files and notebooks are mostly images. Other files are plain text, so MAX_DOCUMENT_CHARS applies.
MAX_RICH_FILE_BYTES = 256_000_000
# An Office file is a zip archive that is decompressed in memory.
MAX_UNCOMPRESSED_BYTES = 512_000_000
# The longest manuals, such as those of processors, have under 20,000 pages.
MAX_PAGES = 50_000
# Parsing needs about 50 times the text's size in memory. Longer text is chunked without its structure.
MAX_OUTLINE_CHARS = 2_000_000
# Each section is at least one passage to encode. Text with more sections is chunked without its structure.
MAX_SECTIONS = 100_000
# A PDF with thousands of pages is parsed in seconds, so a parser that exceeds this on one file has hung.
PARSER_TIMEOUT_SECONDS = 60
# Enough for the largest file, compressed and uncompressed, and for its parse tree.
MAX_PARSER_MEMORY_BYTES = 2_000_000_000
# Records are streamed, so only one record is limited. A JSON escape takes six characters per letter.
MAX_RECORD_CHARS = 100_000_000
# A heading path is indexed with every passage under it. It keeps this many innermost headings, each truncated.
MAX_HEADING_DEPTH = 6
MAX_HEADING_CHARS = 150

# Fusion ranks `RankingConfig.candidate_count` passages per retriever, which must be at least this.
MAX_HITS = 100
# Phrase matching reads the text of each passage that has all words of the phrase, in descending BM25 order.
MAX_PHRASE_CANDIDATES = 5000
MAX_PHRASES = 20
# These three keep a default reply under 8 KiB. VS Code writes larger replies to a file.
DEFAULT_HITS = 5
MAX_SNIPPET_BYTES = 300
MAX_HIT_TITLE_BYTES = 120
# An excerpt stays under the 25,000 tokens that Claude Code accepts from a tool.
MAX_EXCERPT_PASSAGES = 10
DEFAULT_EXCERPT_PASSAGES = 3
# A reply lists this many items of each kind, and only counts the rest.
MAX_LISTED_SKIPS = 20
MAX_LISTED_REDACTED_FILES = 100
MAX_LISTED_MISSING_IDS = 100
# An error message can quote its input. The middle of a longer message is elided.
MAX_ERROR_CHARS = 2000

# Some MCP clients time out after 60 s. Longer work continues in the background after the reply.
CALL_TIMEOUT_SECONDS = 40
# Inline input of this size is durable well within CALL_TIMEOUT_SECONDS. The count also limits ids and paths.
MAX_CALL_DOCUMENTS = 20_000
MAX_CALL_CHARS = 32_000_000
# MAX_CALL_CHARS of text in any script fits in one request.
MAX_REQUEST_BYTES = 128_000_000
