"""Symmetric elimination and substitution, in a fixed order of IEEE operations.

No library's linear algebra is called, and nothing is compiled with fastmath, so no sum is reordered
and no product is fused. Every machine gets the same bits.

Unknowns come in *groups* of three. A *front* is the upper triangle of a matrix whose first `banded`
groups reach at most `TILE` groups ahead, apart from a dense *tail* of all the rest. A banded row
keeps `BAND` columns from its own group on, and then the tail. With no banded groups, it is square.
"""

import numpy as np
from numpy import uint64

from solvers.jit import compiled
from solvers.stress.structure import TILE

BAND = 3 * (TILE + 1)
PIVOT = 6  # a group's own values in a factor: three reciprocals, and three multipliers


@compiled
def eliminate(
    front: np.ndarray, banded: int, first: int, end: int, factor: np.ndarray, spans: np.ndarray
) -> int:
    """Eliminate groups `first` to `end`, in place, and return the multiplications that it took.

    Each group appends its rows of L to `factor`. Its row of `spans` gets how many columns those
    have in the band, where they start in the tail, how many they have there, and their end.
    """
    size, stride = front.shape
    flat, shift = front.reshape(-1), stride - size  # from a tail's unknown to its column
    rows, work = np.empty((3, stride)), 0
    for group in range(first, end):
        k = 3 * group
        own = 0 if group < banded else k + shift
        near, start = 0, max(k + 3, 3 * banded)
        if group < banded:
            near = _reach(front, k, own + 3, own + BAND)
        count = near + _reach(front, k, start + shift, stride)

        r0 = 1.0 / front[k, own]
        l01, l02 = front[k, own + 1] * r0, front[k, own + 2] * r0
        r1 = 1.0 / (front[k + 1, own + 1] - l01 * front[k, own + 1])
        rest = front[k + 1, own + 2] - l01 * front[k, own + 2]
        l12 = rest * r1
        r2 = 1.0 / (front[k + 2, own + 2] - l02 * front[k, own + 2] - l12 * rest)
        at = spans[group - 1, 3] if group else 0
        factor[at], factor[at + 1], factor[at + 2] = r0, r1, r2
        factor[at + 3], factor[at + 4], factor[at + 5] = l01, l02, l12
        at += PIVOT
        for j in range(count):
            column = 3 + j if j < near else start + shift + j - near
            a = front[k, column]
            b = front[k + 1, column] - l01 * a
            c = front[k + 2, column] - l02 * a - l12 * b
            rows[0, j], rows[1, j], rows[2, j] = a, b, c
            factor[at + j] = a * r0
            factor[at + count + j] = b * r1
            factor[at + 2 * count + j] = c * r2
        spans[group, 0], spans[group, 1] = near, start
        spans[group, 2], spans[group, 3] = count - near, at + 3 * count

        for j in range(count):
            a, b, c = rows[0, j], rows[1, j], rows[2, j]
            if a != 0 or b != 0 or c != 0:
                lead = j - j % 3
                row = (k + 3 + j if j < near else start + j - near) * stride
                if j < near:
                    _subtract(flat, row, near - lead, factor, at + lead, count, a, b, c)
                    lead = near
                row += start + shift + lead - near
                _subtract(flat, row, count - lead, factor, at + lead, count, a, b, c)
                work += 3 * (count - j)
    return work


@compiled
def _reach(front: np.ndarray, k: int, start: int, end: int) -> int:
    """How many of these columns a group's rows need, in whole groups."""
    while end > start and not (front[k, end - 1] or front[k + 1, end - 1] or front[k + 2, end - 1]):
        end -= 1
    return (end - start + 2) // 3 * 3


@compiled
def _subtract(
    into: np.ndarray,
    start: int,
    count: int,
    factor: np.ndarray,
    at: int,
    pitch: int,
    a: float,
    b: float,
    c: float,
) -> None:
    """Take a mix of three rows of a factor from a run of values."""
    # Unsigned indices cannot wrap round, and that lets the loop be vectorised.
    to, first, step = uint64(start), uint64(at), uint64(pitch)
    second, third = first + step, first + step + step
    for j in range(uint64(count)):
        into[to + j] -= a * factor[first + j] + b * factor[second + j] + c * factor[third + j]


