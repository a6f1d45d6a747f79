"""The search pipeline: retrieval, penalties and fusion."""
