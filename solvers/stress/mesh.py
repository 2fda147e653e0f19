"""A multi-scale mesh of the solid cells: fine at thin parts, and coarse in bulk rock.

A *node* is a connected piece of one material within an aligned square. An *edge* is a straight run
of faces between two nodes, or between one and a wall, and points right or down.
"""

from typing import NamedTuple

import numpy as np

from solvers.jit import compiled
from solvers.stress.structure import TILE, Structure

# A node's columns. `OPEN` starts four counts of bare faces: left, right, top and bottom.
CELLS, X, Y, KIND, SIDE, PUSH_X, PUSH_Y, OPEN = range(8)
# An edge's columns. `FIRST` is the row or column of its first face, and `LINE` the one that it lies
# before. The solid goes on along that line for `BEFORE` faces, and then `AFTER` its last.
TAIL, HEAD, DOWN, WIDTH, FIRST, LINE, BEFORE, AFTER = range(8)
GROUND = -1  # the end of an edge that is a wall
_THIN, _SURFACE = 2, 4  # the squares' sides; within the rock they are 8 and `TILE`


class Mesh(NamedTuple):
    """Nodes and edges, by the columns above."""

    labels: np.ndarray  # (H, W) int32: each cell's node, or -1
    nodes: np.ndarray  # (N, 11) float64; `X` and `Y` are the centroid
    edges: np.ndarray  # (E, 8) int32


def mesh_of(structure: Structure, loads: np.ndarray) -> Mesh:
    """The mesh of a structure, with the (2, H, W) forces on it summed by node."""
    plane, (height, width) = structure.bordered(), structure.solid.shape
    labels = np.full(plane.shape, -1, np.int32)
    nodes = np.zeros((_label(plane, labels), OPEN + 4))
    faces = _measure(plane, labels, loads, nodes)
    edges = np.empty((faces, AFTER + 1), np.int32)
    plane = plane[: height + 2, : width + 2]
    edges = edges[: _join(plane, labels, edges)]
    _sections(plane, edges)
    return Mesh(labels[1 : height + 1, 1 : width + 1], nodes, edges)


