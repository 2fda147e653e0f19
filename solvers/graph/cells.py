"""From cells to regions and back, exactly: no quantum of matter or energy is gained or lost."""

from typing import NamedTuple

import numpy as np

from solvers import readings, units
from solvers.graph.levels import HEAT_BITS
from solvers.graph.refinement import Cells, Regions, capacity_in, cells_of, deal, held, lay_out
from solvers.graph.scan import BLOCK
from solvers.jit import compiled
from solvers.state import State
from solvers.units import FULL, KELVIN, MAX_FILL, MAX_GAS, ONE

_KELVIN = 2.0 ** (units.CAPACITY_BITS - units.ENERGY_BITS)  # of energy over capacity
# A region remembers how far each cell was from its mean temperature, up to this much, so that a
# settled room is found as it was left. The memory is gone once the region has changed by as much
# as either of the other two.
_MOST_DETAIL = 8.0  # K
_FORGETTING_KELVIN, _FORGETTING_QUANTA = 4.0, 2 * FULL
_MOST_TILT = 0.05  # K
_COLDEST, _HOTTEST = units.MIN_TEMPERATURE, units.MAX_TEMPERATURE
_DETAIL_STEP = 2.0**-11  # K, so that the detail fits 16 bits
# The seam takes no cell further than this factor beyond the rest of its region. In a busy world it
# comes to about 1.03.
_MOST_STRETCH = 1.05


class Planes(NamedTuple):
    """One world's cells."""

    amounts: np.ndarray  # (channels, H, W) int32
    energy: np.ndarray  # (H, W) int64


class Detail(NamedTuple):
    """What the regions remember of their cells. All is zero in exact regions."""

    warmth: np.ndarray  # (H, W) int16: each cell's temperature above its region's
    left: np.ndarray  # (2, regions) int64: the temperature and the fill of the region, then


def widen(limits: np.ndarray, cells: State) -> None:
    """Make `Regions.limits` hold the temperatures of cells that the world is given."""
    kelvin, (least, most) = readings.temperature(cells, vacuum=np.nan), units.STORED_TEMPERATURES
    coldest, hottest = np.fmin.reduce(kelvin, None), np.fmax.reduce(kelvin, None)
    low, high = limits / KELVIN
    # What was read may be written back, and must not move the limits by its margin each time.
    if coldest < low - _margin(low):
        limits[0] = max(coldest, least + _margin(least)) * KELVIN
    if hottest > high + _margin(high):
        limits[1] = min(hottest, most - _margin(most)) * KELVIN


@compiled
def _margin(kelvin: float) -> float:
    """How far past a limit a cell may be, in K.

    Fading detail overshoots by up to 1 K at room temperature, and so does the seam in ordinary
    play. Logs that were recorded with that must replay.
    """
    return min(max(kelvin / 256, _MOST_TILT), 1.1)


@compiled
def gather(regions: Regions, chosen: np.ndarray, planes: Planes) -> None:
    """Set the chosen regions to the sums of their cells, and note how their matter lies."""
    for region in chosen:
        cells, energy, moment = cells_of(regions, region), 0, 0
        for y, x in cells:
            energy += planes.energy[y, x]
        regions.heat[region], regions.crumbs[region] = divmod(energy, 1 << HEAT_BITS)
        regions.columns[:, region] = 0
        for channel in range(len(planes.amounts)):
            amount = 0
            for y, x in cells:
                here = planes.amounts[channel, y, x]
                amount += here
                if channel < regions.first_liquid:
                    regions.columns[x % BLOCK, region] += here
                elif channel < regions.first_gas:
                    moment += here * (2 * (x % BLOCK) + 1 - BLOCK)
            regions.amounts[channel, region] = amount
        liquid = held(regions, region, regions.first_liquid, regions.first_gas)
        regions.lane[region] = int(moment * ONE / max(liquid, 1))


@compiled
def remember(regions: Regions, chosen: np.ndarray, planes: Planes, detail: Detail) -> None:
    """Note the detail of regions that were just gathered."""
    for region in chosen:
        cells, mean = cells_of(regions, region), _mean_kelvin(regions, region)
        amounts = _amounts_in(cells, planes)
        for i, (y, x) in enumerate(cells):
            capacity = capacity_in(regions.capacity, amounts, i)
            above = planes.energy[y, x] * _KELVIN / capacity - mean if capacity else 0.0
            detail.warmth[y, x] = int(min(max(above, -_MOST_DETAIL), _MOST_DETAIL) / _DETAIL_STEP)
        detail.left[0, region] = int(mean * KELVIN)
        detail.left[1, region] = held(regions, region, 0, regions.first_gas)


@compiled
def empty(regions: Regions, chosen: np.ndarray, planes: Planes) -> None:
    """Clear the cells of coarse regions."""
    for region in chosen:
        for y, x in cells_of(regions, region):
            planes.energy[y, x] = 0
            planes.amounts[:, y, x] = 0


