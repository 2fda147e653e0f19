"""The cheapest finite elements: each node of a mesh is one rigid piece, and each edge a spring.

That finds how the loads pass through a map, but not the peaks of stress within a piece. As in
`fronts`, the order of operations is fixed.
"""

import numpy as np

from solvers.jit import compiled
from solvers.stress import mesh as m


def forces_between(mesh: m.Mesh, table: np.ndarray) -> np.ndarray:
    """(E, 3): the force to the right, the force down and the moment that each tail gives its head.

    `table` is the structure's. Every node must have a path to a wall.
    """
    nodes, edges = mesh.nodes, mesh.edges
    springs, levers, ranks = _measure(nodes, edges, table)
    order = np.empty(len(nodes) + 1, np.int32)  # the last entry stands for `GROUND`
    order[np.argsort(ranks, kind="stable")], order[m.GROUND] = np.arange(len(nodes)), m.GROUND
    ends, motion = order[edges[:, [m.TAIL, m.HEAD]]], np.zeros((len(nodes) + 1, 3))
    motion[order[:-1], :2] = nodes[:, [m.PUSH_X, m.PUSH_Y]]
    _solve(*_factor(ends, springs, levers, len(nodes)), motion)
    at_faces = motion[ends]
    at_faces[..., :2] += levers * at_faces[..., 2:]
    return springs * (at_faces[:, 0] - at_faces[:, 1])


