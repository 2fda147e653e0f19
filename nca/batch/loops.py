"""A world's compiled edits, for one cell of each of many worlds; and all their temperatures.

An entry's cell is at `xs` and `ys` in the map `maps` of the cells, and is booked to its `worlds`.
"""

from typing import Annotated

import numpy as np

from nca.game import build_loop, cell_loops
from nca.game.build_loop import Journal
from nca.game.cell_loops import EDIT
from nca.game.parcel import HEAT_SHIFT
from solvers.in_place import CAPACITY, NUMBER, SOLID_CAPACITY, Cells, Words
from solvers.jit import inner, native

Tallies = Annotated[np.ndarray, "int64[:, :, :, :, ::1]"]
Reals = Annotated[np.ndarray, "float64[:]"]


@native
def edit_each(
    cells: Cells,
    tallies: Tallies,
    worlds: Words,
    maps: Words,
    xs: Words,
    ys: Words,
    edits: Annotated[np.ndarray, EDIT],
    stiff: int,
) -> None:
    """Add or remove matter or heat."""
    for i in range(len(worlds)):
        own, tally = _alone(cells, maps[i]), tallies[worlds[i]]
        cell_loops.run_edits(own, tally, edits[i : i + 1], xs[i:], ys[i:], stiff)


@native
def dig_each(
    cells: Cells,
    tallies: Tallies,
    worlds: Words,
    maps: Words,
    xs: Words,
    ys: Words,
    kilograms: Reals,
    taken: Reals,
) -> None:
    """`kilograms` are those of a quantum, by its material's number."""
    for i in range(len(worlds)):
        own, x, y = _alone(cells, maps[i]), xs[i], ys[i]
        taken[i] += own.mass[0, y, x] * kilograms[own.solid[0, y, x]]
        for channel in range(own.amounts.shape[1]):
            taken[i] += own.amounts[0, channel, y, x] * kilograms[own.channels[NUMBER, channel]]
        cell_loops.dig(own, tallies[worlds[i]], x, y)


@native
def build_each(
    cells: Cells,
    tallies: Tallies,
    worlds: Words,
    maps: Words,
    xs: Words,
    ys: Words,
    journal: Journal,
    solid: int,
    quanta: int,
    kelvins: Reals,
    reach: int,
    outcomes: Words,
) -> None:
    """See `build_loop.build`."""
    for i in range(len(worlds)):
        own, tally = _alone(cells, maps[i]), tallies[worlds[i]]
        outcomes[i] = build_loop.build(
            own, tally, journal, xs[i], ys[i], solid, quanta, kelvins[i], reach
        )


@native
def temperatures(
    cells: Cells,
    kelvin: Annotated[np.ndarray, "float64[:, :, ::1]"],
    sums: Annotated[np.ndarray, "int64[:, ::1]"],
) -> None:
    """Vacuum gets 0 K, and is counted in the first of its world's `sums`.

    The others are the high and low halves of the world's energy, and of its heat capacity.
    """
    worlds, height, width = kelvin.shape
    for world in range(worlds):
        empty = high_energy = low_energy = high_capacity = low_capacity = 0
        for y in range(height):
            for x in range(width):
                each = cells.solids[SOLID_CAPACITY, cells.solid[world, y, x]]
                capacity, energy = (
                    np.int64(cells.mass[world, y, x]) * each,
                    cells.energy[world, y, x],
                )
                for i in range(cells.amounts.shape[1]):
                    capacity += cells.amounts[world, i, y, x] * cells.channels[CAPACITY, i]
                kelvin[world, y, x] = energy / capacity * (1 << HEAT_SHIFT) if capacity else 0.0
                empty += capacity == 0
                high_energy += energy >> 32
                low_energy += energy & 0xFFFFFFFF
                high_capacity += capacity >> 32
                low_capacity += capacity & 0xFFFFFFFF
        sums[world, 0], sums[world, 1], sums[world, 2] = empty, high_energy, low_energy
        sums[world, 3], sums[world, 4] = high_capacity, low_capacity


@inner
def _alone(cells: Cells, index: int) -> Cells:
    """One map, as the first."""
    end = index + 1
    return Cells(
        cells.solid[index:end],
        cells.mass[index:end],
        cells.amounts[index:end],
        cells.hidden[index:end],
        cells.energy[index:end],
        cells.solids,
        cells.channels,
        cells.terrain[index:end],
        cells.changed[index:end],
        cells.stirred[index:end],
        cells.present[index:end],
    )
