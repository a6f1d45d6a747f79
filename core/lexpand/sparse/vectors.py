"""The stored form of a passage's SPLADE vector."""

import numpy as np
from numpy.typing import NDArray

# One element per token, sorted by token id. `source` is the offset in the indexed text at which the token's logit was
# highest. `literal` marks the passage's own tokens, which are kept even with a weight of 0.
SPARSE_VECTOR_DTYPE = np.dtype([("token", "<u4"), ("weight", "<f4"), ("source", "<u2"), ("literal", "?")])
# The `source` of a token whose logit was highest at a special token, which stands for the whole passage.
WHOLE_PASSAGE_OFFSET = 0xFFFF

type SparseVector = NDArray[np.void]

# Marks a passage that the model failed on. No real vector has an element that is neither weighted nor literal.
QUARANTINED_VECTOR: SparseVector = np.zeros(1, SPARSE_VECTOR_DTYPE)
