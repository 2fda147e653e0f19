"""The edits that touch one cell or two, in compiled code: a game's own, its flows and its edges.

Each changes the first world's cells and the tally in one call, which no signal can cut short.
"""

from typing import Annotated

import numpy as np

from nca.game.ledger import CARRY_BITS, CAUSES
from nca.game.parcel import HEAT_SHIFT
from nca.game.selectors import ABSENT
from nca.game.tally import ENERGY, Tally, count, enter
from solvers.in_place import (
    CAPACITY,
    LEVEL,
    NUMBER,
    SOLID_ADMITS,
    SOLID_CAPACITY,
    WEIGHT,
    Cells,
    Words,
    wake,
)
from solvers.jit import inner, native
from solvers.material import ADMITS
from solvers.trace.interpreter import portion
from solvers.units import FULL, MAX_FILL, MAX_GAS, MAX_TEMPERATURE, MIN_TEMPERATURE

STALL = FULL // 25  # the overfill that a pump cannot pass
STROKE = 8  # into a cell that is just full, it moves so many times that at once
ENDLESS = 1 << 60  # quanta: more than any cell can give or take

# An edit is known by its cause in the ledger.
DIG, BUILD, TAKE, PUT = map(CAUSES.index, ["dig", "build", "take", "put"])
ADD, REMOVE, ADD_HEAT = map(CAUSES.index, ["add", "remove", "add_heat"])
SOURCE, DRAIN, HEATER, EDGE = map(CAUSES.index, ["source", "drain", "heater", "edge"])
PUMP = -1  # it has none
# What `read` finds. Each channel's amount follows, then the planes of the cell, of that above it
# and of that to its left.
SOLID, MASS, CELL_ENERGY, CELL_CAPACITY, FILL, GAS, AMOUNTS = range(7)

# An edit's cell is in the same row of a list of places. A pump's `outlet` is in another row.
EDIT = np.dtype(
    [
        *((name, np.int64) for name in ("kind", "outlet", "channel")),
        *((name, np.int64) for name in ("sign", "whole", "fraction", "carry")),  # quanta
        ("moved", np.int64, 2),  # a `count`
        ("kelvin", np.float64),
    ]
)

GAS_LEVEL = ADMITS["gas"]

# A selector moves each material's share, plus a dither, rounded down. An edit's dither is a half.
# A flow's is its carry, which turns by the golden ratio each tick: that spreads it so evenly that
# a trace, or a rate of less than a quantum a tick, comes out right over time.
HALF, GOLDEN = 1 << (CARRY_BITS - 1), 0x9E3779B9
DITHER_BITS = 20


@native
def read(cells: Cells, x: int, y: int, found: Words) -> None:
    """All that there is to know of one cell."""
    channels, planes = cells.amounts.shape[1], cells.hidden.shape[1]
    found[SOLID], found[MASS] = cells.solid[0, y, x], cells.mass[0, y, x]
    found[CELL_ENERGY], found[CELL_CAPACITY] = cells.energy[0, y, x], capacity_in(cells, x, y)
    found[FILL], found[GAS] = held_in(cells, x, y, False), held_in(cells, x, y, True)
    for channel in range(channels):
        found[AMOUNTS + channel] = cells.amounts[0, channel, y, x]
    for plane in range(planes):
        first = AMOUNTS + channels + plane
        found[first] = cells.hidden[0, plane, y, x]
        found[first + planes] = cells.hidden[0, plane, max(y - 1, 0), x]
        found[first + 2 * planes] = cells.hidden[0, plane, y, max(x - 1, 0)]


@native
def dig(cells: Cells, tally: Tally, x: int, y: int) -> None:
    """Leave vacuum."""
    enter(tally, DIG, cells.solid[0, y, x], -cells.mass[0, y, x])
    _enter_cell(cells, tally, DIG, x, y, -1)
    cells.solid[0, y, x] = cells.mass[0, y, x] = cells.energy[0, y, x] = 0
    for channel in range(cells.amounts.shape[1]):
        cells.amounts[0, channel, y, x] = 0
    wake(cells, 0, y, x)


@native
def gain(
    cells: Cells, tally: Tally, cause: int, x: int, y: int, quanta: Words, energy: int
) -> None:
    """Add to each channel and to the energy. The caller knows that the cell can bear it."""
    for channel in range(len(quanta)):
        cells.amounts[0, channel, y, x] += quanta[channel]
        enter(tally, cause, cells.channels[NUMBER, channel], quanta[channel])
    cells.energy[0, y, x] += energy
    enter(tally, cause, ENERGY, energy)
    wake(cells, 0, y, x)


