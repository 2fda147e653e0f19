"""`step` and `exchange` again, as a compiled loop over the candidates, in place.

The tick is traced into a kernel for each count of channels. This reads its plan from arrays
instead, so that one compilation serves every table. A test holds it to the bits of `step`.
"""

from typing import Any

import numba
import numpy as np

from solvers.conversion.exchange import RIVAL_BITS, WAYS
from solvers.conversion.packed import ABSENT, CHANNEL, MOVE
from solvers.conversion.plan import SOLID
from solvers.conversion.step import BEARING, SEED_BITS
from solvers.conversion.table import HEAT_SCALE, HOTTEST
from solvers.jit import cached
from solvers.material import ADMITS
from solvers.units import FULL, KELVIN, MAX_FILL, MAX_GAS

_GAS, _POWDER = ADMITS["gas"], ADMITS["powder"]
_UP, _DOWN = 0, 1  # in WAYS
_compiled = cached(numba.njit, nogil=True, error_model="numpy")


@_compiled
def portion(x: int, part: int, whole: int) -> int:
    """As `Ops.portion`."""
    guess = np.int64(x * (part / whole))
    rest = np.int64(np.uint64(x) * np.uint64(part) - np.uint64(guess) * np.uint64(whole))
    return int(guess + (rest >= whole) - (rest < 0))


@_compiled
def _fuelled(move: Any, held: np.ndarray, cell: np.ndarray) -> bool:
    """Whether a cell has a move's first input."""
    first = move.channel[0]
    return cell[0] == move.number if first == SOLID else held[first] >= -move.count[0]


