"""Tuning of the C memory allocator."""

import numpy as np

_ALLOCATOR_PRIMING_BYTES = 4 << 20


def raise_malloc_trim_threshold() -> None:
    """Make glibc keep the memory of a search's temporary arrays. This affects the whole process.

    glibc returns free heap memory to the system once it exceeds twice the largest memory-mapped allocation freed so
    far (see M_MMAP_THRESHOLD in mallopt(3)). Each search of a large index would then page-fault its arrays in again,
    which takes as long as scoring. Allocating and freeing one large array raises that threshold. The array's pages are
    never touched, so this costs almost nothing, and other allocators are unaffected.
    """
    np.empty(_ALLOCATOR_PRIMING_BYTES, np.uint8)
