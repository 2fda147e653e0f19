"""From cells to regions and back, exactly: no quantum of matter or energy is gained or lost."""

from typing import NamedTuple

import numpy as np

from solvers import units
from solvers.graph.jit import compiled
from solvers.graph.levels import HEAT_BITS
from solvers.graph.refinement import CELLS, Regions, deal, held, lay_out, list_cells
from solvers.graph.scan import BLOCK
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


class Planes(NamedTuple):
    """One world's cells."""

    amounts: np.ndarray  # (channels, H, W) int32
    energy: np.ndarray  # (H, W) int64


class Detail(NamedTuple):
    """What the regions remember of their cells. All is zero in exact regions."""

    warmth: np.ndarray  # (H, W) int16: each cell's temperature above its region's
    left: np.ndarray  # (2, regions) int64: the temperature and the fill of the region, then


@compiled
def gather(regions: Regions, chosen: np.ndarray, planes: Planes) -> None:
    """Set the chosen regions to the sums of their cells, and note how their matter lies."""
    for region in chosen:
        for column in range(BLOCK):
            regions.columns[column, region] = 0
        for kind in range(len(planes.amounts) + 1):
            amount = moment = 0
            for row in range(BLOCK):
                y, start = regions.y[region] + BLOCK - 1 - row, regions.starts[row, region]
                for column in range(start, start + regions.widths[row, region]):
                    if kind:
                        here = planes.amounts[kind - 1, y, regions.x[region] + column]
                        amount, moment = amount + here, moment + here * (2 * column + 1 - BLOCK)
                        if kind <= regions.first_liquid:
                            regions.columns[column, region] += here
                    else:
                        amount += planes.energy[y, regions.x[region] + column]
            if not kind:
                regions.heat[region], regions.crumbs[region] = divmod(amount, 1 << HEAT_BITS)
                liquid = 0
            else:
                regions.amounts[kind - 1, region] = amount
                liquid += moment if regions.first_liquid < kind <= regions.first_gas else 0
        wet = held(regions, region, regions.first_liquid, regions.first_gas)
        regions.lane[region] = int(liquid * ONE / max(wet, 1))


@compiled
def remember(regions: Regions, chosen: np.ndarray, planes: Planes, detail: Detail) -> None:
    """Note the detail of regions that were just gathered, and empty their cells."""
    places = np.zeros((2, CELLS), np.int64)
    for region in chosen:
        mean = _mean_kelvin(regions, region)
        for i in range(list_cells(regions, region, places)):
            y, x, capacity = places[0, i], places[1, i], 0
            for channel in range(len(planes.amounts)):
                capacity += planes.amounts[channel, y, x] * regions.capacity[channel]
                planes.amounts[channel, y, x] = 0
            above = planes.energy[y, x] * _KELVIN / capacity - mean if capacity else 0.0
            detail.warmth[y, x] = int(min(max(above, -_MOST_DETAIL), _MOST_DETAIL) / _DETAIL_STEP)
            planes.energy[y, x] = 0
        detail.left[0, region] = int(mean * KELVIN)
        detail.left[1, region] = held(regions, region, 0, regions.first_gas)


@compiled
def empty(regions: Regions, chosen: np.ndarray, planes: Planes) -> None:
    """Clear the cells of regions that were spread only to be read."""
    places = np.zeros((2, CELLS), np.int64)
    for region in chosen:
        for i in range(list_cells(regions, region, places)):
            planes.energy[places[0, i], places[1, i]] = 0
            for channel in range(len(planes.amounts)):
                planes.amounts[channel, places[0, i], places[1, i]] = 0


@compiled
def forget(regions: Regions, chosen: np.ndarray, detail: Detail) -> None:
    """Drop the detail of regions that have become exact."""
    places = np.zeros((2, CELLS), np.int64)
    for region in chosen:
        for i in range(list_cells(regions, region, places)):
            detail.warmth[places[0, i], places[1, i]] = 0
        detail.left[0, region] = detail.left[1, region] = 0


@compiled
def spread(regions: Regions, chosen: np.ndarray, planes: Planes, detail: Detail) -> None:
    """Write the chosen regions into their cells."""
    places, kelvin = np.zeros((2, CELLS), np.int64), np.zeros(CELLS)
    out = np.zeros((len(planes.amounts), CELLS), np.int64)
    for region in chosen:
        count, mean = list_cells(regions, region, places), _mean_kelvin(regions, region)
        lay_out(regions, region, places, count, out)
        change = abs(mean - detail.left[0, region] / KELVIN) / _FORGETTING_KELVIN
        fill = held(regions, region, 0, regions.first_gas)
        change += abs(fill - detail.left[1, region]) / _FORGETTING_QUANTA
        # Where matter now lies elsewhere, the detail no longer adds up to the mean, and making it
        # do so would push every cell the other way.
        tilt = whole = 0.0
        for i in range(count):
            kelvin[i] = detail.warmth[places[0, i], places[1, i]] * _DETAIL_STEP
            for channel in range(len(out)):
                capacity = float(out[channel, i] * regions.capacity[channel])
                tilt, whole = tilt + kelvin[i] * capacity, whole + capacity
        kept = max(1 - change, 0.0)
        if abs(tilt) * kept > _MOST_TILT * whole:
            kept = _MOST_TILT * whole / abs(tilt)
        for i in range(count):
            kelvin[i] = min(max(mean + kelvin[i] * kept, min(mean, _COLDEST)), max(mean, _HOTTEST))
        _write(regions, region, places, count, out, kelvin, planes)


