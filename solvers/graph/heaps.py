"""Powder as terrain: how much of it stands in each of a region's columns, and what that blocks.

The columns only say where a region's powder lies. How much there is, is the region's own amount,
so nothing that happens to them can create or lose any. Heights count in quanta, as amounts do.
"""

from collections.abc import Sequence
from functools import reduce
from itertools import accumulate, pairwise
from typing import NamedTuple

from solvers.graph.ops import LINK, Data, GraphOps, small
from solvers.graph.scan import BLOCK
from solvers.materials import ADMITS
from solvers.ops import Array, clip, total
from solvers.units import FULL

COLUMNS = tuple(f"region.column.{i}" for i in range(BLOCK))


class Heaps(NamedTuple):
    """A value for each column of each region."""

    columns: Sequence[Array]
    free: Sequence[Array]  # the room for more
    holes: Sequence[Array]  # the room for it in the region below
    surfaces: Sequence[Array]  # where its top will be, once the holes are full


class Bank(NamedTuple):
    """A value for each port: the powder between it and its region's deepest place."""

    surface: Array  # of the column at a side opening
    free: Array  # in that column
    crest: Array  # the highest surface on the way
    gap: Array  # the least room on the way; for a hole, the mean room in its columns, up to a cell


def columns_of(ops: GraphOps, data: Data, powder: Array) -> list[Array]:
    """The remembered columns, scaled to the powder that is really there."""
    heights = data["region.heights"]
    kept = [
        ops.where(cells > 0, ops.maximum(data[name], 0), 0)
        for name, cells in zip(COLUMNS, heights, strict=True)
    ]
    whole = total(kept, 0)
    # With nothing remembered it lies evenly, and rounds up so that the last traces can leave.
    even = ops.divide(powder + data["region.volume"] - 1, data["region.volume"])
    return [
        small(ops, ops.where(whole > 0, ops.divide(x, ops.maximum(whole, 1), powder), even * cells))
        for x, cells in zip(kept, heights, strict=True)
    ]


def pores_of(ops: GraphOps, data: Data, columns: Sequence[Array]) -> list[Array]:
    """For each row, the room that the powder leaves."""
    rows = [width * FULL for width in data["region.widths"]]
    if not columns:
        return rows
    bottoms = [x * FULL for x in data["region.bottoms"]]
    pairs = zip(columns, data["region.heights"], strict=True)
    placed = [ops.minimum(x, cells * FULL) for x, cells in pairs]
    under = [
        total([clip(ops, row * FULL - y, 0, x) for x, y in zip(placed, bottoms, strict=True)], 0)
        for row in range(1, BLOCK + 1)
    ]
    taken = [high - low for low, high in pairwise([0, *under])]
    return [ops.maximum(row - x, 0) for row, x in zip(rows, taken, strict=True)]


def spanned(data: Data) -> list[Array]:
    """For each column, the ports in a floor or a ceiling that open on it."""
    middles = range(1 - BLOCK, BLOCK, 2)
    return [(data["port.from"] < x) & (data["port.to"] > x) for x in middles]


def heaps_of(ops: GraphOps, data: Data, columns: Sequence[Array]) -> Heaps:
    """Derive `Heaps`."""
    pairs = zip(columns, data["region.heights"], strict=True)
    free = small(ops, [ops.maximum(cells * FULL - x, 0) for x, cells in pairs])
    drains = (data["port.down"] > 0) & (data["port.admits"] >= ADMITS["powder"])
    holes = [ops.collect(ops.where(drains, x, 0), LINK) for x in _beyond(ops, data, free)]
    parts = zip(data["region.bottoms"], columns, holes, strict=True)
    return Heaps(columns, free, holes, small(ops, [y * FULL + x - hole for y, x, hole in parts]))


def banks_of(ops: GraphOps, data: Data, heaps: Heaps) -> Bank:
    """Derive `Bank`."""
    heights = data["region.heights"]
    # What is about to fall blocks nothing.
    gaps = [ops.minimum(x + y, FULL * BLOCK) for x, y in zip(heaps.free, heaps.holes, strict=True)]
    # Liquid gathers in the lowest column that has room.
    depths = [
        ops.maximum(surface, -FULL) + 2 * BLOCK * ops.maximum(FULL - gap, 0)
        for surface, gap in zip(heaps.surfaces, gaps, strict=True)
    ]
    deepest = reduce(ops.minimum, depths)

    def bank(inward: Sequence[int]) -> list[Array]:
        crest, gap = deepest * 0, deepest * 0 + BLOCK * FULL
        further = accumulate([depths[i] for i in inward[::-1]], ops.minimum)
        for i, lowest in zip(inward[::-1], further, strict=True):
            passed = (lowest <= deepest) & (heights[i] > 0)
            crest = ops.where(passed, ops.maximum(crest, heaps.surfaces[i]), crest)
            gap = ops.where(passed, ops.minimum(gap, gaps[i]), gap)
        edge = [heaps.surfaces[inward[0]], heaps.free[inward[0]], crest, gap]
        return [ops.take(small(ops, x), LINK) for x in edge]

    sides = zip(bank(range(BLOCK)), bank(range(BLOCK)[::-1]), strict=True)
    own = Bank(*(ops.where(data["port.from"] < 0, left, right) for left, right in sides))
    room = total([ops.minimum(x, FULL) for x in _beyond(ops, data, heaps.free)], 0)
    room = ops.divide(room, ops.maximum(data["port.width"], 1))
    down, up = data["port.down"] > 0, data["port.up"] > 0
    gap = ops.where(down, room, ops.where(up, ops.twin(room), ops.minimum(own.gap, FULL)))
    # A mesh need not lie at a block's edge, and the columns there say nothing about it.
    plain = data["port.admits"] >= ADMITS["powder"]
    crest = ops.where(plain & (data["port.down"] + data["port.up"] < 1), own.crest, 0)
    return Bank(*small(ops, [own.surface, own.free, crest, ops.where(plain, gap, FULL)]))


def _beyond(ops: GraphOps, data: Data, values: Sequence[Array]) -> list[Array]:
    """For each column, its value in the region across each floor or ceiling that opens on it."""
    pairs = zip(spanned(data), values, strict=True)
    return small(ops, [ops.where(on, ops.twin(ops.take(x, LINK)), 0) for on, x in pairs])
