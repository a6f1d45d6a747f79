"""The names of the systems that can be evaluated: the search modes, and the variants in baselines.py."""

from lexpand.retrievers.registry import list_modes
from lexpand.schema import HYBRID_MODE

# Every other mode is compared with this one.
BASELINE_MODE = "bm25"
FULL_SPLADE_MODE = "full-splade"
ROUNDED_MODE = "rounded"
DEFAULT_MODES = (BASELINE_MODE, "splade", HYBRID_MODE)


def list_evaluation_modes() -> list[str]:
    return [*list_modes(), FULL_SPLADE_MODE, ROUNDED_MODE]
