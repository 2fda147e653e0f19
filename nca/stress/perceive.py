"""What the mesh network sees: shapes, materials' properties, and the forces between rigid pieces.

Stresses count in each material's tensile strength, on a signed logarithmic scale. All features are
whole numbers, in `UNIT`s, held in float32.
"""

from typing import NamedTuple

import numpy as np

from solvers.jit import compiled
from solvers.stress import mesh as m
from solvers.stress.rigid import forces_between
from solvers.stress.structure import Structure

UNIT, TOP = 256, 2047  # 1, and the most that a feature or an activation may be
NODE_FEATURES, EDGE_FEATURES = 23, 14
SQUARES = (16, 64)  # the sides of the coarser levels' squares
FAINT = 1 / 32  # the ratio at which the scale turns from linear to logarithmic
SHARES = 64  # the weights of a mean add up to this
_SIGHT = 32  # cells: any longer section looks alike, as a training map has few
_STRONGEST = 1e9  # Pa: what a solid that cannot break is measured by


class Level(NamedTuple):
    """A graph. Each but the first has the connected pieces of the one before it as its nodes."""

    ends: np.ndarray  # (E, 2) int32; an edge to a wall has its one node at both
    sides: np.ndarray  # (E, 2): at each end, 4 × the node + which of its sides
    shares: np.ndarray  # (E, 2): its part of that side, in `SHARES`
    features: np.ndarray  # (E, EDGE_FEATURES)
    parents: np.ndarray  # for each node of the level before, its node here
    weights: np.ndarray  # and its cells
    nodes: int


class Percept(NamedTuple):
    """A structure, described."""

    mesh: m.Mesh
    features: np.ndarray  # (N, NODE_FEATURES); the first is the ratio that the rigid pieces give
    levels: list[Level]


def perceive(structure: Structure, loads: np.ndarray) -> Percept:
    """Every solid must be held up."""
    mesh = m.mesh_of(structure, loads)
    return described(mesh, forces_between(mesh, structure.table), structure.table)


def described(mesh: m.Mesh, flows: np.ndarray, table: np.ndarray, scale: float = 1.0) -> Percept:
    """With all the loads `scale` times as large."""
    table = np.minimum(table, (np.inf, _STRONGEST, _STRONGEST)) / (1, scale, scale)
    nodes, links = _features(mesh.nodes, mesh.edges, flows, table)
    ends, down = mesh.edges[:, [m.TAIL, m.HEAD]], mesh.edges[:, m.DOWN]
    widths, cells = mesh.edges[:, m.WIDTH].astype(float), mesh.nodes[:, m.CELLS].copy()
    none = np.zeros(0, np.int32)
    levels = [Level._make((*_sides(ends, down, widths, len(nodes)), links, none, none, len(nodes)))]
    below = np.arange(len(nodes), dtype=np.int32)
    for side in SQUARES:
        pieces = m.merged(mesh, side)
        parents, count = np.zeros(len(cells), np.int32), int(pieces.max(initial=-1)) + 1
        parents[below], below = pieces, pieces
        ends = np.append(parents, np.int32(m.GROUND))[ends]
        (kept,) = np.nonzero(ends[:, 0] != ends[:, 1])
        keys = (ends[kept, 0] * np.int64(count + 1) + ends[kept, 1]) * 2 + down[kept]
        _, first, groups = np.unique(keys, return_index=True, return_inverse=True)
        links = mean_by(links[kept], groups.astype(np.int32), widths[kept], len(first))
        ends, down, widths = ends[kept[first]], down[kept[first]], np.bincount(groups, widths[kept])
        links[:, 0] = squashed(widths * FAINT)
        levels.append(
            Level._make((*_sides(ends, down, widths, count), links, parents, cells, count))
        )
        cells = np.bincount(parents, cells)
    return Percept(mesh, nodes, levels)


def squashed(ratios: np.ndarray) -> np.ndarray:
    """Ratios on the network's scale."""
    return _squash_all(np.asarray(ratios, float))


def unsquashed(values: np.ndarray) -> np.ndarray:
    """The reverse of `squashed`, where nothing is under 0."""
    octaves, rest = np.divmod(np.maximum(values, 0).astype(float) * (4 / UNIT), 1)
    return (np.ldexp(1 + rest, octaves.astype(np.int32)) - 1) * FAINT


@compiled
def _squash(ratio: float) -> float:
    """About log₂(1 + |ratio| / `FAINT`) / 4, with its sign, from the float's own bits."""
    bits = int(np.float64(1 + abs(ratio) / FAINT).view(np.int64)) - (1023 << 52)
    size = min((bits >> 45) + 1 >> 1, TOP)
    return size if ratio > 0 else -size


@compiled
def _squash_all(ratios: np.ndarray) -> np.ndarray:
    out = np.empty(len(ratios), np.float32)
    for index in range(len(ratios)):
        out[index] = _squash(ratios[index])
    return out


