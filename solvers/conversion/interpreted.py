"""The step as the compiled engines run it: traced, and interpreted on the candidates, in place.

The interpreter is compiled once, so a new table or a new channel causes no wait.
"""

from functools import lru_cache
from typing import Annotated, Any

import numpy as np

from solvers.conversion.plan import Outcome, Plan, whole_plan
from solvers.conversion.planes import NAMES
from solvers.conversion.step import step
from solvers.jit import inner, native_without_gil
from solvers.material import Material
from solvers.materials import Materials
from solvers.state import Fields, State, Terrain, terrain_table
from solvers.trace.interpreter import NO_CELL, WAYS, Program, interpret, program_of
from solvers.trace.nodes import BOOL, NARROW, WIDE, Tracer

_AT_ONCE = 128  # candidates: their rows stay in the cache, and most of them need the same moves
_MOST_CELLS = 1 + len(WAYS)  # for each candidate
# The planes of a cell. The world's channels follow, then the hidden planes that the step uses, then
# the rest of `Terrain`, then "a candidate".
_SOLID, _MASS, _ENERGY, _FIRST_CHANNEL = range(4)
_GAINS = 3  # a change is a world, a y and an x, and from here on what each plane gains

Table = Annotated[np.ndarray, "int64[:, ::1]"]
Words = Annotated[np.ndarray, "int64[::1]"]


def convert_in_place(state: State, candidates: np.ndarray) -> tuple[Outcome, np.ndarray] | None:
    """Convert some cells, given as flat indices in order.

    Also returns the (world, y, x) of each cell that changed, some of them twice. If a product has
    no channel, it changes nothing and returns nothing.
    """
    plan, program, kept = _traced(state.materials, state.channels, state.plane_names)
    lots = np.zeros((state.shape[0], len(plan.moves)), np.int64)
    planes = state.solid, state.solid_mass, state.energy, state.amounts, state.hidden, kept
    room, candidates = _MOST_CELLS * _AT_ONCE, np.ascontiguousarray(candidates, np.int64)
    shapes = (program.rows, room), len(program.code), (room, 3), (len(WAYS), room)
    changes = np.empty((_MOST_CELLS * len(candidates), _GAINS + len(program.shared)), np.int64)
    count = _convert(
        *(program.code, program.own, program.shared, *planes, terrain_table(state.materials)),
        *(candidates, lots, changes, *(np.empty(shape, np.int64) for shape in shapes)),
    )
    places, reshaped = changes[:count, :_GAINS], changes[:count, _GAINS + _SOLID] != 0
    return (Outcome(plan, lots, places[reshaped]), places) if count >= 0 else None


@lru_cache(maxsize=64)
def _traced(
    materials: Materials, channels: tuple[Material, ...], names: tuple[str, ...]
) -> tuple[Plan, Program, np.ndarray]:
    """Its own outputs are the lots, the quanta that have no channel, and a cell's new planes.

    Also returns the places, among these hidden planes, of those that it uses.
    """
    plan, used = whole_plan(materials, channels), [name for name in names if name in NAMES]
    tracer, first_hidden = Tracer(), _FIRST_CHANNEL + len(channels)
    end = first_hidden + len(used)
    kinds = [
        NARROW,
        NARROW,
        WIDE,
        *[NARROW] * (end - _FIRST_CHANNEL + len(Terrain._fields) - 1),
        BOOL,
    ]
    planes = [tracer.plane(i, kind) for i, kind in enumerate(kinds)]
    solid, terrain, active = planes[_SOLID], Terrain(planes[_MASS], *planes[end:-1]), planes[-1]
    held = dict(zip(channels, planes[_FIRST_CHANNEL:first_hidden], strict=True))
    hidden, zero = dict(zip(used, planes[first_hidden:end], strict=True)), tracer.narrow(0)
    before = Fields(tuple(held.get(m, zero) for m in plan.channels), hidden, planes[_ENERGY])
    after, written, lots, exchanged = step(tracer, solid, terrain, before, plan, active)
    order = [plan.channels.index(material) for material in channels]
    homeless = sum((x for i, x in enumerate(after.amounts) if i not in order), zero)
    own = [after.solid, after.mass, after.energy, *(after.amounts[i] for i in order)]
    shared = [solid, terrain.mass, exchanged.energy, *(exchanged.amounts[i] for i in order)]
    own += (hidden | written).values()
    shared += (hidden | exchanged.hidden).values()
    program = program_of(planes, [*lots, homeless, *own], shared)
    return plan, program, np.array([names.index(name) for name in used], np.int64)