@compiled
def spread(regions: Regions, chosen: np.ndarray, planes: Planes, detail: Detail) -> None:
    """Write the chosen regions into their cells."""
    for region in chosen:
        cells, mean = cells_of(regions, region), _mean_kelvin(regions, region)
        amounts, kelvin = lay_out(regions, region, cells), np.zeros(len(cells))
        change = abs(mean - detail.left[0, region] / KELVIN) / _FORGETTING_KELVIN
        fill = held(regions, region, 0, regions.first_gas)
        change += abs(fill - detail.left[1, region]) / _FORGETTING_QUANTA
        # Where matter now lies elsewhere, the detail no longer adds up to the mean, and making it
        # do so would push every cell the other way.
        tilt = whole = 0.0
        for i, (y, x) in enumerate(cells):
            kelvin[i] = detail.warmth[y, x] * _DETAIL_STEP
            for channel in range(len(amounts)):
                capacity = float(amounts[channel, i] * regions.capacity[channel])
                tilt, whole = tilt + kelvin[i] * capacity, whole + capacity
        kept = max(1 - change, 0.0)
        if abs(tilt) * kept > _MOST_TILT * whole:
            kept = _MOST_TILT * whole / abs(tilt)
        for i in range(len(cells)):
            kelvin[i] = min(max(mean + kelvin[i] * kept, min(mean, _COLDEST)), _HOTTEST)
        _write(regions, region, cells, amounts, kelvin, planes, (0.0, np.inf))


@compiled
def nudge(regions: Regions, chosen: np.ndarray, planes: Planes) -> None:
    """Bring the cells of exact regions to their regions' new sums, and disturb them little.

    Matter is added where the cells have less than `lay_out` would give them, and taken where they
    have more. So a lake rises and falls at its surface, and what lands on a seam is taken first.
    """
    for region in chosen:
        cells, mean = cells_of(regions, region), _mean_kelvin(regions, region)
        old = goal = _amounts_in(cells, planes)
        new, kelvin = old.copy(), np.zeros(len(cells))
        for channel in range(len(old)):
            change = regions.amounts[channel, region] - old[channel].sum()
            if change:
                if goal is old:
                    goal = lay_out(regions, region, cells)
                _approach(new[channel], goal[channel], change)
        low, high, legal = mean, mean, True
        for i, (y, x) in enumerate(cells):
            before = capacity_in(regions.capacity, old, i)
            after = capacity_in(regions.capacity, new, i)
            own = planes.energy[y, x] * _KELVIN / before if before else mean
            kelvin[i] = own + (mean - own) * max(after - before, 0) / max(after, 1)
            low, high = min(low, own), max(high, own)
            fill, gas = new[: regions.first_gas, i].sum(), new[regions.first_gas :, i].sum()
            legal = legal and fill <= MAX_FILL and gas <= MAX_GAS
        bounds = low / _MOST_STRETCH, high * _MOST_STRETCH
        _write(regions, region, cells, new if legal else goal, kelvin, planes, bounds)


@compiled
def _approach(amounts: np.ndarray, goal: np.ndarray, change: int) -> None:
    """Add quanta where `amounts` has less than `goal`, or take them where it has more."""
    sign, moved = 1 if change > 0 else -1, np.zeros(len(goal), np.int64)
    gaps = np.maximum(sign * (goal - amounts), 0)
    deal(abs(change), gaps.astype(np.float64), gaps, moved)
    amounts += sign * moved


@compiled
def _amounts_in(cells: Cells, planes: Planes) -> np.ndarray:
    amounts = np.empty((len(planes.amounts), len(cells)), np.int64)
    for channel in range(len(amounts)):
        for i, (y, x) in enumerate(cells):
            amounts[channel, i] = planes.amounts[channel, y, x]
    return amounts


@compiled
def _energy_of(regions: Regions, region: int) -> int:
    return (regions.heat[region] << HEAT_BITS) + regions.crumbs[region]


@compiled
def _mean_kelvin(regions: Regions, region: int) -> float:
    capacity = capacity_in(regions.capacity, regions.amounts, region)
    return min(_energy_of(regions, region) * _KELVIN / capacity, _HOTTEST) if capacity else 0.0


@compiled
def _write(
    regions: Regions,
    region: int,
    cells: Cells,
    amounts: np.ndarray,
    kelvin: np.ndarray,
    planes: Planes,
    bounds: tuple[float, float],
) -> None:
    """Write the cells, at temperatures in proportion to `kelvin` as far as `bounds` allow."""
    capacities = np.empty(len(cells))
    for i, (y, x) in enumerate(cells):
        capacities[i] = capacity_in(regions.capacity, amounts, i)
        for channel in range(len(amounts)):
            planes.amounts[channel, y, x] = amounts[channel, i]
    low = max(bounds[0], regions.limits[0] / KELVIN)
    high = min(bounds[1], regions.limits[1] / KELVIN)
    weights = _confined(kelvin, capacities, _mean_kelvin(regions, region), low, high) * capacities
    left, whole = _energy_of(regions, region), weights.sum()
    ratio = left / whole if whole > 0 else 0.0
    for i, (y, x) in enumerate(cells):
        planes.energy[y, x] = share = int(weights[i] * ratio)
        left -= share
    planes.energy[cells[weights.argmax()]] += left


@compiled
def _confined(
    kelvin: np.ndarray, capacities: np.ndarray, mean: float, low: float, high: float
) -> np.ndarray:
    """`kelvin`, evened out until no cell is out of bounds once all are scaled to this `mean`.

    The scaling can be large: matter crosses the seam at its region's mean temperature, so if it is
    taken from a hot cell, the rest of that cell's heat stays behind.
    """
    heat, kept = (kelvin * capacities).sum(), 1.0
    if heat <= 0:
        return np.ones(len(kelvin))
    middle = heat / capacities.sum()
    for i in range(len(kelvin)):
        offset = kelvin[i] / middle * mean - mean
        if capacities[i] and offset > max(high + _margin(high) - mean, 0):
            kept = min(kept, max(high - mean, 0) / offset)
        elif capacities[i] and offset < min(low - _margin(low) - mean, 0):
            kept = min(kept, min(low - mean, 0) / offset)
    return kelvin if kept == 1 else middle + (kelvin - middle) * kept
