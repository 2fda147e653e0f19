"""Run the step on just the candidates and their neighbours, so its cost follows their number."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from solvers.conversion.plan import Plan, plan_for
from solvers.conversion.step import step
from solvers.ops import Array, NumpyOps
from solvers.properties import channel_order
from solvers.state import Fields, State, Terrain


class Scattered(NumpyOps):
    """`Ops` on a list of cells. A neighbour that is not on it reads as the map's edge does."""

    def __init__(self, candidates: np.ndarray, shape: tuple[int, int, int]) -> None:
        """`candidates` are flat indices into (batch, height, width), in order."""
        _, height, width = shape
        # With a spare row and column, a step off the map finds no cell.
        row, x = np.divmod(candidates, width)
        pitch = width + 1
        keys = (row + row // height + 1) * pitch + x
        keys = np.sort(np.add.outer([-pitch, -1, 0, 1, pitch], keys), axis=None, kind="stable")
        keys = keys[np.diff(keys, prepend=-1) > 0]
        row, x = np.divmod(keys - pitch, pitch)
        world, y = np.divmod(row, height + 1)
        inside = (x < width) & (y < height)
        self.worlds, self.ys, self.xs = world[inside], y[inside], x[inside]
        self._keys, self._pitch = keys[inside], pitch
        self._ways: dict[tuple[int, int], tuple[np.ndarray, np.ndarray]] = {}

    def shift(self, x: Array, dy: int, dx: int) -> Array:
        if (dy, dx) not in self._ways:
            wanted = self._keys + (dy * self._pitch + dx)
            places = np.minimum(np.searchsorted(self._keys, wanted), len(wanted) - 1)
            self._ways[dy, dx] = places, self._keys[places] == wanted
        places, found = self._ways[dy, dx]
        return x.take(places) * found


class Converted(NamedTuple):
    """What one step did to a row of cells."""

    cells: State  # with any new channels
    changed: np.ndarray  # (cells,) bool
    reshaped: np.ndarray  # (cells,) bool: where a solid came or went
    plan: Plan
    lots: list[np.ndarray]  # for each of the plan's moves


def converted(ops: NumpyOps, cells: State) -> Converted:
    """The step on a map one row high, whose cells lie as `ops.shift` says."""
    solid, names = cells.solid[0, 0], list(cells.materials)
    amounts = dict(zip(cells.channels, cells.amounts[0, :, 0], strict=True))
    present = [names[number - 1] for number in np.flatnonzero(np.bincount(solid)) if number]
    present += [material.name for material, amount in amounts.items() if amount.any()]
    plan = plan_for(cells.materials, frozenset(present))
    terrain = Terrain(*(plane[0, 0] for plane in cells.terrain()))
    zero, energy = terrain.mass * 0, cells.energy[0, 0]
    hidden = dict(zip(cells.plane_names, cells.hidden[0, :, 0], strict=True))
    before = Fields(tuple(amounts.get(x, zero) for x in plan.channels), hidden, energy)
    after, planes, lots, _ = step(ops, solid.astype(np.int32), terrain, before, plan)

    changed = (after.energy != energy) | (after.mass != terrain.mass)
    for name, plane in planes.items():
        changed |= plane != hidden[name]
    for material, old, new in zip(plan.channels, before.amounts, after.amounts, strict=True):
        changed |= old != new
        if material in amounts or new.any():
            amounts[material] = new
    channels = cells.channels
    if len(amounts) > len(channels):
        channels = tuple(sorted(amounts, key=channel_order))
    cells = replace(
        cells,
        channels=channels,
        solid=after.solid.astype(np.uint8)[None, None],
        solid_mass=after.mass[None, None],
        amounts=np.array([amounts[m] for m in channels], np.int32).reshape(1, -1, 1, len(solid)),
        hidden=np.array([*(hidden | planes).values()], np.int32).reshape(cells.hidden.shape),
        energy=after.energy[None, None],
    )
    return Converted(cells, changed, after.solid != solid, plan, lots)
