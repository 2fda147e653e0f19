"""The start of an inertial world, in which whatever lies still is already in balance.

nca/export/c/inertial.c does the same sums in the same order, and so gets the same bits.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from solvers import readings, units
from solvers.inertial.grid import Grid
from solvers.inertial.openings import LEAST_PORE
from solvers.inertial.pressure import MOST_LASTING
from solvers.material import ADMITS, capacity_of
from solvers.properties import WATER_DENSITY
from solvers.staggered import UNIT
from solvers.state import State, solid_table
from solvers.units import FULL

SQUARINGS = 6

Sweep = Callable[[np.ndarray], np.ndarray]  # from what enters a piece of a map to what leaves it
# (sweep, what enters the whole map, downward): runs it on each piece in turn.
Relay = Callable[[Sweep, np.ndarray, bool], None]


def thinning(density: float, pascals: float | np.ndarray, metres: np.ndarray) -> np.ndarray:
    """The pressure of still gas so far below a level, over that at the level.

    It is e^x by sums and products, since `exp` may differ in its last bit between machines.
    """
    half = units.GRAVITY * density / pascals * metres / (2 << SQUARINGS)
    half = half.clip(-0.05, 0.05)
    ratio = (1 + half) / (1 - half)
    for _ in range(SQUARINGS):
        ratio = ratio * ratio
    return ratio


def depths(rows: range | np.ndarray, height: int, cell_size: float) -> np.ndarray:
    """How many metres some rows lie below the map's middle, where gas has its nominal state."""
    return (np.array(rows) - (height - 1) / 2) * cell_size


def barometric(state: State, rows: range, height: int) -> State:
    """Some rows of a new map, with its gas thinner above and denser below, as an atmosphere is."""
    amounts, energy = state.amounts.copy(), state.energy.copy()
    kelvin, below = readings.temperature(state), depths(rows, height, state.materials.cell_size)
    for index, gas in enumerate(state.channels):
        if gas.phase == "gas":
            pascals = units.ATMOSPHERE * kelvin / units.ROOM_TEMPERATURE
            ratio = thinning(gas.quantum * gas.full / gas.volume, pascals, below[:, None])
            gained = np.rint(amounts[:, index] * (ratio - 1)).astype(np.int32)
            amounts[:, index] += gained
            heat = kelvin * capacity_of(gas) * 2.0 ** (units.ENERGY_BITS - units.CAPACITY_BITS)
            energy += np.rint(gained * heat).astype(np.int64)
    return replace(state, amounts=amounts, energy=energy)


def alone(sweep: Sweep, edge: np.ndarray, downward: bool) -> None:
    """The `Relay` of a map that is all in one piece."""
    sweep(edge)


def settle(state: State, grid: Grid, relay: Relay = alone) -> None:
    """Set, in place, the planes that would otherwise take a while and make a stir."""
    planes, admits = state.fields().hidden, solid_table(state.materials)[-1][state.solid]
    powder, rows = readings.phase_total(state, "powder"), range(state.shape[1])

    def lay_beds(firm: np.ndarray) -> np.ndarray:
        for y in reversed(rows):
            planes["bed"][:, y] = powder[:, y] * firm
            firm = (admits[:, y] < ADMITS["powder"]) | (FULL - planes["bed"][:, y] < LEAST_PORE)
        return firm

    half = readings.phase_mass(state, "liquid") / state.materials.volume / WATER_DENSITY
    half = np.rint(half * (grid.gravity * UNIT / 2)).astype(np.int64)  # of each cell's weight
    full = readings.phase_total(state, "powder", "liquid") >= FULL - LEAST_PORE
    gas = np.rint(readings.pressure(state) / grid.pascals * UNIT).astype(np.int64) * ~full

    def press(above: np.ndarray) -> np.ndarray:
        """Liquid has its volume under what lies on it. Beneath a roof, what is beside it counts."""
        for y in rows:
            own = np.where(full[:, y], above + half[:, y], gas[:, y])
            own = _highest_along(own, full[:, y] | (own > 0), ~full[:, y])
            held = np.minimum(own, MOST_LASTING)
            planes["pressure"][:, y] = held
            planes["lasting"][:, y] = np.where(admits[:, y] > 0, held, grid.atmosphere)
            above = (own + np.where(full[:, y], 1, 2) * half[:, y]) * (admits[:, y] > 0)
        return above

    relay(lay_beds, np.ones_like(powder[:, 0]), False)
    relay(press, np.zeros_like(powder[:, 0]), True)


def _highest_along(values: np.ndarray, joined: np.ndarray, fixed: np.ndarray) -> np.ndarray:
    """In each row, what is not `fixed` takes the highest value of the joined run that it is in."""
    starts = ~(joined & np.roll(joined, 1, axis=1))
    starts[:, 0] = True
    highest = np.maximum.reduceat(values.ravel(), np.flatnonzero(starts))
    return np.where(fixed, values, highest[starts.cumsum() - 1].reshape(values.shape))