@native
def pump(
    cells: Cells, x: int, y: int, to_x: int, to_y: int, channel: int, quanta: int, stiff: int
) -> int:
    """As much as the inlet has and the outlet can take. Returns that."""
    level = cells.channels[LEVEL, channel]
    quanta = _pumpable(cells, to_x, to_y, level, quanta) if stiff else quanta
    quanta = min(quanta, cells.amounts[0, channel, y, x], _space(cells, to_x, to_y, level))
    if quanta:
        energy = _share(cells, x, y, channel, quanta)
        for u, v, sign in ((x, y, -1), (to_x, to_y, 1)):
            cells.amounts[0, channel, v, u] += sign * quanta
            cells.energy[0, v, u] += sign * energy
            wake(cells, 0, v, u)
    return quanta


@native
def move_phase(
    cells: Cells,
    tally: Tally,
    kind: int,
    x: int,
    y: int,
    to_x: int,
    to_y: int,
    channel: int,
    due: int,
    dither: int,
    stiff: int,
) -> int:
    """Pump or remove the mass `due` of a selector's `channel`. Returns the mass that really went.

    If the outlet cannot take it all, each material is held back alike.
    """
    level, channels, held = ABSENT - channel, cells.amounts.shape[1], 0
    for i in range(channels):
        if cells.channels[LEVEL, i] == level:
            held += cells.amounts[0, i, y, x] * cells.channels[WEIGHT, i]
    due, wanted = min(due, held), 0
    for i in range(channels if due else 0):
        if cells.channels[LEVEL, i] == level:
            wanted += _dithered(cells.amounts[0, i, y, x], due, held, dither)
    fits = min(wanted, _space(cells, to_x, to_y, level)) if kind == PUMP else wanted
    fits = _pumpable(cells, to_x, to_y, level, fits) if kind == PUMP and stiff else fits
    if not fits:
        return 0
    capacity, part, moved = capacity_in(cells, x, y), 0, 0
    for i in range(channels):
        if cells.channels[LEVEL, i] == level:
            quanta = _dithered(cells.amounts[0, i, y, x], due, held, dither) * fits // wanted
            part += quanta * cells.channels[CAPACITY, i]
            moved += quanta * cells.channels[WEIGHT, i]
            cells.amounts[0, i, y, x] -= quanta
            if kind == PUMP:
                cells.amounts[0, i, to_y, to_x] += quanta
            else:
                enter(tally, kind, cells.channels[NUMBER, i], -quanta)
    energy = portion(cells.energy[0, y, x], part, capacity)
    cells.energy[0, y, x] -= energy
    wake(cells, 0, y, x)
    if kind == PUMP:
        cells.energy[0, to_y, to_x] += energy
        wake(cells, 0, to_y, to_x)
    else:
        enter(tally, kind, ENERGY, -energy)
    return moved


@native
def edit(
    cells: Cells, tally: Tally, cause: int, x: int, y: int, what: int, quanta: int, kelvin: float
) -> int:
    """Add or remove heat, or the channel `what`. Returns the quanta that really came or went."""
    energy = 0
    if cause in (ADD_HEAT, HEATER):
        energy = quanta = _bearable(cells, x, y, quanta)
    elif cause in (ADD, SOURCE):
        quanta = min(quanta, _space(cells, x, y, cells.channels[LEVEL, what]))
        energy = energy_at(quanta * cells.channels[CAPACITY, what], kelvin)
        cells.amounts[0, what, y, x] += quanta
        enter(tally, cause, cells.channels[NUMBER, what], quanta)
    else:
        quanta = min(quanta, cells.amounts[0, what, y, x])
        energy = -_share(cells, x, y, what, quanta) if quanta else 0
        cells.amounts[0, what, y, x] -= quanta
        enter(tally, cause, cells.channels[NUMBER, what], -quanta)
    if quanta:
        cells.energy[0, y, x] += energy
        enter(tally, cause, ENERGY, energy)
        wake(cells, 0, y, x)
    return quanta


@native
def run_edits(
    cells: Cells, tally: Tally, edits: Annotated[np.ndarray, EDIT], xs: Words, ys: Words, stiff: int
) -> None:
    """Each in turn, once. In a `stiff` physics, liquid has real pressure.

    Less than a quantum is carried over. What an edit is blocked from moving is not.
    """
    for index in range(len(edits)):
        own = edits[index]
        channel, dither = own.channel, own.carry
        if channel < ABSENT:
            owed, due = dither + (GOLDEN if own.whole else 0), own.whole
        else:
            owed = own.carry + own.fraction
            due = own.whole + (owed >> CARRY_BITS)
        own.carry = owed & ((1 << CARRY_BITS) - 1)
        if not due or channel == ABSENT:
            continue
        x, y, to_x, to_y = xs[index], ys[index], xs[own.outlet], ys[own.outlet]
        if stiff and own.kind == SOURCE:
            due = _pumpable(cells, x, y, cells.channels[LEVEL, channel], due)
        if channel < ABSENT:
            moved = move_phase(
                cells, tally, own.kind, x, y, to_x, to_y, channel, due, dither, stiff
            )
        elif own.kind == PUMP:
            moved = pump(cells, x, y, to_x, to_y, channel, due, stiff)
        else:
            moved = edit(cells, tally, own.kind, x, y, channel, own.sign * due, own.kelvin)
        count(own.moved, moved)


