"""The residual pass of a skip: turn any proposed temperatures into legal flows, and apply them.

A tick's pass corrects each cell from its own faces. In a skip heat crosses many cells, so this
corrects each *region*: all the cells that are joined by faces that conduct. Vacuum and perfect
insulators part regions, and no flow leaves one.

1. Hold each temperature to its region's range. A heater lifts the top, and a cooler the bottom.
2. Find the region's residual: the energy that the proposal would create or lose.
3. Take that back from the cells that gain, or from those that lose, in proportion.
4. Carry each cell's change as integer flows, along a tree of the region's faces, and apply those.
"""

from collections.abc import Mapping

import numpy as np

from solvers import units
from solvers.jit import compiled
from solvers.ops import NumpyOps
from solvers.residual import divergence
from solvers.skip.conduction import JOULE, Conduction, Faces

_COLDEST, _HOTTEST = units.MIN_TEMPERATURE, units.MAX_TEMPERATURE
_EVEN = 2 / units.KELVIN  # K: a tick moves no heat across a smaller difference, and nor does a skip
_DOWN, _UP, _RIGHT, _LEFT, _ROOT = range(1, 6)  # how a cell was reached; the odd ways go forward


def settle(
    energy: np.ndarray,
    problem: Conduction,
    faces: Faces,
    proposed: np.ndarray,
    offered: Mapping[int, int],
) -> tuple[np.ndarray, dict[int, int]]:
    """The next (height, width) energy, and how much of what is `offered` went into it.

    `offered` is the heaters' quanta, by flat cell. A region takes what its limits allow.
    """
    order, ends, ways = _forest(*faces)
    heaters = np.zeros(energy.size)
    heaters[list(offered)] = [float(quanta) for quanta in offered.values()]
    planes = (x.ravel() for x in (problem.temperature, problem.capacity, proposed))
    change, kept = _correct(*planes, heaters, order, ends)
    given = {
        cell: quanta if kept[cell] == 1 else int(quanta * kept[cell])
        for cell, quanta in offered.items()
    }
    # Heaters and flows may pass 64 bits. They wrap, and each cell's sum of them is still exact.
    added = np.zeros(energy.size, np.int64)
    added[list(given)] = [(quanta + 2**63) % 2**64 - 2**63 for quanta in given.values()]
    flows = _route(change - added, problem.capacity.ravel(), order, ends, ways, faces.width)
    lost = divergence(NumpyOps(), list(flows.reshape(2, *energy.shape)))
    return energy + added.reshape(energy.shape) - lost, given


@compiled
def _forest(
    down: np.ndarray, side: np.ndarray, width: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The cells region by region, each after its parent; where each region ends; and the ways."""
    count = len(down) - 2 * width
    order, ends = np.zeros(count, np.int64), np.zeros(count, np.int64)
    ways, found, regions = np.zeros(count, np.uint8), 0, 0
    for root in range(count):
        if ways[root]:
            continue
        ways[root], order[found], seen = _ROOT, root, found
        found += 1
        while seen < found:
            cell = order[seen]
            seen += 1
            for way, other, passes in (
                (_RIGHT, cell + 1, side[cell + width]),
                (_LEFT, cell - 1, side[cell + width - 1]),
                (_DOWN, cell + width, down[cell + width]),
                (_UP, cell - width, down[cell]),
            ):
                if passes > 0 and not ways[other]:
                    ways[other], order[found] = way, other
                    found += 1
        ends[regions] = found
        regions += 1
    return order, ends[:regions], ways


@compiled
def _correct(
    kelvin: np.ndarray,
    capacity: np.ndarray,
    proposed: np.ndarray,
    heaters: np.ndarray,
    order: np.ndarray,
    ends: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's change, in quanta, and the share of its heater that is kept."""
    change, kept = np.zeros(len(order), np.int64), np.zeros(len(order))
    wanted, end = np.zeros(len(order)), 0
    for region in range(len(ends)):
        start, end = end, ends[region]
        low, high, heated, cooled, held, heat = np.inf, 0.0, 0.0, 0.0, 0.0, 0.0
        for index in range(start, end):
            cell = order[index]
            low, high = min(low, kelvin[cell]), max(high, kelvin[cell])
            heated, cooled = heated + max(heaters[cell], 0.0), cooled - min(heaters[cell], 0.0)
            held, heat = held + capacity[cell] * JOULE, heat + capacity[cell] * JOULE * kelvin[cell]
        if held == 0 or (high - low < _EVEN and heated + cooled == 0):
            continue
        low, high = min(low, _COLDEST) if cooled else low, max(high, _HOTTEST) if heated else high
        above, below = max(held * high - heat, 0.0), max(heat - held * low, 0.0)
        heats = min((above + cooled) / heated, 1.0) if heated else 1.0
        cools = min((below + heated) / cooled, 1.0) if cooled else 1.0

        gains = losses = 0.0
        for index in range(start, end):
            cell = order[index]
            later = proposed[cell]
            later = min(max(later, low), high) if later == later else kelvin[cell]
            wanted[index] = own = (later - kelvin[cell]) * capacity[cell] * JOULE
            gains, losses = gains + max(own, 0.0), losses - min(own, 0.0)
        due = heated * heats - cooled * cools
        gain = min(max((due + losses) / gains, 0.0), 1.0) if gains else 0.0
        loss = min(max((gains - due) / losses, 0.0), 1.0) if losses else 0.0
        # Heaters may give more than that can find. It goes to each cell by the room that it has.
        net = gains * gain - losses * loss
        bound, room = (high, above - net) if due > net else (low, below + net)
        spill = min(abs(due - net) / room, 1.0) if room > 0 and heated + cooled else 0.0

        crumb = 0.0
        for index in range(start, end):
            cell, own = order[index], wanted[index]
            own *= gain if own > 0 else loss
            own += spill * ((bound - kelvin[cell]) * capacity[cell] * JOULE - own) + crumb
            change[cell] = np.rint(own)
            crumb = own - change[cell]
            if heaters[cell]:
                kept[cell] = heats if heaters[cell] > 0 else cools
    return change, kept


@compiled
def _route(
    owed: np.ndarray,
    capacity: np.ndarray,
    order: np.ndarray,
    ends: np.ndarray,
    ways: np.ndarray,
    width: int,
) -> np.ndarray:
    """The flows, down and to the right, that bring each cell what it is owed."""
    flows, end = np.zeros((2, len(order)), np.int64), 0
    for region in range(len(ends)):
        start, end = end, ends[region]
        # What rounding has left over goes to the cell that feels it least.
        largest, over = order[start], 0
        for index in range(start, end):
            cell = order[index]
            largest, over = (
                cell if capacity[cell] > capacity[largest] else largest,
                over + owed[cell],
            )
        owed[largest] -= over
        for index in range(end - 1, start, -1):
            cell = order[index]
            face, step = (0, width) if ways[cell] <= _UP else (1, 1)
            sign = 1 if ways[cell] % 2 else -1
            parent = cell - sign * step
            flows[face, min(cell, parent)] = sign * owed[cell]
            owed[parent] += owed[cell]
    return flows
