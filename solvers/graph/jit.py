"""The decorator of this package's hand-written loops."""

from solvers.jit import compiled

__all__ = ["compiled"]