@native
def run_edge(
    cells: Cells,
    tally: Tally,
    xs: Words,
    ys: Words,
    beyond: Annotated[np.ndarray, "int64[:, ::1]"],
    planes: Words,
) -> None:
    """Make each open cell its row of `beyond`: the amounts, the energy, then these planes.

    A solid keeps what it holds, and gets zero in the planes. What is at rest is left to sleep.
    """
    channels = cells.amounts.shape[1]
    for i in range(len(xs)):
        x, y = xs[i], ys[i]
        is_open = cells.solid[0, y, x] == 0
        differs = is_open and cells.energy[0, y, x] != beyond[i, channels]
        for channel in range(channels):
            differs |= is_open and cells.amounts[0, channel, y, x] != beyond[i, channel]
        for j in range(len(planes)):
            value = beyond[i, channels + 1 + j] * is_open
            differs |= cells.hidden[0, planes[j], y, x] != value
            cells.hidden[0, planes[j], y, x] = value
        if differs and is_open:
            _enter_cell(cells, tally, EDGE, x, y, -1)
            cells.energy[0, y, x] = beyond[i, channels]
            for channel in range(channels):
                cells.amounts[0, channel, y, x] = beyond[i, channel]
            _enter_cell(cells, tally, EDGE, x, y, 1)
        if differs:
            wake(cells, 0, y, x)


@inner
def _dithered(quanta: int, part: int, whole: int, dither: int) -> int:
    """A share of some quanta, which is never more than all of them."""
    fine = portion(np.int64(quanta) << DITHER_BITS, part, whole)
    return (fine + (dither >> (CARRY_BITS - DITHER_BITS))) >> DITHER_BITS


@inner
def _pumpable(cells: Cells, x: int, y: int, level: int, quanta: int) -> int:
    """Where liquid has real pressure, a pump or a source stalls against a cell that is squeezed."""
    if level == GAS_LEVEL:
        return quanta
    fill = held_in(cells, x, y, False)
    return min(quanta, max(FULL - fill, 0) + STROKE * min(max(FULL + STALL - fill, 0), STALL))


@inner
def _enter_cell(cells: Cells, tally: np.ndarray, cause: int, x: int, y: int, sign: int) -> None:
    """A cell's mobile matter, and all its energy."""
    enter(tally, cause, ENERGY, sign * cells.energy[0, y, x])
    for channel in range(cells.amounts.shape[1]):
        enter(tally, cause, cells.channels[NUMBER, channel], sign * cells.amounts[0, channel, y, x])


@inner
def _bearable(cells: Cells, x: int, y: int, quanta: int) -> int:
    """Energy, or with a negative sign its loss, as far as the limits of temperature."""
    capacity, energy = capacity_in(cells, x, y), cells.energy[0, y, x]
    low, high = energy_at(capacity, MIN_TEMPERATURE), energy_at(capacity, MAX_TEMPERATURE)
    return min(max(quanta, min(low - energy, 0)), max(high - energy, 0)) if capacity else 0


@inner
def _share(cells: Cells, x: int, y: int, channel: int, quanta: int) -> int:
    """The energy that goes with some of a cell's matter, as in `Parcel.divided`."""
    part = quanta * cells.channels[CAPACITY, channel]
    return portion(cells.energy[0, y, x], part, capacity_in(cells, x, y))


@inner
def _space(cells: Cells, x: int, y: int, level: int) -> int:
    """The quanta of a phase, by its level in `ADMITS`, that a cell can still take."""
    if level > cells.solids[SOLID_ADMITS, cells.solid[0, y, x]]:
        return 0
    is_gas = level == GAS_LEVEL
    return max((MAX_GAS if is_gas else MAX_FILL) - held_in(cells, x, y, is_gas), 0)


@inner
def held_in(cells: Cells, x: int, y: int, is_gas: bool) -> int:
    """The quanta of gas, or else of liquid and powder."""
    held = 0
    for channel in range(cells.amounts.shape[1]):
        if (cells.channels[LEVEL, channel] == GAS_LEVEL) == is_gas:
            held += cells.amounts[0, channel, y, x]
    return held


@inner
def capacity_in(cells: Cells, x: int, y: int) -> int:
    """A cell's heat capacity."""
    capacity = np.int64(cells.mass[0, y, x]) * cells.solids[SOLID_CAPACITY, cells.solid[0, y, x]]
    for channel in range(cells.amounts.shape[1]):
        capacity += cells.amounts[0, channel, y, x] * cells.channels[CAPACITY, channel]
    return int(capacity)


@inner
def energy_at(capacity: int, kelvin: float) -> int:
    """As `Parcel.at`."""
    return int(np.rint(capacity * kelvin / (1 << HEAT_SHIFT)))
