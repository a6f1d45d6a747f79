"""The document side of a SPLADE model."""
