"""From matter to the forces on solids: their weight, what lies on them, and gas pressure.

The forces are static, so that sloshing, a gust or a freshly dug hole breaks nothing. Liquid presses
by its depth, and each sealed room has one gas pressure.
"""

from functools import lru_cache

import numpy as np

from solvers import readings, units
from solvers.jit import compiled
from solvers.materials import ADMITS, Material, Materials
from solvers.state import State, solid_table
from solvers.stress.structure import TILE

# A survey's planes: the newtons of solid or powder and of liquid, the share of the cell that liquid
# and powder fill, the pressure times the volume of the gas, and 1 where powder can be built on.
DRY, WET, FILL, GAS, FIRM = PLANES = range(5)
WALLS = (-1.0,) * 4  # the pressures beyond the four sides, of which a wall has none

_PACKED = 0.75  # a cell that is less full passes no weight down: what is above it is falling
_AIRY = 0.5  # gas in a fuller cell is a bubble, and no part of its room's pressure
_EARTH = 0.5  # how hard a powder presses sideways, for its weight
_UNNOTICED = 0.005  # a load that changes by a smaller share is not worth solving again
_GASES, _LIQUIDS, _POWDERS = ADMITS["gas"], ADMITS["liquid"], ADMITS["powder"]


def survey_of(state: State) -> np.ndarray:
    """(planes, H, W) float32: all that loads and footings depend on, cell by cell."""
    survey = np.zeros((len(PLANES), *state.shape[1:]), np.float32)
    survey[DRY] = _weights(state.materials)[state.solid[0]] * state.solid_mass[0]
    for amount, material in zip(state.amounts[0], state.channels, strict=True):
        some = amount.astype(np.float32)
        if material.phase == "gas":
            survey[GAS] += some
        else:
            plane = WET if material.phase == "liquid" else DRY
            survey[plane] += some * np.float32(_weight(material, state.materials))
            survey[FILL] += some * np.float32(1 / units.FULL)
            if material.phase == "powder" and material not in _rubbles(state.materials):
                survey[FIRM] += some
    survey[FIRM] = survey[FIRM] > _PACKED * units.FULL
    each = units.MOLES_PER_CELL / units.GAS_FULL * units.GAS_CONSTANT
    survey[GAS] *= readings.temperature(state, 0)[0] * each
    return survey


def _weight(material: Material, materials: Materials) -> float:
    """One quantum's, on each m2 of a face. So the solver can take every cell for 1 m wide."""
    return material.quantum * units.GRAVITY / materials.cell_size


@lru_cache(maxsize=32)
def _weights(materials: Materials) -> np.ndarray:
    return np.array([0, *(_weight(material, materials) for material in materials.values())])


@lru_cache(maxsize=32)
def _rubbles(materials: Materials) -> set[Material]:
    """These bear nothing, or a crushed pillar would stand on in its own rubble."""
    return {materials.rubble(one) for one in materials.values() if one.phase == "solid"}


def loads_on(
    solid: np.ndarray, materials: Materials, survey: np.ndarray, outside: tuple[float, ...] = WALLS
) -> np.ndarray:
    """(2, H, W) float32: the newtons on each solid cell, to the right and down."""
    admits = solid_table(materials)[-1].astype(np.uint8).take(solid)
    loads, labels = np.zeros((2, *solid.shape), np.float32), np.empty(solid.shape, np.int32)
    links, values = np.empty(solid.size, np.int32), np.empty((2, solid.size))
    _find_heads(admits, survey, labels, links, *values)
    _add_weight(admits, survey, labels, values[0], loads)
    _find_pressures(admits, survey, labels, links, *values)
    _add_gas(admits, labels, values[0], np.array(outside), loads)
    return loads


@compiled
def _root(links: np.ndarray, offsets: np.ndarray, item: int) -> int:
    """An item's set, with its offset made that from the set's root."""
    root, total = item, 0.0
    while links[root] != root:
        root, total = links[root], total + offsets[root]
    while item != root:
        own, parent = offsets[item], links[item]
        offsets[item], links[item] = total, root
        item, total = parent, total - own
    return root


