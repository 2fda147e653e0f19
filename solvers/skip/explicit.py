"""One long explicit step, of many Runge-Kutta-Chebyshev stages.

A plain step is unstable once it outlasts the quickest cell, which in copper is two ticks. The
Chebyshev recurrence stays stable, and its k-th stage reaches as far as k² plain steps. The stages
are summed as the Chebyshev series of the exponential, so the work grows as the root of the span.
"""

import math

import numpy as np
from numba import uint64

from solvers.jit import compiled
from solvers.skip.conduction import Conduction, Faces, margin

_MARGIN = 5  # the error is about this many times the weight of the stages that are left out
_TOGETHER = 12  # stages that pass down the rows one behind another, while those are in the cache


def stages(problem: Conduction, faces: Faces, ticks: int) -> float:
    """About how many stages a span takes."""
    return 3 * math.sqrt(_quickest(problem.capacity.ravel(), *faces) * ticks)


def solve(problem: Conduction, faces: Faces, ticks: int, tolerance: float) -> np.ndarray:
    """The temperatures after `ticks`, with the change right to about `tolerance` of itself."""
    capacity = problem.capacity
    plain_steps = max(_quickest(capacity.ravel(), *faces) * ticks, 1.0)
    weights, reach = _series(plain_steps, tolerance / _MARGIN)
    per_joule = np.divide(ticks / reach, capacity, out=np.zeros(capacity.shape), where=capacity > 0)
    start = margin(problem.temperature)
    total = start * weights[0]
    _run(start, start.copy(), total, margin(per_joule), margin(problem.heating), weights, *faces)
    return total.reshape(-1, faces.width)[1:-1]


def _series(plain_steps: float, left_out: float) -> tuple[np.ndarray, float]:
    """The stages' weights, and the plain steps that they reach: at least `plain_steps`.

    They are the Bessel functions I_k, by Miller's recurrence. Cutting them off shortens their
    reach, so a longer series is tried until it is enough.
    """
    z = plain_steps
    while True:
        count = int(6 * math.sqrt(z)) + 8
        ratios = [0.0]
        for k in range(count, 0, -1):
            ratios.append(z / (2 * k + z * ratios[-1]))
        weights = np.concatenate([[0.5], np.cumprod(ratios[:0:-1])])
        so_far = np.cumsum(weights)
        last = max(int(np.searchsorted(so_far, so_far[-1] * (1 - left_out))), 2)
        weights = weights[: last + 1] / so_far[last]
        reach = float(np.cumsum(weights * np.arange(last + 1) ** 2)[-1])
        if reach >= plain_steps:
            return weights, reach
        z *= 1.02 * plain_steps / reach


@compiled
def _quickest(capacity: np.ndarray, down: np.ndarray, side: np.ndarray, width: int) -> float:
    """The largest share of its difference from its neighbours that a cell loses in a tick."""
    most = 0.0
    for cell in range(len(capacity)):
        i = cell + width
        passes = down[i] + down[cell] + side[i] + side[i - 1]
        if passes > most * capacity[cell]:
            most = passes / capacity[cell]
    return most


@compiled
def _run(
    even: np.ndarray,
    odd: np.ndarray,
    total: np.ndarray,
    per_joule: np.ndarray,
    heating: np.ndarray,
    weights: np.ndarray,
    down: np.ndarray,
    side: np.ndarray,
    width: int,
) -> None:
    """Each stage takes the place of the last but one. Unsigned indices let the loop vectorise."""
    height, row, one = len(total) // width - 2, uint64(width), uint64(1)
    # Looked up, because LLVM gives up its vector loop if it can see that the rows run backward.
    starts = np.zeros(height, np.int64)
    for y in range(height):
        starts[y] = (y + 1) * width
    for first in range(1, len(weights), _TOGETHER):
        count = min(_TOGETHER, len(weights) - first)
        for front in range(height + count - 1):
            for behind in range(max(front - height + 1, 0), min(front + 1, count)):
                stage, start = first + behind, uint64(starts[front - behind])
                now, new = (even, odd) if stage % 2 else (odd, even)
                weight, gain = weights[stage], 2.0 if stage > 1 else 1.0
                for x in range(row):
                    i = start + x
                    own = now[i]
                    joules = down[i] * (now[i + row] - own) + down[i - row] * (now[i - row] - own)
                    joules += side[i] * (now[i + one] - own) + side[i - one] * (now[i - one] - own)
                    value = own + (own - new[i]) + gain * per_joule[i] * (joules + heating[i])
                    new[i] = value
                    total[i] += weight * value
