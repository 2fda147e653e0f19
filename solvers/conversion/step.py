"""The step: first what crosses the faces of the candidates, and then each conversion in turn."""

from typing import NamedTuple

from solvers.cells import heat_capacity
from solvers.conversion import vapour
from solvers.conversion.candidates import candidates
from solvers.conversion.exchange import UP, exchange
from solvers.conversion.fire import Fire
from solvers.conversion.moves import Matter, convert, is_borne
from solvers.conversion.plan import Move, Plan
from solvers.conversion.planes import FLAME
from solvers.ops import Array, Ops
from solvers.state import Fields, Terrain
from solvers.units import FULL

# With less of a liquid fuel, only its fires burn it. Its other reactions are for hot bulk, and
# would run away in the spray that a flame heats.
_BULK = FULL >> 7


class Stepped(NamedTuple):
    """The cells after one tick's conversions."""

    matter: Matter
    planes: dict[str, Array]  # those that it writes
    lots: list[Array]  # of each of the plan's moves
    # After what crossed the faces alone. For a cell that is no candidate, that is all.
    exchanged: Fields


def step(
    ops: Ops, solid: Array, terrain: Terrain, fields: Fields, plan: Plan, active: Array = None
) -> Stepped:
    """Only the `active` candidates and their four neighbours change, and they read only each other.

    What a neighbour gains is a sum over its faces, and each part depends on that face's two cells.
    """
    active = candidates(ops, terrain, fields, plan.properties) if active is None else active
    after = exchange(ops, solid, terrain, fields, active, plan)._replace(hidden={})
    fire = Fire(ops, solid, terrain, fields, active, plan) if FLAME.name in fields.hidden else None
    after = fire.through_faces(after) if fire else after
    capacity = heat_capacity(ops, terrain, after.amounts, plan.properties)
    matter, lots = Matter(solid, terrain.mass, after.amounts, after.energy, capacity), []
    fuels = [fuel.channel for fuel in plan.fuels]
    for move in plan.moves:
        conversion, borne, most = move.conversion, None, None
        if conversion.burn:
            lots.append(terrain.mass * 0)
            continue
        if conversion.vapour:
            most = _vapour_due(ops, terrain, fields, matter, move, plan)
        elif conversion.needs:  # a solid that takes the place of another
            borne = (solid == move.replaces) & (matter.solid < 1)
        elif move.solid_gain > 0:
            borne = is_borne(ops, solid, terrain, fields.amounts, move, plan)
        own, first = active, move.lot[0][0]
        if conversion.given and first in plan.properties.liquids and first in fuels:
            own = active & (matter.amounts[first] >= _BULK)
        matter, count = convert(ops, matter, own, move, plan, borne, most)
        lots.append(count)
    if fire:
        return Stepped(*fire.within(matter, lots, after.hidden), after)
    return Stepped(matter, {}, lots, after)


def _vapour_due(
    ops: Ops, terrain: Terrain, fields: Fields, matter: Matter, move: Move, plan: Plan
) -> Array:
    """`fields` are from before the step, as the cell above is seen."""
    (volatile,) = (x for x in plan.properties.volatiles if x.channel == move.lot[0][0])
    assert volatile.vapour is not None
    room = vapour.gas_room(ops, terrain, fields.amounts, plan.properties)
    ambient = fields.hidden.get(vapour.AMBIENT.name, room * 0)
    cell = vapour.Cell(matter.amounts, matter.energy, matter.capacity, room, ambient)
    above = ops.shift(room, *UP), ops.shift(fields.amounts[volatile.vapour], *UP)
    return vapour.due(ops, cell, volatile, above if plan.upright else None)
