"""The cells along an open edge, whose pressure is that of the still atmosphere beyond it.

nca/export/c/inertial.c does the same sums in the same order, and so gets the same bits.
"""

from dataclasses import replace

import numpy as np

from solvers import units
from solvers.inertial.grid import STIFFNESS_BITS, Grid
from solvers.inertial.start import depths, thinning
from solvers.material import capacity_of
from solvers.staggered import UNIT
from solvers.state import State

MAX_WIND = 25.0  # m/s
# A wind is a fan, with four times its own dynamic pressure to spare. So it reaches its speed past
# a few obstacles, and yet does not pump up a cave that has no other way out.
FAN = 4 / (2 << STIFFNESS_BITS)


def opened(
    cells: State, ys: np.ndarray, height: int, wind: float, strongest: float, grid: Grid
) -> State:
    """From a row of cells that each hold the gas of the map's middle height, those at rows `ys`."""
    quanta, planes = cells.amounts[0, :, 0, 0].tolist(), cells.fields().hidden
    planes["outside"][:] = cells.solid == 0
    speed = wind / grid.speed
    squeezed = 1 + speed * abs(speed) * FAN
    # The gas swells a little once it is in, so it enters a little more slowly.
    planes["wind"][:] = grid.velocity(abs(wind) / max((1 + squeezed) / 2, 1)) * (cells.solid == 0)
    if not any(quanta):
        return cells
    capacity, density = 0, 0.0
    for count, gas in zip(quanta, cells.channels, strict=True):
        capacity, density = capacity + count * capacity_of(gas), density + count * gas.quantum
    each = float(cells.energy.flat[0]) / capacity
    kelvin = each * 2.0 ** (units.CAPACITY_BITS - units.ENERGY_BITS)
    atmospheres = sum(quanta) / units.GAS_FULL * kelvin / units.ROOM_TEMPERATURE
    below = depths(ys, height, grid.cell_size)
    ratio = thinning(density / cells.materials.volume, atmospheres * units.ATMOSPHERE, below)

    pressure = atmospheres * grid.atmosphere * squeezed
    planes["outside"][:] *= 1 + np.rint(np.minimum(pressure * ratio, 16 * UNIT - 1)).astype(
        np.int32
    )
    stock = ratio * (1 + strongest / units.TICKS_PER_SECOND / grid.cell_size)
    stock = np.minimum(stock, (units.MAX_GAS - units.MAX_CHANNELS) / sum(quanta))
    amounts = np.rint(cells.amounts * stock).astype(np.int32)
    capacities = np.array([capacity_of(x) for x in cells.channels], np.int64)
    energy = np.rint(np.tensordot(capacities, amounts, (0, 1)) * each).astype(np.int64)
    return replace(cells, amounts=amounts, energy=energy)


def closed(cells: State) -> State:
    """The same cells, changed in place to be ordinary ones again."""
    planes = cells.fields().hidden
    planes["outside"][:] = planes["wind"][:] = 0
    return cells
