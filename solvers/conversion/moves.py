"""One conversion within a cell: as many whole lots as its heat, its matter and the limits allow.

A cell converts until it is back at the threshold, and never past it. So ice that is heated stays at
its melting point, and nothing flickers: to go back takes a whole lot's latent heat the other way.
"""

from collections.abc import Sequence
from typing import NamedTuple

from solvers.conversion.plan import SOLID, Move, Plan
from solvers.conversion.table import HEAT_SCALE
from solvers.materials import ADMITS
from solvers.ops import Array, Ops, total
from solvers.state import Terrain
from solvers.units import FULL, MAX_FILL, MAX_GAS

# A new solid closes its cell, so it needs 2^-6 of a cell's worth, on something that bears it.
# Until then a cold liquid flows on.
SEED_BITS = 6
BEARING = FULL * 3 // 4  # of powder and of the liquid itself, in the cell below


class Matter(NamedTuple):
    """What a conversion changes. Planes of any shape will do."""

    solid: Array  # narrow; as `State.solid`
    mass: Array
    amounts: tuple[Array, ...]
    energy: Array  # wide
    capacity: Array  # wide


def convert(
    ops: Ops,
    matter: Matter,
    active: Array,
    move: Move,
    plan: Plan,
    borne: Array = None,
    most: Array = None,
) -> tuple[Matter, Array]:
    """Run it in each active cell, up to `most` lots. A new solid forms only where it is `borne`."""
    own: Array = ops.where(matter.solid == move.number, matter.mass, 0) if move.solid else None
    held = {i: own if i == SOLID else matter.amounts[i] for i, _ in move.lot}
    for i, count in move.lot:
        if count < 0:
            active = active & (held[i] >= -count)
    olds = [matter.solid, matter.mass, matter.energy, matter.capacity]
    channels = [(i, count) for i, count in move.lot if i != SOLID]

    def converted() -> list[Array]:
        lots = ops.where(active, _lots(ops, matter, held, borne, move, plan), 0)
        lots = lots if most is None else ops.minimum(lots, most)
        solid, mass = matter.solid, matter.mass
        if move.solid:
            mass = mass + lots * move.solid_gain
            solid = ops.where(mass > 0, ops.where(lots > 0, move.number, solid), 0)
        energy = matter.energy + ops.wide(lots) * move.conversion.heat
        capacity = matter.capacity + ops.wide(lots) * move.capacity
        return [lots, solid, mass, energy, capacity, *(held[i] + lots * n for i, n in channels)]

    lots, solid, mass, energy, capacity, *changed = ops.shortcut(
        active, converted, [matter.mass * 0, *olds, *(held[i] for i, _ in channels)]
    )
    amounts = list(matter.amounts)
    for (i, _), amount in zip(channels, changed, strict=True):
        amounts[i] = amount
    return Matter(solid, mass, tuple(amounts), energy, capacity), lots


def _lots(
    ops: Ops, matter: Matter, held: dict[int, Array], borne: Array, move: Move, plan: Plan
) -> Array:
    conversion, zero, gases = move.conversion, matter.mass * 0, plan.properties.gases

    def times(amount: Array, each: int) -> Array:
        """How often `each` goes into an amount, as a wide value."""
        amount = ops.wide(ops.maximum(amount, 0))
        return amount if each == 1 else ops.portion(amount, 1, each)

    def over(temperature: int) -> Array:
        """The energy above what the cell would hold at a temperature."""
        return matter.energy - ops.portion(matter.capacity, temperature, HEAT_SCALE)

    at_hand = ops.wide(zero) + MAX_GAS
    for i, count in move.lot:
        if count < 0:
            at_hand = ops.minimum(at_hand, times(held[i], -count))
    lots = ops.minimum(at_hand, conversion.most)
    for temperature, sign in ((conversion.floor, 1), (conversion.ceiling, -1)):
        leeway = sign * over(temperature)
        used = move.approach(temperature)
        lots = ops.minimum(lots, times(leeway, used)) if used > 0 else lots
        if move.cools == (sign < 0):  # this is its threshold
            lots = ops.where(leeway > 0, lots, 0)

    dense = [i for i in range(len(matter.amounts)) if i not in gases]
    for group, most in ((gases, MAX_GAS), (dense, MAX_FILL), ([*dense, SOLID], MAX_FILL)):
        gain = sum(count for i, count in move.lot if i in group)
        if gain > 0:
            there = [matter.mass if i == SOLID else matter.amounts[i] for i in group]
            lots = ops.minimum(lots, times(most - total(there, zero), gain))
    if move.solid_gain < 0:
        lots = ops.where(matter.mass < conversion.crumb, lots, 0)
    if move.solid and move.solid_gain > 0:
        least = 1 if conversion.needs else move.solid.full >> SEED_BITS
        enough = at_hand * move.solid_gain >= least
        seeds = (matter.solid < 1) & borne & enough & (over(conversion.seed) < 0)
        lots = ops.where(seeds | (matter.solid == move.number), lots, 0)
    return ops.narrow(lots)


def is_borne(
    ops: Ops, solid: Array, terrain: Terrain, amounts: Sequence[Array], move: Move, plan: Plan
) -> Array:
    """Whether the cell below is a solid, the edge, or full of powder or of a liquid to float on.

    A thin layer of the same solid bears no more until it has soaked up its fill. Seen from above,
    the ground bears all.
    """
    if not plan.upright:
        return terrain.mass > -1
    zero, first = terrain.mass * 0, move.lot[0][0]
    load = total([amounts[i] for i in plan.properties.powders if i != first], zero)
    load = load + amounts[first] if move.floats else load
    gives_way = (terrain.admits >= ADMITS["powder"]) & (load < BEARING)
    if move.solid and move.cools:
        thin = terrain.mass + amounts[first] < move.solid.full
        gives_way = gives_way | ((solid == move.number) & thin)
    return ops.shift(ops.where(gives_way, 1, 0), 1, 0) < 1