@inner
def _list_cells(
    candidates: np.ndarray, start: int, own: int, shape: Any, places: Any, links: Any, active: Any
) -> int:
    """List `own` candidates from `start`, then a cell for each face that leads out of those.

    What crosses a face depends on its two cells alone, so a neighbour may be listed once for each.
    Returns the length of the list.
    """
    _, height, width = shape
    links[:], active[:own], count = NO_CELL, 1, own
    for i in range(own):
        row, places[i, 2] = divmod(candidates[start + i], width)
        places[i, 0], places[i, 1] = divmod(row, height)
    for way, (dy, dx) in enumerate(WAYS):
        other = max(start - width, 0) if dy + dx < 0 else start  # walks up to each neighbour
        for i in range(own):
            y, x = places[i, 1] + dy, places[i, 2] + dx
            if not (0 <= y < height and 0 <= x < width):
                continue
            wanted = candidates[start + i] + dy * width + dx
            while candidates[other] < wanted and other + 1 < len(candidates):
                other += 1
            found, cell = candidates[other] == wanted, other - start
            if not (found and 0 <= cell < own):
                cell, count = count, count + 1
                places[cell, 0], places[cell, 1], places[cell, 2] = places[i, 0], y, x
                active[cell] = found
            links[way, i], links[way ^ 1, cell] = cell, i
    return count


@native_without_gil
def _convert(
    code: Table,
    own_outputs: Words,
    shared_outputs: Words,
    solid: Annotated[np.ndarray, "uint8[:, :, :]"],
    mass: Annotated[np.ndarray, "int32[:, :, :]"],
    energy: Annotated[np.ndarray, "int64[:, :, :]"],
    amounts: Annotated[np.ndarray, "int32[:, :, :, :]"],
    hidden: Annotated[np.ndarray, "int32[:, :, :, :]"],
    kept: Words,
    solids: Annotated[np.ndarray, "int32[:, ::1]"],
    candidates: Words,
    lots: Table,
    changes: Table,
    rows: Table,
    row_of: Words,
    places: Table,
    links: Table,
) -> int:
    """Every cell reads the old state, so the changes are listed first, and added at the end.

    Returns how many there are, or -1 if a product has no channel. The last four are scratch.
    """
    moves, end, found = lots.shape[1], len(shared_outputs), 0
    active, first_hidden = rows[end + len(solids)], end - len(kept)
    for start in range(0, len(candidates), _AT_ONCE):
        own = min(_AT_ONCE, len(candidates) - start)
        count = _list_cells(candidates, start, own, solid.shape, places, links, active)
        for i in range(count):
            world, y, x = places[i, 0], places[i, 1], places[i, 2]
            rows[_SOLID, i], rows[_MASS, i] = solid[world, y, x], mass[world, y, x]
            rows[_ENERGY, i] = energy[world, y, x]
            for plane in range(_FIRST_CHANNEL, first_hidden):
                rows[plane, i] = amounts[world, plane - _FIRST_CHANNEL, y, x]
            for plane in range(first_hidden, end):
                rows[plane, i] = hidden[world, kept[plane - first_hidden], y, x]
            for plane in range(len(solids)):
                rows[end + plane, i] = solids[plane, solid[world, y, x]]
        interpret(code, rows, row_of, links, own, count)
        for i in range(count):
            if i < own:
                if rows[row_of[own_outputs[moves]], i]:
                    return -1
                for move in range(moves):
                    lots[places[i, 0], move] += rows[row_of[own_outputs[move]], i]
            elif active[i]:
                continue  # it has its own turn
            differs = 0
            for plane in range(end):
                output = own_outputs[moves + 1 + plane] if i < own else shared_outputs[plane]
                changes[found, _GAINS + plane] = gain = rows[row_of[output], i] - rows[plane, i]
                differs |= gain
            for axis in range(3):
                changes[found, axis] = places[i, axis]
            found += differs != 0
    for i in range(found):
        world, y, x = changes[i, 0], changes[i, 1], changes[i, 2]
        solid[world, y, x] += changes[i, _GAINS + _SOLID]
        mass[world, y, x] += changes[i, _GAINS + _MASS]
        energy[world, y, x] += changes[i, _GAINS + _ENERGY]
        for plane in range(_FIRST_CHANNEL, first_hidden):
            amounts[world, plane - _FIRST_CHANNEL, y, x] += changes[i, _GAINS + plane]
        for plane in range(first_hidden, end):
            hidden[world, kept[plane - first_hidden], y, x] += changes[i, _GAINS + plane]
    return found
