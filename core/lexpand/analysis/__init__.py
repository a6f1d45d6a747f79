"""Text analysis for BM25: normalization, tokenization, stemming and the occurrence encoding."""