@compiled
def _features(
    nodes: np.ndarray, edges: np.ndarray, flows: np.ndarray, table: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    links, sums = np.empty((len(edges), EDGE_FEATURES), np.float32), np.zeros((len(nodes), 2, 6))
    for edge in range(len(edges)):
        down, width = edges[edge, m.DOWN], edges[edge, m.WIDTH]
        before, after = edges[edge, m.BEFORE], edges[edge, m.AFTER]
        tail, head, depth = edges[edge, m.TAIL], edges[edge, m.HEAD], before + width + after
        a, b = tail if tail != m.GROUND else head, head if head != m.GROUND else tail
        kinds = int(nodes[a, m.KIND]), int(nodes[b, m.KIND])
        pull, shear = -flows[edge, down] / width, flows[edge, 1 - down] / width
        bend = (6 if down else -6) * flows[edge, 2] / (width * width)
        fibres = pull + bend, pull - bend
        weakest = 1 / min(table[kinds[0], 1], table[kinds[1], 1])
        links[edge, 0] = _squash(width * FAINT)
        links[edge, 2], links[edge, 3] = down * UNIT, (a == b) * UNIT
        for column, length in ((1, depth), (4, before + 0), (5, after + 0)):
            links[edge, column] = _squash(min(length, _SIGHT) * FAINT)
        links[edge, 6], links[edge, 7] = _squash(pull * weakest), _squash(shear * weakest)
        links[edge, 8], links[edge, 9] = _squash(bend * weakest), abs(links[edge, 7])
        links[edge, 10] = _squash(fibres[0] * weakest)
        links[edge, 11] = _squash(fibres[1] * weakest)
        links[edge, 12] = _squash(FAINT * (table[kinds[0], 0] / table[kinds[1], 0]))
        links[edge, 13] = _squash(FAINT * (table[kinds[1], 0] / table[kinds[0], 0]))
        for node in (a, b):
            sums[node, down, 0] += width
            sums[node, down, 1] += pull * width
            sums[node, down, 2] += shear * width
            sums[node, down, 3] += bend * width
            sums[node, down, 4] = max(sums[node, down, 4], fibres[0], fibres[1])
            sums[node, down, 5] = max(sums[node, down, 5], -fibres[0], -fibres[1])

    own = np.empty((len(nodes), NODE_FEATURES), np.float32)
    for node in range(len(nodes)):
        kind, cells = int(nodes[node, m.KIND]), nodes[node, m.CELLS]
        tensile, compressive = table[kind, 1], table[kind, 2]
        pulled = max(sums[node, 0, 4], sums[node, 1, 4]) / tensile
        crushed = max(sums[node, 0, 5], sums[node, 1, 5]) / compressive
        faces = max(sums[node, 0, 0], 1), max(sums[node, 1, 0], 1)
        xx, yy = sums[node, 0, 1] / faces[0], sums[node, 1, 1] / faces[1]
        xy = (sums[node, 0, 2] / faces[0] + sums[node, 1, 2] / faces[1]) / 2
        principal = ((xx + yy) / 2 + np.sqrt((xx - yy) * (xx - yy) / 4 + xy * xy)) / tensile
        own[node, 0], own[node, 1] = _squash(max(pulled, crushed, principal)), _squash(crushed)
        own[node, 22] = _squash(principal)
        own[node, 2], own[node, 3] = _squash(cells * FAINT), _squash(nodes[node, m.SIDE] * FAINT)
        own[node, 4] = _squash(compressive / tensile * FAINT)
        own[node, 5] = _squash(cells / nodes[node, m.SIDE] * FAINT)
        for side in range(4):
            own[node, 6 + side] = min(nodes[node, m.OPEN + side] * (UNIT // 4), TOP)
        for down in range(2):
            at, each = 10 + 6 * down, 1 / (max(sums[node, down, 0], 1) * tensile)
            for part in range(3):
                own[node, at + part] = _squash(sums[node, down, 1 + part] * each)
            own[node, at + 3] = _squash(sums[node, down, 4] / tensile)
            own[node, at + 4] = _squash(sums[node, down, 5] / tensile)
            own[node, at + 5] = _squash(16 * nodes[node, m.PUSH_X + down] / (cells * tensile))
    return own, links


@compiled
def _sides(
    ends: np.ndarray, down: np.ndarray, widths: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    nodes, sides = np.empty((len(ends), 2), np.int32), np.empty((len(ends), 2), np.int32)
    shares, lengths = np.zeros((len(ends), 2), np.float32), np.zeros(4 * count)
    for edge in range(len(ends)):
        for end in range(2):
            real = ends[edge, end] != m.GROUND
            nodes[edge, end] = ends[edge, end if real else 1 - end]
            sides[edge, end] = 4 * nodes[edge, end] + 2 * down[edge] + 1 - end
            lengths[sides[edge, end]] += widths[edge] * real
    for edge in range(len(ends)):
        for end in range(2):
            if ends[edge, end] != m.GROUND:
                shares[edge, end] = np.floor(SHARES * widths[edge] / lengths[sides[edge, end]])
    return nodes, sides, shares


@compiled
def mean_by(rows: np.ndarray, groups: np.ndarray, weights: np.ndarray, count: int) -> np.ndarray:
    """Each group's weighted mean of some rows, rounded to whole numbers."""
    sums, totals = np.zeros((count, rows.shape[1])), np.zeros((count, 1))
    for row in range(len(rows)):
        group, weight = groups[row], weights[row]
        totals[group, 0] += weight
        for column in range(rows.shape[1]):
            sums[group, column] += weight * rows[row, column]
    return np.rint(sums / totals).astype(np.float32)
