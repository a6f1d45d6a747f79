"""The registered retrievers. Each name is a search mode, and a field of `Explanation`."""

from lexpand.retrievers.base import Retriever
from lexpand.retrievers.bm25 import Bm25Retriever
from lexpand.retrievers.dense import DenseRetriever
from lexpand.retrievers.splade import SpladeRetriever
from lexpand.schema import HYBRID_MODE

# Between equal fused scores, the candidate of the earlier retriever ranks first.
RETRIEVERS: dict[str, Retriever] = {"bm25": Bm25Retriever(), "splade": SpladeRetriever(), "dense": DenseRetriever()}


def list_modes() -> list[str]:
    """Return the valid values of `mode`, with the default first."""
    return [HYBRID_MODE, *reversed(RETRIEVERS)]