@compiled
def _measure(
    nodes: np.ndarray, edges: np.ndarray, table: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each edge's three stiffnesses, how its middle moves as each end turns, and each node's rank.

    Nodes beside rounder lines are eliminated later, which is nested dissection.
    """
    springs, levers = np.empty((len(edges), 3)), np.zeros((len(edges), 2, 2))
    ranks = np.zeros(len(nodes), np.int16)
    for edge in range(len(edges)):
        down, line, width = edges[edge, m.DOWN], edges[edge, m.LINE], edges[edge, m.WIDTH]
        middle, give = edges[edge, m.FIRST] + width / 2, 0.0
        for end in range(2):
            node = edges[edge, m.TAIL + end]
            if node != m.GROUND:
                along, across = line - nodes[node, m.X + down], middle - nodes[node, m.Y - down]
                levers[edge, end, 0] = -along if down else -across
                levers[edge, end, 1] = across if down else along
                give += max(abs(along), 0.5) / table[int(nodes[node, m.KIND]), 0]
        springs[edge, 0] = springs[edge, 1] = width / give
        springs[edge, 2] = width / give * width * width / 12
        head = edges[edge, m.HEAD]
        if min(edges[edge, m.TAIL], head) != m.GROUND:
            ranks[head] = max(ranks[head], 2 * (line & -line) + down)
    return springs, levers, ranks


@compiled
def _couple(spring: np.ndarray, a: np.ndarray, b: np.ndarray, sign: float, out: np.ndarray) -> None:
    """Add one spring's stiffness between the pieces with these two levers."""
    for axis in range(2):
        own = sign * spring[axis]
        out[axis, axis] += own
        out[axis, 2] += own * b[axis]
        out[2, axis] += own * a[axis]
        out[2, 2] += own * a[axis] * b[axis]
    out[2, 2] += sign * spring[2]


@compiled
def _invert(block: np.ndarray) -> None:
    """In place, by Gauss-Jordan. It is positive definite, so no pivoting is needed."""
    for k in range(3):
        pivot, block[k, k] = 1 / block[k, k], 1.0
        for j in range(3):
            block[k, j] *= pivot
        for i in range(3):
            if i != k:
                factor, block[i, k] = block[i, k], 0.0
                for j in range(3):
                    block[i, j] -= factor * block[k, j]


@compiled
def _pattern(ends: np.ndarray, count: int) -> tuple[np.ndarray, ...]:
    """Each row's edges as a linked list, the elimination tree, and where each column starts."""
    newest, older = np.full(count, -1), np.full(len(ends), -1)
    for edge in range(len(ends)):
        low, high = min(ends[edge, 0], ends[edge, 1]), max(ends[edge, 0], ends[edge, 1])
        if low != m.GROUND:
            older[edge], newest[high] = newest[high], edge
    parents, seen, starts = np.full(count, -1), np.arange(count), np.zeros(count + 1, np.int64)
    for row in range(count):
        edge = newest[row]
        while edge >= 0:
            column = np.int64(min(ends[edge, 0], ends[edge, 1]))
            while seen[column] != row:
                parents[column] = row if parents[column] < 0 else parents[column]
                starts[column + 1] += 1
                seen[column], column = row, parents[column]
            edge = older[edge]
    return newest, older, parents, starts.cumsum()


@compiled
def _factor(
    ends: np.ndarray, springs: np.ndarray, levers: np.ndarray, count: int
) -> tuple[np.ndarray, ...]:
    """L D Lᵀ in blocks of 3×3, a row at a time: L by columns, and then D's inverses."""
    newest, older, parents, starts = _pattern(ends, count)
    pivots, work = np.zeros((count + 1, 3, 3)), np.zeros((count, 3, 3))
    for edge in range(len(ends)):
        for end in range(2):
            lever = levers[edge, end]
            _couple(springs[edge], lever, lever, 1.0, pivots[ends[edge, end]])
    rows, blocks = np.empty(starts[-1], np.uint32), np.zeros((starts[-1], 3, 3))
    filled, seen, path = starts.copy(), np.full(count, -1), np.empty(count, np.int64)
    flat, sums = blocks.reshape(-1), work.reshape(-1)
    for row in range(count):
        # Its entries are the paths from its edges up the tree.
        edge, first, seen[row] = newest[row], count, row
        while edge >= 0:
            low = int(ends[edge, 1] < ends[edge, 0])
            column, length = np.int64(ends[edge, low]), 0
            _couple(springs[edge], levers[edge, low], levers[edge, 1 - low], -1.0, work[column])
            while seen[column] != row:
                path[length], seen[column] = column, row
                length, column = length + 1, parents[column]
            for step in range(length - 1, -1, -1):
                first -= 1
                path[first] = path[step]
            edge = older[edge]
        for column in path[first:]:
            end, y = filled[column], work[column]
            own = (
                (y[0, 0], y[1, 0], y[2, 0]),
                (y[0, 1], y[1, 1], y[2, 1]),
                (y[0, 2], y[1, 2], y[2, 2]),
            )
            y[:] = 0
            for i in range(3):
                for j in range(3):
                    for k in range(3):
                        blocks[end, i, j] += own[i][k] * pivots[column, k, j]
            rows[end], filled[column] = row, end + 1
            for entry in range(starts[column], end + 1):
                for i in range(3):
                    at, to = 9 * entry + 3 * i, 9 * rows[entry] + 3 * i
                    a, b, c = flat[np.uint64(at)], flat[np.uint64(at + 1)], flat[np.uint64(at + 2)]
                    for j in range(3):
                        sums[np.uint64(to + j)] -= a * own[j][0] + b * own[j][1] + c * own[j][2]
        pivots[row] += work[row]
        work[row] = 0
        _invert(pivots[row])
    return starts, rows, blocks, pivots


@compiled
def _solve(
    starts: np.ndarray, rows: np.ndarray, blocks: np.ndarray, pivots: np.ndarray, x: np.ndarray
) -> None:
    """From forces to motions, in place."""
    for column in range(len(x) - 1):
        a, b, c = x[column, 0], x[column, 1], x[column, 2]
        for entry in range(starts[column], starts[column + 1]):
            for i in range(3):
                passed = blocks[entry, i, 0] * a + blocks[entry, i, 1] * b + blocks[entry, i, 2] * c
                x[rows[entry], i] -= passed
        for i in range(3):
            x[column, i] = pivots[column, i, 0] * a + pivots[column, i, 1] * b
            x[column, i] += pivots[column, i, 2] * c
    for column in range(len(x) - 2, -1, -1):
        for entry in range(starts[column], starts[column + 1]):
            a, b, c = x[rows[entry], 0], x[rows[entry], 1], x[rows[entry], 2]
            for j in range(3):
                passed = blocks[entry, 0, j] * a + blocks[entry, 1, j] * b + blocks[entry, 2, j] * c
                x[column, j] -= passed