def merged(mesh: Mesh, side: int) -> np.ndarray:
    """Each node's piece, numbered from 0, where pieces are connected within squares of `side`."""
    squares = (mesh.nodes[:, Y] // side * (1 << 20) + mesh.nodes[:, X] // side).astype(np.int64)
    return _pieces(mesh.edges, squares)


@compiled
def _bulk(plane: np.ndarray, top: int, left: int, side: int) -> bool:
    """Whether a square is of one material, and has no bare face."""
    kind, alike = plane[top, left], True
    for y in range(top - 1, top + side + 1):
        row, inner = plane[y, left - 1 : left + side + 1], top <= y < top + side
        for x in range(1, side + 1):
            alike &= (row[x] == kind) if inner else (row[x] != 0)
        if not alike or kind <= 0 or (inner and not (row[0] and row[side + 1])):
            return False
    return True


@compiled
def _label(plane: np.ndarray, labels: np.ndarray) -> int:
    count, stack = 0, np.empty((_SURFACE * _SURFACE, 2), np.int64)
    for top in range(1, plane.shape[0] - 1, _SURFACE):
        for left in range(1, plane.shape[1] - 1, _SURFACE):
            if labels[top, left] >= 0:
                continue
            side = TILE
            while side > _SURFACE and not (
                (top - 1) % side == 0 and (left - 1) % side == 0 and _bulk(plane, top, left, side)
            ):
                side //= 2
            if side > _SURFACE:
                labels[top : top + side, left : left + side] = count
                count += 1
                continue
            solid, thin, alike = False, False, True
            for y in range(top, top + side):
                for x in range(left, left + side):
                    own = plane[y, x] > 0
                    flat = (plane[y - 1, x] == 0) & (plane[y + 1, x] == 0)
                    thin |= own & (flat | ((plane[y, x - 1] == 0) & (plane[y, x + 1] == 0)))
                    solid |= own
                    alike &= plane[y, x] == plane[top, left]
            if solid and alike:
                labels[top : top + side, left : left + side] = count
                count += 1
            elif solid:
                count = _flood(plane, labels, top, left, _THIN if thin else side, count, stack)
    return count


@compiled
def _flood(
    plane: np.ndarray,
    labels: np.ndarray,
    top: int,
    left: int,
    side: int,
    count: int,
    stack: np.ndarray,
) -> int:
    """Number the pieces of each square of `side`, in one of `_SURFACE`."""
    for seed_y in range(top, top + _SURFACE):
        for seed_x in range(left, left + _SURFACE):
            kind = plane[seed_y, seed_x]
            if kind <= 0 or labels[seed_y, seed_x] >= 0:
                continue
            labels[seed_y, seed_x], stack[0, 0], stack[0, 1], size = count, seed_y, seed_x, 1
            while size:
                size -= 1
                y, x = stack[size, 0], stack[size, 1]
                for v, u in ((y, x + 1), (y + 1, x), (y, x - 1), (y - 1, x)):
                    within = 0 <= ((v - 1) ^ (y - 1)) | ((u - 1) ^ (x - 1)) < side
                    if within and plane[v, u] == kind and labels[v, u] < 0:
                        labels[v, u], stack[size, 0], stack[size, 1] = count, v, u
                        size += 1
            count += 1
    return count


@compiled
def _measure(plane: np.ndarray, labels: np.ndarray, loads: np.ndarray, nodes: np.ndarray) -> int:
    """Fill in the nodes, and return at least as many as there are edges."""
    height, width = loads.shape[1:]
    faces = height + width
    for y in range(1, height + 1):
        x = 1
        while x <= width:
            node, first = labels[y, x], x
            if node < 0:
                x += 1
                continue
            across = down = 0.0
            above = below = 0
            while labels[y, x] == node:
                across, down = across + loads[0, y - 1, x - 1], down + loads[1, y - 1, x - 1]
                above, below = above + (plane[y - 1, x] == 0), below + (plane[y + 1, x] == 0)
                faces += labels[y + 1, x] != node
                x += 1
            run, faces = x - first, faces + 1
            nodes[node, CELLS] += run
            nodes[node, X] += run * (first + x - 2) / 2
            nodes[node, Y] += run * (y - 0.5)
            nodes[node, KIND], nodes[node, SIDE] = plane[y, first], max(nodes[node, SIDE], run)
            nodes[node, PUSH_X] += across
            nodes[node, PUSH_Y] += down
            nodes[node, OPEN] += plane[y, first - 1] == 0
            nodes[node, OPEN + 1] += plane[y, x] == 0
            nodes[node, OPEN + 2] += above
            nodes[node, OPEN + 3] += below
    for node in range(len(nodes)):
        nodes[node, X] /= nodes[node, CELLS]
        nodes[node, Y] /= nodes[node, CELLS]
    return faces


@compiled
def _join(plane: np.ndarray, labels: np.ndarray, edges: np.ndarray) -> int:
    height, width = plane.shape
    count, latest = 0, np.full((2, max(height, width)), -1)  # the last edge on each line
    for y in range(1, height):
        for x in range(1, width):
            head = labels[y, x]
            if not plane[y, x] or (head == labels[y, x - 1] and head == labels[y - 1, x]):
                continue
            for down in range(2):
                tail = labels[y - down, x - 1 + down]
                if tail == head or not plane[y - down, x - 1 + down]:
                    continue
                line, place = (y - 1, x - 1) if down else (x - 1, y - 1)
                last = latest[down, line]
                if (
                    last >= 0
                    and (edges[last, TAIL], edges[last, HEAD]) == (tail, head)
                    and edges[last, FIRST] + edges[last, WIDTH] == place
                ):
                    edges[last, WIDTH] += 1
                    continue
                edges[count, TAIL], edges[count, HEAD], edges[count, DOWN] = tail, head, down
                edges[count, WIDTH], edges[count, FIRST], edges[count, LINE] = 1, place, line
                latest[down, line], count = count, count + 1
    return count


@compiled
def _sections(plane: np.ndarray, edges: np.ndarray) -> None:
    """Fill in `BEFORE` and `AFTER`. The edges of a line come in order, and share its sections."""
    latest = np.zeros((2, max(plane.shape), 2), np.int64)
    for edge in range(len(edges)):
        down, line, first = edges[edge, DOWN], edges[edge, LINE], edges[edge, FIRST]
        section = latest[down, line]
        for end in range(2 * (first >= section[1])):
            place, step = first + 1, 2 * end - 1
            while 0 <= place < plane.shape[down]:
                y, x = (line + 1, place) if down else (place, line + 1)
                if not (plane[y, x] and plane[y - down, x - 1 + down]):
                    break
                place += step
            section[end] = place - end
        edges[edge, BEFORE] = first - section[0]
        edges[edge, AFTER] = section[1] - first - edges[edge, WIDTH]


@compiled
def _pieces(edges: np.ndarray, squares: np.ndarray) -> np.ndarray:
    roots = np.arange(len(squares))
    for edge in range(len(edges)):
        a, b = np.int64(edges[edge, TAIL]), np.int64(edges[edge, HEAD])
        if min(a, b) != GROUND and squares[a] == squares[b]:
            while roots[a] != a:
                a = roots[a]
            while roots[b] != b:
                b = roots[b]
            roots[max(a, b)] = min(a, b)
    pieces, count = np.empty(len(roots), np.int32), 0
    for node in range(len(roots)):
        pieces[node] = count if roots[node] == node else pieces[roots[node]]
        count += roots[node] == node
    return pieces
