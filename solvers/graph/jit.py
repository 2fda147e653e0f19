"""The decorator of this package's hand-written loops."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba

from solvers.jit import cached

# numba renews a cached function when its own file changes, but not when a function that it calls
# does, or a constant that it reads. So the name of each cache file holds a digest of all of those.
_SOURCES = (
    "scan",
    "refinement",
    "cells",
    "levels",
    "../units",
    "../rule/constants",
    "../fused/loops",
    "../conversion/step",
    "../conversion/table",
)
_DIGEST = hashlib.sha256(
    b"".join((Path(__file__).parent / f"{name}.py").read_bytes() for name in _SOURCES)
).hexdigest()[:12]


def compiled(function: Callable[..., Any]) -> Any:
    """Compile on first use, cache on disk, and release the GIL."""
    function.__qualname__ += f"_{_DIGEST}"
    return cached(numba.njit, nogil=True, error_model="numpy")(function)
