"""The query side of a SPLADE model, and the sparse vectors that its document side produces."""
