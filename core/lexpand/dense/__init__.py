"""The query side of a dense model, and the vectors that the model produces for passages."""
