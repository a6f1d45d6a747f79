"""Measuring ranking quality on a dataset in BEIR's layout: a corpus, queries and relevance judgments (qrels)."""
