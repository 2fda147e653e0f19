"""Lay one region's matter out over its cells: flat lakes, heaps on the floor, and falling streams.

Doubles only choose the proportions, by IEEE operations in a fixed order, so the result is the same
on every machine. The quanta themselves are dealt out exactly.
"""

from typing import NamedTuple

import numpy as np

from solvers.graph.jit import compiled
from solvers.graph.levels import SQUEEZE
from solvers.graph.scan import BLOCK
from solvers.materials import ADMITS
from solvers.units import FULL, MAX_FILL, MAX_GAS, MIN_GAS_ROOM, ONE

CELLS = BLOCK * BLOCK
_MESH, _OPEN = ADMITS["liquid"], ADMITS["powder"]
_FALL = 4  # cells of depth that leave through a hole in one step
_HEAP = 3  # the depth of powder that a ledge may hold before the rest is drawn as falling
_TILT = 0.3  # how much a heap favours low ground, and the place where the powder landed
_FED = 8  # a neighbour with under an eighth of a stream is not what feeds it
_PUDDLE = FULL // 2  # less liquid than this has no surface to keep flat


class Regions(NamedTuple):
    """The arrays that the loops over cells need. The first axis of `amounts` is the channel."""

    labels: np.ndarray  # (H, W): each cell's region, or -1
    y: np.ndarray
    x: np.ndarray
    starts: np.ndarray
    widths: np.ndarray
    volume: np.ndarray
    admits: np.ndarray
    amounts: np.ndarray
    heat: np.ndarray  # the energy without its last `HEAT_BITS`,
    crumbs: np.ndarray  # and those bits
    lanes: np.ndarray  # (2, regions): of powder, and of liquid
    capacity: np.ndarray  # by channel
    density: np.ndarray  # by channel
    first_liquid: int
    first_gas: int


@compiled
def list_cells(regions: Regions, region: int, places: np.ndarray) -> int:
    """Put the (y, x) of a region's cells in `places`, from the bottom up, and count them."""
    count = 0
    for row in range(BLOCK):
        for column in range(regions.widths[row, region]):
            places[0, count] = regions.y[region] + BLOCK - 1 - row
            places[1, count] = regions.x[region] + regions.starts[row, region] + column
            count += 1
    return count


@compiled
def deal(amount: int, weights: np.ndarray, space: np.ndarray, into: np.ndarray) -> int:
    """Move quanta from `space` to `into`, in proportion to `weights`, and return what did not fit.

    What a cell has no space for goes to the others in proportion to their space.
    """
    for attempt in range(3):
        whole = 0.0
        for i in range(len(space)):
            whole += space[i] if attempt else weights[i]
        if amount and whole > 0:
            ratio, passed, given = amount / whole, 0.0, 0
            for i in range(len(space)):
                passed += space[i] if attempt else weights[i]
                due = amount if attempt == 2 else int(passed * ratio + 0.5) - given
                share = min(due, space[i], amount)
                space[i] -= share
                into[i] += share
                given, amount = given + due, amount - share
    return amount


@compiled
def held(regions: Regions, region: int, first: int, end: int) -> int:
    """The quanta of a range of channels."""
    amount = 0
    for channel in range(first, end):
        amount += regions.amounts[channel, region]
    return amount


@compiled
def lay_out(regions: Regions, region: int, places: np.ndarray, count: int, out: np.ndarray) -> None:
    """Fill `out`, (channels, cells), for the `count` cells in `places`."""
    liquids, gases, channels = regions.first_liquid, regions.first_gas, len(out)
    powder, liquid = held(regions, region, 0, liquids), held(regions, region, liquids, gases)
    work, weights = np.zeros((4, count), np.int64), np.zeros(count)
    powders, fluid, space, gas = work[0], work[1], work[2], work[3]
    out[:] = 0

    if powder + liquid:
        ground = np.zeros(count)
        drained, propped = _footing(regions, region, places, ground)
        pooled, load = liquid - min(drained, liquid), 0.0
        for channel in range(liquids, gases):
            load += regions.amounts[channel, region] * float(regions.density[channel])
        give = load / max(liquid, 1) / ONE * SQUEEZE
        if powder:
            # Powder stays under the liquid's surface, or it would push that out of level.
            _flat(
                powder + pooled if pooled > _PUDDLE else count * FULL, places, powders, 0, weights
            )
            for i in range(count):
                space[i] = int(weights[i])
            left = _heap(min(powder, propped), regions, region, places, ground, space, powders)
            left += powder - min(powder, propped)
            _stream(left, regions, region, 0, places, powders, fluid)
        if pooled:
            _flat(pooled, places, powders, give, weights)
            for i in range(count):
                space[i] = max(MAX_FILL - powders[i], 0)
            pooled -= deal(pooled, weights, space, fluid)
        _stream(liquid - pooled, regions, region, 1, places, powders, fluid)

    top = places[0, count - 1]
    for i in range(count):
        room = FULL - powders[i] - fluid[i]
        weights[i] = max(room, MIN_GAS_ROOM if places[0, i] == top else 0)
        space[i] = MAX_GAS
    deal(held(regions, region, gases, channels), weights, space, gas)

    for channel in range(channels):
        amount = regions.amounts[channel, region]
        budget = powders if channel < liquids else fluid if channel < gases else gas
        start = 0
        while amount and start < count:
            # Liquids fill a row at a time, the heaviest first. The rest are evenly mixed.
            end = start + 1
            layered = liquids <= channel < gases
            while end < count and (not layered or places[0, end] == places[0, start]):
                end += 1
            for i in range(start, end):
                weights[i] = budget[i]
            amount = deal(amount, weights[start:end], budget[start:end], out[channel][start:end])
            start = end


