"""The loops that run a tape's instructions forward, and their gradients backward.

A row of `code` is (op, entries, result, x, y, z), where the last four are places in `values`, or
for a link, in `links`. Places are unsigned, or numba would test each index and not vectorise.
"""

import numba
import numpy as np

from solvers.jit import cached
from training.far import tape

_loops = cached(numba.njit, nogil=True, error_model="numpy")
_ZERO, _ONE, _TWO = np.float32(0), np.uint64(1), np.uint64(2)


@_loops
def forward(code: np.ndarray, numbers: np.ndarray, v: np.ndarray, links: np.ndarray) -> None:
    """Fill in the values `v`."""
    for row in range(len(code)):
        op, n, o, x, y, z = code[row]
        a, b = numbers[row]
        if op == tape.ADD:
            for i in range(n):
                v[o + i] = a * v[x + i] + b * v[y + i]
        elif op == tape.MUL:
            for i in range(n):
                v[o + i] = a * v[x + i] * v[y + i]
        elif op == tape.DIV:
            for i in range(n):
                v[o + i] = v[x + i] / v[y + i] * a
        elif op == tape.MIN:
            for i in range(n):
                v[o + i] = min(a * v[x + i], b * v[y + i])
        elif op == tape.ABOVE:
            for i in range(n):
                v[o + i] = a * v[x + i] > b * v[y + i]
        elif op == tape.REACHES:
            for i in range(n):
                v[o + i] = a * v[x + i] >= b * v[y + i]
        elif op == tape.SELECT:
            for i in range(n):
                yes, no = a * v[x + i], b * v[y + i]
                v[o + i] = yes if v[z + i] > 0 else no
        elif op == tape.TAKE:
            for i in range(n):
                v[o + i] = v[x + links[z + i]]
        elif op == tape.COLLECT:
            for i in range(n):
                v[o + i] = 0
            for i in range(y):  # the entries of the link
                v[o + links[z + i]] += v[x + i]
        elif op == tape.TWIN:
            for i in range(n // _TWO):
                j = _TWO * i
                v[o + j], v[o + j + _ONE] = v[x + j + _ONE], v[x + j]
        elif op == tape.CLIP:
            for i in range(n):
                v[o + i] = a * v[x + i]
        else:
            for i in range(n):
                v[o + i] = min(max(v[x + i], _ZERO), b)


@_loops
def backward(
    code: np.ndarray,
    numbers: np.ndarray,
    v: np.ndarray,
    links: np.ndarray,
    places: np.ndarray,
    g: np.ndarray,
) -> None:
    """Pass each gradient in `g` on to its operands, and clear it.

    A row of `places` is where in `g` those of the result, x and y lie. Zero stands for none.
    """
    for row in range(len(code) - 1, -1, -1):
        op, n, o, x, y, z = code[row]
        a, b = numbers[row]
        own, to_x, to_y = places[row]
        for side in range(2):
            to, k, other = (to_y, b, x) if side else (to_x, a, y)
            if not to:
                continue
            if op == tape.ADD:
                for i in range(n):
                    g[to + i] += k * g[own + i]
            elif op == tape.MUL:
                for i in range(n):
                    g[to + i] += a * v[other + i] * g[own + i]
            elif op == tape.DIV and side:
                for i in range(n):
                    g[to + i] -= g[own + i] * v[o + i] / v[y + i]
            elif op == tape.DIV:
                for i in range(n):
                    g[to + i] += a * g[own + i] / v[y + i]
            elif op == tape.MIN:
                first, second = (_ZERO, k) if side else (k, _ZERO)
                for i in range(n):
                    g[to + i] += g[own + i] * (first if a * v[x + i] <= b * v[y + i] else second)
            elif op == tape.SELECT:
                first, second = (_ZERO, k) if side else (k, _ZERO)
                for i in range(n):
                    g[to + i] += g[own + i] * (first if v[z + i] > 0 else second)
            elif op == tape.TAKE:
                for i in range(n):
                    g[to + links[z + i]] += g[own + i]
            elif op == tape.COLLECT:
                for i in range(y):
                    g[to + i] += g[own + links[z + i]]
            elif op == tape.TWIN:
                for i in range(n // _TWO):
                    j = _TWO * i
                    g[to + j] += g[own + j + _ONE]
                    g[to + j + _ONE] += g[own + j]
            elif op == tape.CLIP:
                for i in range(n):
                    slope = g[own + i]
                    g[to + i] += a * min(max(slope, -b), b) if slope == slope else _ZERO
            elif op == tape.CLAMP:
                for i in range(n):
                    slope = g[own + i]
                    g[to + i] += slope if (v[x + i] > 0) & (v[x + i] < b) else _ZERO
            else:  # as `nca.network.Gate`
                for i in range(n):
                    slope, over = g[own + i], v[x + i] - min(max(v[x + i], _ZERO), b)
                    g[to + i] += slope if over * slope >= 0 else _ZERO
        for i in range(n if own else n - n):
            g[own + i] = 0
