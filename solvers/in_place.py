"""A batch's cells as compiled loops see them, to read and change where they lie."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Annotated, NamedTuple

import numpy as np

from solvers.jit import inner, native
from solvers.material import ADMITS, Material, capacity_of
from solvers.materials import Materials
from solvers.state import State, terrain_table
from solvers.units import TILE_HEIGHT, TILE_WIDTH

Tiles = Annotated[np.ndarray, "uint8[:, :, ::1]"]  # (worlds, rows, columns)
Words = Annotated[np.ndarray, "int64[:]"]

PATCH = 8  # cells a side in `Cells.present`; no tick reaches farther
NUMBER, CAPACITY, LEVEL, WEIGHT = range(4)  # the rows of `Cells.channels`
WEIGHT_BITS = 43  # a mass counts in 2^-43 kg for each m3 of a cell, so a cell's is under 2^60
SOLID_CAPACITY, SOLID_ADMITS = 0, 2  # among those of `Cells.solids`


class Cells(NamedTuple):
    """A state's own arrays, and what an engine derives from them. A plain state has none of that.

    Whoever changes a cell must `wake` it.
    """

    solid: Annotated[np.ndarray, "uint8[:, :, :]"]
    mass: Annotated[np.ndarray, "int32[:, :, :]"]
    amounts: Annotated[np.ndarray, "int32[:, :, :, :]"]
    hidden: Annotated[np.ndarray, "int32[:, :, :, :]"]
    energy: Annotated[np.ndarray, "int64[:, :, :]"]
    solids: Annotated[np.ndarray, "int32[:, ::1]"]  # the `terrain_table`
    # Each channel's number in the table, a quantum's heat capacity, its level in `ADMITS`, and a
    # quantum's mass.
    channels: Annotated[np.ndarray, "int64[:, ::1]"]
    # What `solids` says of each cell: (worlds, rows of `solids`, height, width).
    terrain: Annotated[np.ndarray, "int32[:, :, :, :]"] = np.zeros((0,) * 4, np.int32)
    changed: Tiles = np.zeros((0,) * 3, np.uint8)
    stirred: Tiles = np.zeros((0,) * 3, np.uint8)
    # A bit for each channel that may be in a patch.
    present: Annotated[np.ndarray, "int64[:, :, ::1]"] = np.zeros((0,) * 3, np.int64)


def cells_of(state: State, *derived: np.ndarray) -> Cells:
    """They share the state's memory."""
    tables = terrain_table(state.materials), _channel_table(state.materials, state.channels)
    planes = state.solid, state.solid_mass, state.amounts, state.hidden, state.energy
    return Cells(*planes, *tables, *derived)


@lru_cache(maxsize=64)
def _channel_table(materials: Materials, channels: Sequence[Material]) -> np.ndarray:
    rows = [
        (materials.number(x.name), capacity_of(x), ADMITS[x.phase], weight_of(x)) for x in channels
    ]
    return np.array(rows, np.int64).reshape(-1, 4).T.copy()


def weight_of(material: Material) -> int:
    """The mass of one quantum."""
    return round(material.quantum / material.volume * 2**WEIGHT_BITS)


@inner
def wake(cells: Cells, world: int, y: int, x: int) -> None:
    """Tell the engine of a cell that has changed between ticks."""
    if len(cells.changed):
        row, column = y // TILE_HEIGHT, x // TILE_WIDTH
        cells.changed[world, row, column] = cells.stirred[world, row, column] = 1
        for plane in range(len(cells.solids)):
            cells.terrain[world, plane, y, x] = cells.solids[plane, cells.solid[world, y, x]]
    if len(cells.present):
        for channel in range(cells.amounts.shape[1]):
            if cells.amounts[world, channel, y, x]:
                cells.present[world, y // PATCH, x // PATCH] |= 1 << channel


@native
def wake_all(cells: Cells, worlds: Words, ys: Words, xs: Words) -> None:
    """`wake` each of these."""
    for i in range(len(xs)):
        wake(cells, worlds[i], ys[i], xs[i])