@compiled
def nudge(regions: Regions, chosen: np.ndarray, planes: Planes) -> None:
    """Bring the cells of exact regions to their regions' new sums, and disturb them little.

    Matter is added where the cells have less than `lay_out` would give them, and taken where they
    have more. So a lake rises and falls at its surface, and what lands on a seam is taken first.
    """
    channels = len(planes.amounts)
    places, kelvin, weights = np.zeros((2, CELLS), np.int64), np.zeros(CELLS), np.zeros(CELLS)
    now, goal = np.zeros((channels, CELLS), np.int64), np.zeros((channels, CELLS), np.int64)
    gaps, moved, changes = np.zeros(CELLS, np.int64), np.zeros(CELLS, np.int64), np.zeros(channels)
    for region in chosen:
        count, mean = list_cells(regions, region, places), _mean_kelvin(regions, region)
        for channel in range(channels):
            change = regions.amounts[channel, region]
            for i in range(count):
                now[channel, i] = planes.amounts[channel, places[0, i], places[1, i]]
                change -= now[channel, i]
            changes[channel] = change
        if changes.any():
            lay_out(regions, region, places, count, goal)
        for channel in range(channels):
            sign = 1 if changes[channel] > 0 else -1
            for i in range(count if changes[channel] else 0):
                weights[i] = gaps[i] = max(sign * (goal[channel, i] - now[channel, i]), 0)
                moved[i] = 0
            if changes[channel]:
                deal(int(abs(changes[channel])), weights[:count], gaps[:count], moved[:count])
                for i in range(count):
                    now[channel, i] += sign * moved[i]
        legal = True
        for i in range(count):
            y, x = places[0, i], places[1, i]
            before = after = fill = gas = 0
            for channel in range(channels):
                before += planes.amounts[channel, y, x] * regions.capacity[channel]
                after += now[channel, i] * regions.capacity[channel]
                fill += now[channel, i] if channel < regions.first_gas else 0
                gas += now[channel, i] if channel >= regions.first_gas else 0
            legal = legal and fill <= MAX_FILL and gas <= MAX_GAS
            own = planes.energy[y, x] * _KELVIN / before if before else mean
            kelvin[i] = own + (mean - own) * max(after - before, 0) / max(after, 1)
        _write(
            regions,
            region,
            places,
            count,
            now if legal or not changes.any() else goal,
            kelvin,
            planes,
        )


@compiled
def _mean_kelvin(regions: Regions, region: int) -> float:
    capacity = 0
    for channel in range(len(regions.capacity)):
        capacity += regions.amounts[channel, region] * regions.capacity[channel]
    energy = (regions.heat[region] << HEAT_BITS) + regions.crumbs[region]
    return min(energy * _KELVIN / capacity, units.MAX_TEMPERATURE) if capacity else 0.0


@compiled
def _write(
    regions: Regions,
    region: int,
    places: np.ndarray,
    count: int,
    amounts: np.ndarray,
    kelvin: np.ndarray,
    planes: Planes,
) -> None:
    """Write the cells, with temperatures in proportion to `kelvin`, which this uses up."""
    whole, largest = 0.0, 0
    for i in range(count):
        capacity = 0
        for channel in range(len(amounts)):
            planes.amounts[channel, places[0, i], places[1, i]] = amounts[channel, i]
            capacity += amounts[channel, i] * regions.capacity[channel]
        kelvin[i] *= capacity
        whole += kelvin[i]
        largest = i if kelvin[i] > kelvin[largest] else largest
    left = (regions.heat[region] << HEAT_BITS) + regions.crumbs[region]
    ratio = left / whole if whole > 0 else 0.0
    for i in range(count):
        planes.energy[places[0, i], places[1, i]] = share = int(kelvin[i] * ratio)
        left -= share
    planes.energy[places[0, largest], places[1, largest]] += left


@compiled
def face_sums(
    down: np.ndarray, side: np.ndarray, ports: np.ndarray, scale: int, sums: np.ndarray
) -> None:
    """Each port's outflow, from planes of flows on lower and right faces, times `scale`.

    `ports` holds (whether it faces down, y, x, width) for the first of each pair.
    """
    for pair in range(ports.shape[1]):
        vertical, y, x, flow = ports[0, pair], ports[1, pair], ports[2, pair], 0
        for i in range(ports[3, pair]):
            flow += down[y, x + i] if vertical else side[y + i, x]
        sums[2 * pair], sums[2 * pair + 1] = flow * scale, -flow * scale