@compiled
def _room_in(regions: Regions, region: int) -> int:
    return max(regions.volume[region] * FULL - held(regions, region, 0, regions.first_gas), 0)


@compiled
def _footing(
    regions: Regions, region: int, places: np.ndarray, ground: np.ndarray
) -> tuple[int, int]:
    """Each cell's height above what would hold powder up, the liquid that is about to fall, and
    the powder that need not."""
    drained, propped, closed = 0, 0, True
    heights = np.zeros(BLOCK)
    for i in range(len(ground)):
        y, x = places[0, i], places[1, i]
        below = regions.labels[y + 1, x] if y + 1 < len(regions.labels) else -1
        passes = regions.admits[below] if below >= 0 else 0
        if below != region and passes < _OPEN:
            if passes == _MESH:
                drained += min(_room_in(regions, below) // 2, _FALL * FULL)
            ground[i], propped = 0, propped + _HEAP * FULL
        elif below == region:
            ground[i] = heights[x % BLOCK] + 1
        else:
            volume, powder = regions.volume[below], held(regions, below, 0, regions.first_liquid)
            drained += min(_room_in(regions, below) // 2, _FALL * FULL)
            propped += powder * _FALL // volume
            ground[i], closed = _FALL * max(1 - powder / (volume * FULL), 0.0), False
        heights[x % BLOCK] = ground[i]
    return drained, CELLS * MAX_FILL if closed else propped


@compiled
def _flat(
    amount: int, places: np.ndarray, taken: np.ndarray, give: float, fill: np.ndarray
) -> None:
    """Each cell's part of a resting liquid, around `taken`. `give` is its overfill a row."""
    count, left, start = len(fill), float(amount), 0
    fill[:] = 0
    while start < count and left > 0:
        end, takes = start, start * give
        while end < count and places[0, end] == places[0, start]:
            takes += max(FULL - taken[end], 0)
            end += 1
        part = min(left / takes, 1.0) if takes > 0 else 1.0
        for i in range(end):
            fill[i] += part * (give if i < start else max(FULL - taken[i], 0))
        left, start = left - takes, end
    for i in range(count):
        fill[i] += max(left, 0.0) / count


@compiled
def _heap(
    amount: int,
    regions: Regions,
    region: int,
    places: np.ndarray,
    ground: np.ndarray,
    space: np.ndarray,
    into: np.ndarray,
) -> int:
    """Lay powder on the ground, and return what did not fit."""
    count, lane = len(space), regions.lanes[0, region] / (2 * ONE) + (BLOCK - 1) / 2
    for i in range(count):
        ground[i] += _TILT * (places[0, 0] - places[0, i] + abs(places[1, i] % BLOCK - lane))
    weights, low, high = np.zeros(count), 0.0, 3.0 * BLOCK
    for _ in range(10):
        middle, reached = (low + high) / 2, 0.0
        for i in range(count):
            reached += min(max(middle - ground[i], 0.0), 1.0) * space[i]
        low, high = (middle, high) if reached < amount else (low, middle)
    for i in range(count):
        weights[i] = min(max(high - ground[i], 0.0), 1.0) * space[i]
    return deal(amount, weights, space, into)


@compiled
def _stream(
    amount: int,
    regions: Regions,
    region: int,
    kind: int,
    places: np.ndarray,
    powders: np.ndarray,
    fluid: np.ndarray,
) -> None:
    """Add falling powder (`kind` 0) or liquid (1) down its lane, about half as dense as at rest."""
    if not amount:
        return
    count, floor = len(fluid), places[0, 0]
    middle = regions.lanes[kind, region] / (2 * ONE) + (BLOCK - 1) / 2
    # It starts no higher than what feeds it, unless it needs the room.
    top = places[0, min((powders.sum() + fluid.sum() + amount) // FULL, count - 1)]
    first, end = (regions.first_liquid, regions.first_gas) if kind else (0, regions.first_liquid)
    for i in range(count):
        for y, x in _around(places[0, i], places[1, i]):
            inside = 0 <= y < regions.labels.shape[0] and 0 <= x < regions.labels.shape[1]
            other = regions.labels[y, x] if inside else -1
            if other >= 0 and other != region and _FED * held(regions, other, first, end) > amount:
                lower = regions.widths[: BLOCK - 1 - y % BLOCK, other].sum()
                if y < places[0, i] or held(regions, other, 0, regions.first_gas) > lower * FULL:
                    top = min(top, places[0, i])
    reach = 1 + amount / FULL / (floor - top + 1)
    weights, space = np.zeros(count), np.zeros(count, np.int64)
    for most in (FULL, MAX_FILL):
        for i in range(count):
            space[i] = max(most - powders[i] - fluid[i], 0)
            near = min(max(reach - abs(places[1, i] % BLOCK - middle), 0.0), 1.0)
            weights[i] = space[i] * near * (places[0, i] >= top)
        amount = deal(amount, weights, space, fluid if kind else powders)


@compiled
def _around(y: int, x: int) -> tuple[tuple[int, int], ...]:
    return (y - 1, x), (y, x - 1), (y, x + 1)