@compiled
def _find_heads(
    admits: np.ndarray,
    survey: np.ndarray,
    labels: np.ndarray,
    links: np.ndarray,
    heads: np.ndarray,
    capped: np.ndarray,
) -> None:
    """Label the upright columns of packed cells, and find the pressure at the top of each.

    It is zero under a free surface. Under a roof it is what balances the liquid beside it.
    """
    height, width = admits.shape
    above, count = np.zeros(width), 0
    for y in range(height):
        for x in range(width):
            packed = survey[FILL, y, x] >= _PACKED
            if not packed and 0 < y < height - 1 and admits[y - 1, x] < _LIQUIDS:
                # A lake that settles draws away from a roof for a moment.
                packed = survey[FILL, y + 1, x] >= _PACKED and admits[y + 1, x] >= _LIQUIDS
            if admits[y, x] < _LIQUIDS or not packed:
                labels[y, x] = -1
                above[x] = survey[WET, y, x] if admits[y, x] >= _LIQUIDS else 0.0
                continue
            fresh = y == 0 or labels[y - 1, x] < 0
            if fresh:
                links[count], heads[count] = count, 0.0
                capped[count] = y == 0 or admits[y - 1, x] < _LIQUIDS
                count += 1
            labels[y, x] = count - 1 if fresh else labels[y - 1, x]
            above[x] += survey[WET, y, x]
            if x and labels[y, x - 1] >= 0 and _is_wet(survey, x, y) and _is_wet(survey, x - 1, y):
                own, other = np.int64(labels[y, x]), np.int64(labels[y, x - 1])
                if links[own] != links[other] and capped[links[own]] + capped[links[other]]:
                    first, second = _root(links, heads, own), _root(links, heads, other)
                    gap = heads[other] + above[x - 1] - heads[own] - above[x]
                    if first != second and capped[first]:
                        links[first], heads[first] = second, gap
                    elif first != second and capped[second]:
                        links[second], heads[second] = first, -gap
    # A sealed tank has no surface, so its highest point stands in for one.
    for column in range(count):
        root = _root(links, heads, column)
        if capped[root]:
            capped[root] = max(capped[root], 1 - heads[column])
    for column in range(count):
        heads[column] = max(heads[column] + max(capped[links[column]] - 1, 0.0), 0.0)


@compiled
def _is_wet(survey: np.ndarray, x: int, y: int) -> bool:
    return 4 * survey[WET, y, x] > survey[DRY, y, x]


@compiled
def _add_weight(
    admits: np.ndarray, survey: np.ndarray, labels: np.ndarray, heads: np.ndarray, loads: np.ndarray
) -> None:
    """The solids' own, and that of liquid and powder, which presses on the faces that stop it."""
    height, width = admits.shape
    wet, dry = np.zeros(width), np.zeros(width)  # pascals at the bottom of the row above
    for y in range(height):
        for x in range(width):
            level, label = admits[y, x], labels[y, x]
            if level < _POWDERS:
                loads[1, y, x] += survey[DRY, y, x] + dry[x]
                loads[1, y, x] += survey[WET, y, x] + wet[x] if level < _LIQUIDS else 0.0
                dry[x] = 0
            if label < 0:
                wet[x] = dry[x] = 0
            elif y == 0 or labels[y - 1, x] < 0:
                wet[x] += heads[label]
                if y and admits[y - 1, x] < _LIQUIDS:
                    loads[1, y - 1, x] -= heads[label]
            if level < _LIQUIDS or not survey[FILL, y, x]:
                continue
            liquid, powder = survey[WET, y, x], survey[DRY, y, x] if level == _POWDERS else 0.0
            for step in (-1, 1):
                if 0 <= x + step < width and admits[y, x + step] < level:
                    half = min(survey[FILL, y, x], 1.0) / 2
                    force = _EARTH * (dry[x] + powder * half)
                    if admits[y, x + step] < _LIQUIDS:
                        force += wet[x] + liquid * half
                    loads[0, y, x + step] += step * force
            wet[x], dry[x] = wet[x] + liquid, dry[x] + powder