@_compiled
def lots_of(move: Any, held: np.ndarray, cell: np.ndarray, borne: bool, channels: Any) -> int:
    """As `step._lots`. `cell` is the solid's number, its mass, the energy and the capacity."""
    solid, mass, energy, capacity = cell[0], cell[1], cell[2], cell[3]
    at_hand = MAX_GAS
    for k in range(move.inputs):
        own = mass if solid == move.number else 0
        there = own if move.channel[k] == SOLID else held[move.channel[k]]
        if there < -move.count[k]:
            return 0
        at_hand = min(at_hand, there // -move.count[k])
    above = energy - portion(capacity, move.floor, HEAT_SCALE)
    below = portion(capacity, move.ceiling, HEAT_SCALE) - energy
    if (below if move.ceiling < HOTTEST else above) <= 0 or mass >= move.crumb:
        return 0
    gas = dense = 0
    for i in range(len(held)):
        gas += held[i] if channels[i].level == _GAS else 0
        dense += held[i] if channels[i].level != _GAS else 0
    lots = min(at_hand, move.most)
    for leeway, each in (
        (above, move.to_floor),
        (below, move.to_ceiling),
        (MAX_GAS - gas, move.gas_gain),
        (MAX_FILL - dense, move.dense_gain),
        (MAX_FILL - dense - mass, move.dense_gain + move.solid_gain),
    ):
        if each > 0:
            lots = min(lots, max(leeway, 0) // each)
    if move.solid_gain > 0 and solid != move.number:
        enough = at_hand * move.solid_gain >= move.full >> SEED_BITS
        cold = energy < portion(capacity, move.seed, HEAT_SCALE)
        return lots if solid == 0 and borne and enough and cold else 0
    return lots


@_compiled
def convert_cell(
    moves: Any, held: np.ndarray, cell: np.ndarray, borne: Any, channels: Any, lots: np.ndarray
) -> bool:
    """Run every move on one cell, in place, and add to `lots`. True if any ran."""
    ran = False
    for m in range(len(moves)):
        move = moves[m]
        count = lots_of(move, held, cell, borne[m], channels) if _fuelled(move, held, cell) else 0
        if count:
            for k in range(move.size):
                if move.channel[k] != SOLID:
                    held[move.channel[k]] += count * move.count[k]
            if move.solid_gain:
                cell[1] += count * move.solid_gain
                cell[0] = move.number if cell[1] else 0
            cell[2] += count * move.heat
            cell[3] += count * move.capacity
            lots[m] += count
            ran = True
    return ran


@_compiled
def _load(planes: Any, channels: Any, solids: Any, at: Any, held: Any, cell: Any) -> Any:
    """Read a cell into `held` and `cell`. Returns its gas, and its liquid and powder."""
    (solid, mass, amounts, energy), (world, y, x) = planes, at
    cell[0], cell[1], cell[2] = solid[world, y, x], mass[world, y, x], energy[world, y, x]
    capacity, gas, dense = cell[1] * solids[0, cell[0]], 0, 0
    for i in range(len(channels)):
        channel = channels[i]
        held[i] = 0 if channel.plane == ABSENT else amounts[world, channel.plane, y, x]
        capacity += held[i] * channel.capacity
        gas += held[i] if channel.level == _GAS else 0
        dense += held[i] if channel.level != _GAS else 0
    cell[3] = capacity
    return gas, dense


@_compiled
def _space(level: int, gas: int, dense: int, mass: int, admits: int) -> int:
    space = MAX_GAS - gas if level == _GAS else MAX_FILL - dense - (0 if admits else mass)
    return max(space, 0) >> RIVAL_BITS


@_compiled
def _wants(moves: Any, held: Any, cell: Any, kelvin: int, shut: bool, want: Any) -> int:
    """As `exchange._wants`, into `want`. Returns the channel of the solid's own melt, if any."""
    melt = ABSENT
    for i in range(len(want)):
        want[i] = 0
    for m in range(len(moves)):
        move = moves[m]
        if _fuelled(move, held, cell):
            melt = move.channel[1] if move.melts else melt
            for k in range(1, move.inputs if shut and kelvin > move.floor else 0):
                i = move.channel[k]
                want[i] = max(want[i], -move.most * move.count[k] - held[i])
    return melt


@_compiled
def _lacking(moves: Any, i: int, kelvin: int, other: Any, next_door: Any) -> int:
    """How much of a freezing liquid may soak through one face into the cell next door."""
    for m in range(len(moves)):
        move = moves[m]
        if move.channel[0] == i and kelvin < move.ceiling < HOTTEST and move.number == next_door[0]:
            short = min(max(move.full - next_door[1], 0) * -move.count[0], MAX_FILL)
            return (max(short - other[i], 0) + 3) >> 2
    return 0


@_compiled
def _bears(move: Any, channels: Any, held: Any, below: Any, admits: int) -> bool:
    """As `step._borne`, given the cell below."""
    first = move.channel[0]
    if below[0] == move.number and move.ceiling < HOTTEST:
        return below[1] + held[first] >= move.full
    load = held[first] if move.floats else 0
    for i in range(len(channels)):
        load += held[i] if channels[i].level == _POWDER and i != first else 0
    return admits < _POWDER or load >= BEARING


@_compiled
def _gifts(planes: Any, channels: Any, moves: Any, solids: Any, places: Any, borne: Any) -> Any:
    """Every transfer as (world, channel, from y, x, to y, x, quanta, heat). Fills `borne`."""
    count, (_, height, width) = len(channels), planes[0].shape
    room = np.zeros((5, max(count, 4)), np.int64)
    held, other, want, cell, next_door = room[0], room[1], room[2], room[3], room[4]
    gifts = []
    for n in range(len(places)):
        world, y, x = places[n, 0], places[n, 1], places[n, 2]
        gas, dense = _load(planes, channels, solids, (world, y, x), held, cell)
        kelvin = max(portion(cell[2], HEAT_SCALE, max(cell[3], 1)), KELVIN // 2)
        admits = solids[2, cell[0]]
        melt = _wants(moves, held, cell, kelvin, admits == 0 or dense > FULL // 2, want)
        for way in range(len(WAYS)):
            v, u = y + WAYS[way][0], x + WAYS[way][1]
            if not (0 <= v < height and 0 <= u < width):
                continue
            its_admits = solids[2, planes[0][world, v, u]]
            if admits == 0 and its_admits == 0:
                continue
            its_gas, its_dense = _load(planes, channels, solids, (world, v, u), other, next_door)
            if way == _DOWN:
                for m in range(len(moves)):
                    if moves[m].solid_gain > 0:
                        borne[n, m] = _bears(moves[m], channels, other, next_door, its_admits)
            for i in range(count):
                level, each, gift = channels[i].level, channels[i].capacity, 0
                quarter = held[i] >> 2
                rest = held[i] - 3 * quarter
                enters = its_admits >= level and i != melt
                if admits < level and enters:
                    gift = rest if way == _UP else quarter
                elif admits >= level and held[i] > 0 and next_door[0] > 0 and way != _UP:
                    gift = rest if way == _DOWN else quarter
                    gift = min(gift, _lacking(moves, i, kelvin, other, next_door))
                gift = min(gift, _space(level, its_gas, its_dense, next_door[1], its_admits))
                if gift > 0:
                    heat = portion(cell[2], gift * each, max(cell[3], 1))
                    gifts.append((world, i, y, x, v, u, gift, heat))
                drawn = min(want[i], other[i] >> 2, _space(level, gas, dense, cell[1], admits))
                if drawn > 0 and enters:
                    heat = portion(next_door[2], drawn * each, max(next_door[3], 1))
                    gifts.append((world, i, v, u, y, x, drawn, heat))
    return gifts


@_compiled
def _give(planes: Any, channels: Any, gifts: Any, sign: int) -> None:
    amounts, energy = planes[2], planes[3]
    for world, i, y, x, v, u, quanta, heat in gifts:
        amounts[world, channels[i].plane, y, x] -= sign * quanta
        amounts[world, channels[i].plane, v, u] += sign * quanta
        energy[world, y, x] -= sign * heat
        energy[world, v, u] += sign * heat


_PLANES = numba.types.Tuple(
    (numba.uint8[:, :, :], numba.int32[:, :, :], numba.int32[:, :, :, :], numba.int64[:, :, :])
)
_TABLES = numba.from_dtype(CHANNEL)[::1], numba.from_dtype(MOVE)[::1], numba.int32[:, ::1]


@cached(numba.njit, (_PLANES, *_TABLES, numba.int64[::1], numba.int64[:, ::1]), nogil=True)
def convert_in_place(
    planes: Any, channels: Any, moves: Any, solids: Any, candidates: np.ndarray, lots: np.ndarray
) -> tuple[bool, np.ndarray]:
    """The step on (solid, solid_mass, amounts, energy). Adds to `lots`, by world and move.

    Returns the cells that changed, as (world, y, x, whether a solid came or went), some of them
    twice. If a product has no channel, it changes no cell and returns False.
    """
    solid, mass, amounts, energy = planes
    total, count, (_, height, width) = len(candidates), len(channels), solid.shape
    places = np.empty((total, 3), np.int64)
    for n in range(total):
        row = candidates[n] // width
        places[n, 0], places[n, 1], places[n, 2] = (
            row // height,
            row % height,
            candidates[n] % width,
        )
    borne = np.ones((total, len(moves)), np.bool_)
    gifts = _gifts(planes, channels, moves, solids, places, borne)
    _give(planes, channels, gifts, 1)
    held, cells = np.empty((total, count), np.int64), np.empty((total, 4), np.int64)
    changed, found = np.zeros((total + 2 * len(gifts), 4), np.int64), 0
    ran = np.empty(total, np.bool_)
    for n in range(total):
        _load(
            planes, channels, solids, (places[n, 0], places[n, 1], places[n, 2]), held[n], cells[n]
        )
        ran[n] = convert_cell(moves, held[n], cells[n], borne[n], channels, lots[places[n, 0]])
        for i in range(count):
            if held[n, i] and channels[i].plane == ABSENT:
                _give(planes, channels, gifts, -1)
                return False, changed[:0]
    for n in range(total):
        if ran[n]:
            world, y, x = places[n, 0], places[n, 1], places[n, 2]
            changed[found, 0], changed[found, 1], changed[found, 2] = world, y, x
            changed[found, 3], found = solid[world, y, x] != cells[n, 0], found + 1
            solid[world, y, x], mass[world, y, x] = cells[n, 0], cells[n, 1]
            energy[world, y, x] = cells[n, 2]
            for i in range(count):
                if channels[i].plane != ABSENT:
                    amounts[world, channels[i].plane, y, x] = held[n, i]
    for world, _, y, x, v, u, _, _ in gifts:
        for row, column in ((y, x), (v, u)):
            changed[found, 0], changed[found, 1], changed[found, 2] = world, row, column
            found += 1
    return True, changed[:found]
