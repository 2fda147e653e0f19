"""What crosses the faces of converting cells, which no flow rule would move.

- A solid lets out all that it holds and does not admit, except what it is turning into or from.
- A freezing liquid soaks into its own solid beside or below it, until that is full.
- A reaction in a closed or flooded cell draws its other inputs from next door.
"""

from collections.abc import Sequence

from solvers.cells import heat_capacity, temperature_of
from solvers.conversion.plan import SOLID, Plan
from solvers.materials import ADMITS
from solvers.ops import Array, Ops, total
from solvers.state import Fields, Terrain
from solvers.units import FULL, MAX_FILL, MAX_GAS

UP, DOWN = (-1, 0), (1, 0)
WAYS = (UP, DOWN, (0, -1), (0, 1))
RIVAL_BITS = 8  # four faces and up to 63 channels share a cell's space


def exchange(
    ops: Ops, solid: Array, terrain: Terrain, fields: Fields, active: Array, plan: Plan
) -> Fields:
    """Move matter with its heat. Each face takes a quarter at most, so no cell is overdrawn."""
    amounts, zero, closed = fields.amounts, terrain.mass * 0, terrain.admits < 1
    gases = plan.properties.gases
    dense = [i for i in range(len(amounts)) if i not in gases]
    fill, gas = (total([amounts[i] for i in group], zero) for group in (dense, gases))
    capacity = heat_capacity(ops, terrain, amounts, plan.properties)
    temperature, capacity = temperature_of(ops, fields.energy, capacity), ops.maximum(capacity, 1)
    wants = _wants(ops, solid, terrain, amounts, active, temperature, fill, plan)
    after, energy = list(amounts), fields.energy
    for i, (amount, material) in enumerate(zip(amounts, plan.channels, strict=True)):
        enters = terrain.admits >= ADMITS[material.phase]
        trapped, soaking, lacking = active & (terrain.admits < ADMITS[material.phase]), zero, zero
        for move in plan.moves:
            if move.solid and move.conversion.holds == material.name:
                foreign = (solid < move.number) | (solid > move.number)
                trapped, wants[i] = trapped & foreign, ops.where(foreign, wants[i], 0)
            if move.solid and move.cools and move.lot[0][0] == i:
                freezing = active & (temperature < move.conversion.ceiling)
                soaking = ops.where(freezing & enters, amount, 0)
                short = ops.wide(ops.maximum(move.solid.full - terrain.mass, 0))
                if move.solid_gain > 1:
                    short = ops.portion(short, 1, move.solid_gain)
                short = ops.narrow(ops.minimum(short * -move.lot[0][1], MAX_FILL))
                lacking = ops.where(solid == move.number, ops.maximum(short - amount, 0), 0)
        leaving = ops.where(trapped, amount, 0)
        if i in gases:
            space = MAX_GAS - gas
        else:  # a solid that melts must fit too
            space = MAX_FILL - fill - ops.where(closed, terrain.mass, 0)
        space = ops.scale(ops.maximum(space, 0), 1, RIVAL_BITS)
        wishes = leaving, soaking, lacking, wants[i]

        def moved(
            i: int = i, enters: Array = enters, space: Array = space, wishes: Sequence = wishes
        ) -> list[Array]:
            gifts = _gifts(ops, amounts[i], enters, space, plan, *wishes)
            each = plan.properties.channels[i].capacity
            heat = [ops.portion(fields.energy, ops.wide(x) * each, capacity) for x in gifts]
            return [_gained(ops, gifts), _gained(ops, heat)]

        gain, heat = ops.shortcut(
            near(ops, leaving + soaking + wants[i]) > 0, moved, [zero, energy * 0]
        )
        after[i], energy = amount + gain, energy + heat
    return fields._replace(amounts=tuple(after), energy=energy)


def _wants(
    ops: Ops,
    solid: Array,
    terrain: Terrain,
    amounts: Sequence[Array],
    active: Array,
    temperature: Array,
    fill: Array,
    plan: Plan,
) -> list[Array]:
    """For each channel, what a cell's reactions lack for one tick."""
    wants = [fill * 0] * len(amounts)
    shut = active & ((terrain.admits < 1) | (fill > FULL // 2))
    for move in plan.moves:
        (first, count), *others = [(i, -count) for i, count in move.lot if count < 0]
        if others:
            fuelled = solid == move.number if first == SOLID else amounts[first] >= count
            lit = shut & fuelled & (temperature > move.conversion.floor)
            for i, count in others:
                lack = ops.where(lit, move.conversion.most * count - amounts[i], 0)
                wants[i] = ops.maximum(wants[i], lack)
    return wants


def _gifts(
    ops: Ops,
    amount: Array,
    enters: Array,
    space: Array,
    plan: Plan,
    leaving: Array,
    soaking: Array,
    lacking: Array,
    want: Array,
) -> list[Array]:
    """What each cell gives of one channel, each way."""
    quarter, outlet, upright = ops.scale(amount, 1, 2), ops.where(enters, space, 0), plan.upright
    spare = ops.scale(amount, 1, 3) if plan.has_fire else quarter  # flames take the other half
    # The rest goes up out of a solid and down into one, so that none stays. No way is special
    # when seen from above.
    rest = amount - 3 * quarter if upright else quarter
    drawn, lacking = ops.minimum(want, space), ops.minimum(ops.scale(lacking + 3, 1, 2), space)
    gifts = []
    for way in WAYS:
        out = ops.minimum(rest if way == UP else quarter, leaving)
        gift = ops.minimum(out, ops.shift(outlet, *way))
        pulled = ops.where(enters, ops.minimum(spare, ops.shift(drawn, *way)), 0)
        gift = ops.maximum(gift, pulled)
        if way != UP or not upright:
            soaked = ops.minimum(rest if way == DOWN else quarter, soaking)
            gift = ops.maximum(gift, ops.minimum(soaked, ops.shift(lacking, *way)))
        gifts.append(gift)
    return gifts


def _gained(ops: Ops, gifts: Sequence[Array]) -> Array:
    parts = [ops.shift(x, -dy, -dx) - x for x, (dy, dx) in zip(gifts, WAYS, strict=True)]
    return total(parts, None)


def near(ops: Ops, x: Array) -> Array:
    """Positive at each cell where `x` is, and at its neighbours."""
    x = ops.minimum(x, 1)
    return total([x, *(ops.shift(x, *way) for way in WAYS)], None)
