"""Building one cell in compiled code, where its four neighbours have room for what it pushes aside.

That is the first ring of `displace.make_way`, which a test holds it to.
"""

import numpy as np

from nca.game.cell_loops import BUILD, GAS_LEVEL, capacity_in, energy_at, held_in
from nca.game.tally import ENERGY, Tally, enter
from solvers.in_place import CAPACITY, LEVEL, SOLID_ADMITS, SOLID_CAPACITY, Cells, wake
from solvers.jit import inner, native
from solvers.material import ADMITS
from solvers.trace.interpreter import portion
from solvers.units import FULL, MAX_GAS

_TOP_LEVEL = ADMITS["powder"]
_AROUND = ((0, 1), (-1, 0), (1, 0), (0, -1))  # as `Draft.neighbours`


@native
def build(
    cells: Cells, tally: Tally, x: int, y: int, solid: int, quanta: int, kelvin: float
) -> int:
    """Returns whether it has. If not, nothing has changed."""
    admits, pushed = cells.solids[SOLID_ADMITS, solid], 0
    if cells.solid[0, y, x]:
        return False
    for level in range(_TOP_LEVEL, admits, -1):
        total = _total(cells, x, y, level)
        if total > _free_around(cells, x, y, level, pushed):
            return False
        pushed += total
    for level in range(_TOP_LEVEL, admits, -1):
        _deal(cells, x, y, level)
    energy = energy_at(quanta * cells.solids[SOLID_CAPACITY, solid], kelvin)
    cells.solid[0, y, x], cells.mass[0, y, x] = solid, quanta
    cells.energy[0, y, x] += energy
    enter(tally, BUILD, solid, quanta)
    enter(tally, BUILD, ENERGY, energy)
    wake(cells, 0, y, x)
    return True


@inner
def _deal(cells: Cells, x: int, y: int, level: int) -> None:
    """Share one phase out among the neighbours, in proportion to their free room."""
    capacity, free = 0, _free_around(cells, x, y, level, 0)
    for channel in range(cells.amounts.shape[1]):
        if cells.channels[LEVEL, channel] == level:
            capacity += cells.amounts[0, channel, y, x] * cells.channels[CAPACITY, channel]
    energy = portion(cells.energy[0, y, x], capacity, capacity_in(cells, x, y)) if capacity else 0
    for dx, dy in _AROUND:
        total, space = _total(cells, x, y, level), _free(cells, x + dx, y + dy, level, 0)
        if total and space:
            share, given = -(-total * space // free), 0
            for channel in range(cells.amounts.shape[1]):
                count = np.int64(cells.amounts[0, channel, y, x])
                if count and cells.channels[LEVEL, channel] == level:
                    moved = int(count * share // total)
                    share, total = share - moved, total - int(count)
                    given += moved * cells.channels[CAPACITY, channel]
                    cells.amounts[0, channel, y, x] -= moved
                    cells.amounts[0, channel, y + dy, x + dx] += moved
            heat = portion(energy, given, capacity)
            energy, capacity = energy - heat, capacity - given
            cells.energy[0, y, x] -= heat
            cells.energy[0, y + dy, x + dx] += heat
            wake(cells, 0, y + dy, x + dx)
        free -= space


@inner
def _total(cells: Cells, x: int, y: int, level: int) -> int:
    total = 0
    for channel in range(cells.amounts.shape[1]):
        total += cells.amounts[0, channel, y, x] * (cells.channels[LEVEL, channel] == level)
    return total


@inner
def _free_around(cells: Cells, x: int, y: int, level: int, pushed: int) -> int:
    free = 0
    for dx, dy in _AROUND:
        free += _free(cells, x + dx, y + dy, level, pushed)
    return free


@inner
def _free(cells: Cells, x: int, y: int, level: int, pushed: int) -> int:
    """What a cell has room for, once so much more liquid and powder is in it."""
    if not (0 <= y < cells.solid.shape[1] and 0 <= x < cells.solid.shape[2]):
        return 0
    if level > cells.solids[SOLID_ADMITS, cells.solid[0, y, x]]:
        return 0
    room = max(FULL - held_in(cells, x, y, False) - pushed, 0)
    if level == GAS_LEVEL:
        return max(MAX_GAS - held_in(cells, x, y, True), 0) * room // FULL
    return room
