"""The few operations that all the physics is written in, and their numpy form.

The physics is branch-free integer code over whole maps. Besides `Ops` it uses only `+ - *`, `abs`,
comparisons, `&` and `|`. numpy and torch run it as it stands; `solvers.fused` traces and compiles
it.

A value is *narrow* (it fits in 32 bits) or *wide* (its magnitude is under 2^53). Mixing the two
gives a wide value. Every division rounds toward zero, so a mirrored map rounds alike.
"""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np

Array = Any  # (batch, height, width), in whatever form the back end keeps it


class Ops(Protocol):
    """What a back end supplies. A plain integer may stand for any argument but the first."""

    rounds: bool  # False for floats that stand in for the integers
    dead_zones: bool  # see `dead_zone`

    def shift(self, x: Array, dy: int, dx: int) -> Array:
        """For each cell, the value at (y + dy, x + dx), or zero beyond the map's edge."""

    def where(self, condition: Array, yes: Array, no: Array) -> Array:
        """`yes` where the condition holds, else `no`."""

    def minimum(self, x: Array, y: Array) -> Array:
        """The smaller of the two."""

    def maximum(self, x: Array, y: Array) -> Array:
        """The larger of the two."""

    def wide(self, x: Array) -> Array:
        """The same value, with room to grow."""

    def narrow(self, x: Array) -> Array:
        """The same value, which must fit in 32 bits."""

    def scale(self, x: Array, factor: Array, bits: int) -> Array:
        """x × factor / 2^bits, as narrow or wide as x. The product must be under 2^53."""

    def divide(self, x: Array, y: Array) -> Array:
        """Wide x over positive y, as a narrow value."""

    def root(self, x: Array) -> Array:
        """The square root of wide x, from 0 to 2^52, as a narrow value."""

    def portion(self, x: Array, part: Array, whole: Array) -> Array:
        """Wide x × part / whole, exactly, however large the product.

        None is negative, `whole` is from 1 to 2^50, and the result is under 2^52.
        """

    def when(
        self, condition: Array, compute: Callable[[], Sequence[Array]], otherwise: Sequence[Array]
    ) -> list[Array]:
        """`compute()` where the condition holds. A back end may skip it everywhere else."""

    def shortcut(
        self, condition: Array, compute: Callable[[], Sequence[Array]], otherwise: Sequence[Array]
    ) -> list[Array]:
        """`compute()`, with the promise that it gives `otherwise` wherever the condition fails."""

    def unless_resting(
        self, compute: Callable[[], Sequence[Array]], resting: Sequence[Array]
    ) -> list[Array]:
        """`compute()`, for liquid or powder. `resting` is what it gives where they lie still.

        A back end that remembers where they did, and that they have not moved since, may skip it.
        """


def clip(ops: Ops, x: Array, low: Array, high: Array) -> Array:
    """x, held from `low` to `high`."""
    return ops.minimum(ops.maximum(x, low), high)


def dead_zone(ops: Ops, width: Array) -> Array:
    """Within this, a rule ignores a change, so that rounding stirs nothing up.

    It is zero for a back end that rounds nothing, and whose gradients would be lost there.
    """
    return width if ops.dead_zones else 0


def total(values: Sequence[Array], zero: Array) -> Array:
    """The sum of the values, or `zero` if there are none."""
    return sum(values[1:], values[0]) if values else zero


class NumpyOps:
    """`Ops` on int32 and int64 arrays."""

    rounds = dead_zones = True
    minimum = staticmethod(np.minimum)
    maximum = staticmethod(np.maximum)

    def shift(self, x: Array, dy: int, dx: int) -> Array:
        height, width = x.shape[-2:]
        out = np.zeros_like(x)
        out[..., max(-dy, 0) : height - max(dy, 0), max(-dx, 0) : width - max(dx, 0)] = x[
            ..., max(dy, 0) : height - max(-dy, 0), max(dx, 0) : width - max(-dx, 0)
        ]
        return out

    def where(self, condition: Array, yes: Array, no: Array) -> Array:
        if isinstance(yes, int) and isinstance(no, int):
            yes = np.int32(yes)
        return np.where(condition, yes, no)

    def wide(self, x: Array) -> Array:
        return x.astype(np.int64, copy=False)

    def narrow(self, x: Array) -> Array:
        return x.astype(np.int32, copy=False)

    def scale(self, x: Array, factor: Array, bits: int) -> Array:
        # Doubles hold these products exactly, and the cast rounds toward zero.
        return (x * (factor * 2.0**-bits)).astype(x.dtype)

    def divide(self, x: Array, y: Array) -> Array:
        return self.narrow(x / y)

    def root(self, x: Array) -> Array:
        return self.narrow(np.sqrt(x))

    def portion(self, x: Array, part: Array, whole: Array) -> Array:
        guess = (x * (part / whole)).astype(np.int64)
        # The guess is off by one at most. Both products may wrap, but their difference is small.
        rest = x * part - guess * whole
        return guess + (rest >= whole) - (rest < 0)

    def when(
        self, condition: Array, compute: Callable[[], Sequence[Array]], otherwise: Sequence[Array]
    ) -> list[Array]:
        if not condition.any():
            return list(otherwise)
        return [np.where(condition, x, y) for x, y in zip(compute(), otherwise, strict=True)]

    def shortcut(
        self, condition: Array, compute: Callable[[], Sequence[Array]], otherwise: Sequence[Array]
    ) -> list[Array]:
        return list(compute() if condition.any() else otherwise)

    def unless_resting(
        self, compute: Callable[[], Sequence[Array]], resting: Sequence[Array]
    ) -> list[Array]:
        return list(compute())