@compiled
def _find_pressures(
    admits: np.ndarray,
    survey: np.ndarray,
    labels: np.ndarray,
    links: np.ndarray,
    pressures: np.ndarray,
    volumes: np.ndarray,
) -> None:
    """Label the level runs that gas can be in, each with its room's pressure: -1 if flooded."""
    (height, width), count = admits.shape, 0
    for y in range(height):
        for x in range(width):
            if admits[y, x] < _GASES:
                continue
            fresh = x == 0 or admits[y, x - 1] < _GASES
            if fresh:
                links[count], pressures[count], volumes[count] = count, 0.0, 0.0
                count += 1
            labels[y, x] = run = count - 1
            if survey[FILL, y, x] < _AIRY:
                pressures[run] += survey[GAS, y, x]
                volumes[run] += 1 - survey[FILL, y, x]
            if y and admits[y - 1, x] >= _GASES and (fresh or admits[y - 1, x - 1] < _GASES):
                other = labels[y - 1, x]
                while links[run] != run or links[other] != other:
                    links[run], links[other] = links[links[run]], links[links[other]]
                    run, other = links[run], links[other]
                links[max(run, other)] = min(run, other)
    for run in range(count):  # a link always leads to an earlier run
        links[run] = room = links[links[run]]
        if room != run:
            pressures[room] += pressures[run]
            volumes[room] += volumes[run]
    for run in range(count):
        if links[run] != run:
            pressures[run] = pressures[links[run]]
        else:
            pressures[run] = pressures[run] / volumes[run] if volumes[run] else -1.0


@compiled
def _add_gas(
    admits: np.ndarray,
    labels: np.ndarray,
    pressures: np.ndarray,
    outside: np.ndarray,
    loads: np.ndarray,
) -> None:
    """On each row or column of tight solids, the difference between the pressures at its ends."""
    height, width = admits.shape
    tops = np.zeros(width, np.int64)
    for y in range(height):
        left = 0
        for x in range(width):
            if admits[y, x] >= _GASES:
                left, tops[x] = x + 1, y + 1
                continue
            if x == width - 1 or admits[y, x + 1] >= _GASES:
                before = pressures[labels[y, left - 1]] if left else outside[0]
                after = pressures[labels[y, x + 1]] if x < width - 1 else outside[1]
                loads[0, y, left] += _excess(before, after)
                loads[0, y, x] -= _excess(after, before)
            if y == height - 1 or admits[y + 1, x] >= _GASES:
                before = pressures[labels[tops[x] - 1, x]] if tops[x] else outside[2]
                after = pressures[labels[y + 1, x]] if y < height - 1 else outside[3]
                loads[1, tops[x], x] += _excess(before, after)
                loads[1, y, x] -= _excess(after, before)


@compiled
def _excess(own: float, other: float) -> float:
    """Against a wall or a flooded room, only what is over an atmosphere counts."""
    return max(own - (other if other >= 0 else units.ATMOSPHERE), 0.0)


@compiled
def settle(old: np.ndarray, new: np.ndarray, changed: np.ndarray) -> None:
    """Mark the tiles whose loads have changed noticeably, and give all others their old ones."""
    _, height, width = new.shape
    for y in range(height):
        for x in range(width):
            gap = abs(new[0, y, x] - old[0, y, x]) + abs(new[1, y, x] - old[1, y, x])
            if gap > _UNNOTICED * (abs(new[0, y, x]) + abs(new[1, y, x])):
                changed[y // TILE, x // TILE] = True
    for y in range(height):
        for x in range(width):
            if not changed[y // TILE, x // TILE]:
                new[0, y, x], new[1, y, x] = old[0, y, x], old[1, y, x]