@compiled
def push(factor: np.ndarray, spans: np.ndarray, vector: np.ndarray) -> None:
    """Forward substitution, in place. What is left past the eliminated groups loads the ports."""
    at = 0
    for group in range(len(spans)):
        k, near, start, far = 3 * group, spans[group, 0], spans[group, 1], spans[group, 2]
        a = vector[k]
        b = vector[k + 1] - factor[at + 3] * a
        c = vector[k + 2] - factor[at + 4] * a - factor[at + 5] * b
        vector[k], vector[k + 1] = a * factor[at], b * factor[at + 1]
        vector[k + 2] = c * factor[at + 2]
        _subtract(vector, k + 3, near, factor, at + PIVOT, near + far, a, b, c)
        _subtract(vector, start, far, factor, at + PIVOT + near, near + far, a, b, c)
        at = spans[group, 3]


@compiled
def pull(
    factor: np.ndarray, spans: np.ndarray, pushed: np.ndarray, ports: np.ndarray
) -> np.ndarray:
    """Back substitution: all of a front's unknowns, as (groups, 3), from how its ports move."""
    x = pushed.copy()
    for port in range(len(ports)):
        for i in range(3):
            x[3 * (len(spans) + port) + i] = ports[port, i]
    for group in range(len(spans) - 1, -1, -1):
        k, near, far = 3 * group, spans[group, 0], spans[group, 2]
        at, step = spans[group - 1, 3] if group else 0, uint64(near + far)
        a, b, c = x[k], x[k + 1], x[k + 2]
        one, two = uint64(1), uint64(2)
        for tail in (1, 0):
            first = uint64(at + PIVOT + near * tail)
            source = uint64(spans[group, 1] if tail else k + 3)
            for _ in range((far if tail else near) // 3):
                u, v, w = x[source], x[source + one], x[source + two]
                second, third = first + step, first + step + step
                a -= factor[first] * u + factor[first + one] * v + factor[first + two] * w
                b -= factor[second] * u + factor[second + one] * v + factor[second + two] * w
                c -= factor[third] * u + factor[third + one] * v + factor[third + two] * w
                first, source = first + one + two, source + one + two
        b -= factor[at + 5] * c
        x[k], x[k + 1], x[k + 2] = a - factor[at + 3] * b - factor[at + 4] * c, b, c
    return x.reshape((-1, 3))


@compiled
def match(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, int]:
    """Two lists of ports as one front's groups, with those that they share at its start.

    Returns the groups of each list, the names of the ports that are left, and how many are shared.
    """
    left, right = np.full(len(first), -1, np.int64), np.full(len(second), -1, np.int64)
    shared = 0
    for i in range(len(first)):
        for j in range(len(second)):
            if first[i] == second[j]:
                left[i] = right[j] = shared
                shared += 1
    names, count = np.empty(len(first) + len(second) - 2 * shared, np.int64), 0
    for own, groups in ((first, left), (second, right)):
        for i in range(len(own)):
            if groups[i] < 0:
                names[count], groups[i] = own[i], shared + count
                count += 1
    return left, right, names, shared


@compiled
def add_stiffness(front: np.ndarray, groups: np.ndarray, stiffness: np.ndarray) -> None:
    """Add a part's stiffness to a square front, at these groups."""
    at = 0
    for i in range(3 * len(groups)):
        row = 3 * groups[i // 3] + i % 3
        for j in range(i, 3 * len(groups)):
            column = 3 * groups[j // 3] + j % 3
            front[min(row, column), max(row, column)] += stiffness[at]
            at += 1


@compiled
def take_stiffness(front: np.ndarray, stiffness: np.ndarray, count: int) -> None:
    """Copy the triangle of the last `count` unknowns, row by row."""
    (size, stride), at = front.shape, 0
    for i in range(count):
        for j in range(i, count):
            stiffness[at] = front[size - count + i, stride - count + j]
            at += 1


@compiled
def add_loads(vector: np.ndarray, groups: np.ndarray, pushed: np.ndarray) -> None:
    """Add what a part pushed out to its ports, at these groups."""
    start = len(pushed) - 3 * len(groups)
    for port in range(len(groups)):
        for i in range(3):
            vector[3 * groups[port] + i] += pushed[start + 3 * port + i]
