"""A few backward Euler steps, each a sparse solve, whose cost hardly depends on the span.

The steps share one matrix. It is solved by conjugate gradients, with a modified incomplete Cholesky
factor. A library's direct solver takes longer, and its bits depend on the machine's BLAS.
"""

from typing import NamedTuple

import numpy as np
from numba import uint64

from solvers.jit import compiled
from solvers.skip.conduction import Conduction, Faces, margin


class Scheme(NamedTuple):
    """Steps of one length, and the blend of their results that is nearest to the exponential."""

    error: float  # the most that any mode's change is out by, as a share of it
    length: float  # as a share of the span
    weights: tuple[float, ...]


# Minimax fits, under two conditions: an even temperature stays, and heating adds what it should.
SCHEMES = (
    Scheme(0.23, 1.0, (1.0,)),
    Scheme(0.066, 0.4, (-0.5, 1.5)),
    Scheme(0.021, 0.233, (0.283188, -1.858222, 2.575034)),
    Scheme(0.007, 0.375, (0.214864, -2.007086, 4.702914, -1.910692)),
    Scheme(0.001, 0.183, (0.007872, -0.439337, 3.796934, -11.881219, 14.625144, -5.109394)),
)
_TINY = 1e-100  # keeps a decaying sweep clear of subnormal numbers, which are slow


def solve(problem: Conduction, faces: Faces, ticks: int, tolerance: float) -> np.ndarray:
    """The temperatures after `ticks`, with the change right to about `tolerance` of itself."""
    scheme = next((s for s in SCHEMES if s.error <= tolerance), SCHEMES[-1])
    step = scheme.length * ticks
    mass = margin(problem.capacity) / step
    pivots = _factor(mass, *faces)
    now, heating, total = margin(problem.temperature), margin(problem.heating), np.zeros(len(mass))
    work = np.zeros((4, len(mass)))
    # The blend magnifies each step's error.
    each = tolerance / max(abs(weight) for weight in scheme.weights)
    for weight in scheme.weights:
        now += _step(now, heating, mass, pivots, each, *work, *faces)
        total += weight * now
    return total.reshape(-1, faces.width)[1:-1]


@compiled
def _factor(mass: np.ndarray, down: np.ndarray, side: np.ndarray, width: int) -> np.ndarray:
    """The reciprocals of the factor's diagonal, which takes all the dropped fill. 0 in vacuum."""
    pivots = np.zeros(len(mass))
    for i in range(width, len(mass) - width):
        left, up = i - 1, i - width
        own = mass[i] + down[i] + down[up] + side[i] + side[left]
        own -= side[left] * (side[left] + down[left]) * pivots[left]
        own -= down[up] * (down[up] + side[up]) * pivots[up]
        pivots[i] = 1 / max(own, mass[i]) if mass[i] > 0 else 0.0
    return pivots


@compiled
def _step(
    now: np.ndarray,
    heating: np.ndarray,
    mass: np.ndarray,
    pivots: np.ndarray,
    tolerance: float,
    residual: np.ndarray,
    eased: np.ndarray,
    direction: np.ndarray,
    pushed: np.ndarray,
    down: np.ndarray,
    side: np.ndarray,
    width: int,
) -> np.ndarray:
    """The change in one step. It stops once the error's energy is small beside the change's."""
    row, one, end = uint64(width), uint64(1), uint64(len(now) - width)
    change, size, last = np.zeros(len(now)), 0.0, np.inf
    for i in range(row, end):
        own = now[i]
        joules = down[i] * (now[i + row] - own) + down[i - row] * (now[i - row] - own)
        joules += side[i] * (now[i + one] - own) + side[i - one] * (now[i - one] - own)
        residual[i] = joules + heating[i]
    for _ in range(len(now) + 100):
        value = error = 0.0
        for i in range(row, end):
            above = (residual[i] + _TINY + down[i - row] * eased[i - row]) * pivots[i]
            eased[i] = value = above + side[i - one] * pivots[i] * value
        for back in range(row, end):
            i = end + row - one - back
            below = eased[i] + down[i] * pivots[i] * eased[i + row]
            eased[i] = value = below + side[i] * pivots[i] * value
            error += value * residual[i]
        if error <= tolerance * tolerance * size + _TINY:
            break
        keep, last, curvature, size = error / last, error, 0.0, 0.0
        for i in range(row, end):
            direction[i] = eased[i] + keep * direction[i]
        for i in range(row, end):
            own = direction[i]
            lost = down[i] * (own - direction[i + row]) + down[i - row] * (own - direction[i - row])
            lost += side[i] * (own - direction[i + one]) + side[i - one] * (
                own - direction[i - one]
            )
            pushed[i] = lost + mass[i] * own
            curvature += own * pushed[i]
        length = error / curvature
        for i in range(row, end):
            change[i] += length * direction[i]
            residual[i] -= length * pushed[i]
            size += mass[i] * change[i] * change[i]
    return change
