"""Fire: a fuel burns from its surface, and catches from the flame beside it.

A solid burns into the gas at each open face, and a pool or a heap into the gas above it. That gas
gives the oxidiser, and gets the fumes and the heat. A fuel gas burns within its cell, and so does a
pool that is under a roof or seen from above.
"""

from collections.abc import Mapping, Sequence
from functools import reduce
from operator import or_
from typing import NamedTuple

from solvers import units
from solvers.cells import capacity_in, heat_capacity, temperature_of
from solvers.conversion.exchange import DOWN, RIVAL_BITS, UP, WAYS, near
from solvers.conversion.moves import Matter, convert
from solvers.conversion.plan import SOLID, Fuel, Move, Plan
from solvers.conversion.planes import ALIGHT, FLAME, POWER, POWER_BITS
from solvers.conversion.table import CREDIT_BITS, HEAT_SCALE, MOST_CREDIT, Burn
from solvers.conversion.vapour import gas_room, pressure_of
from solvers.ops import Array, Ops, clip, total
from solvers.state import Fields, Terrain
from solvers.units import FULL, GAS_FULL, KELVIN, MAX_GAS, ONE

HOTTEST_FLAME = 3000 * KELVIN  # real fumes break up again above about this
_ROOM = FULL // 4  # for gas, that a flame needs
_CLEAR = FULL * 7 // 8  # and above a pool: a cell with less is the pool's surface itself
_WEAKEST, _STRONGEST = ONE // 16, 2 * ONE  # of the rate at one atmosphere; a weaker flame goes out
_WET = FULL >> 10  # this much liquid puts a flame out: a litre in a cubic metre
_DOUSES_BELOW = 500 * KELVIN  # so that lava does not
_ANY_MIX = 1200 * KELVIN  # hotter than a mix that is too lean gets: above it, any mix catches
_COOLING = ALIGHT // 64  # what a fuel that has not caught loses in a tick with no flame beside it


class _Supply(NamedTuple):
    """What one oxidiser offers one fuel, in lots a tick."""

    within: Array  # the fuel's own cell
    taken: Array  # through the faces of the fuel's cell
    given: Array  # by a cell of gas, through its faces
    best: Array  # of the cells that the fuel could burn into


class Fire:
    """One tick of it. `through_faces` comes first, and then `within`."""

    def __init__(
        self, ops: Ops, solid: Array, terrain: Terrain, fields: Fields, active: Array, plan: Plan
    ) -> None:
        self._ops, self._plan, self._amounts, self._active = ops, plan, fields.amounts, active
        self._flame, self._power = fields.hidden[FLAME.name], fields.hidden[POWER.name]
        zero = self._zero = terrain.mass * 0
        capacity = heat_capacity(ops, terrain, fields.amounts, plan.properties)
        self._temperature = temperature_of(ops, fields.energy, capacity)
        self._room = gas_room(ops, terrain, fields.amounts, plan.properties)
        self._gas = total([fields.amounts[i] for i in plan.properties.gases], zero)
        self._alight = self._flame >= ALIGHT
        self._radiant = ops.where(self._alight | (self._power < 0), 1, 0)
        self._held = {
            fuel: _held(ops, fuel, solid, terrain.mass, fields.amounts) for fuel in plan.fuels
        }
        self._supplies: dict[int, _Supply] = {}
        covered = zero > 0  # a cell shows one fuel at its faces: the first that it holds
        for fuel, held in self._held.items():
            for index in fuel.moves:
                self._supplies[index] = self._supply(fuel, index, covered)
            covered = covered | (held >= fuel.least) if self._ways(fuel) else covered

    def through_faces(self, fields: Fields) -> Fields:
        """With what burning surfaces do to the gas beside them, and to fuel that is still cold."""
        ops, amounts, energy = self._ops, list(fields.amounts), fields.energy
        for index, supply in self._supplies.items():
            move = self._plan.moves[index]
            for channel, count in move.lot:
                amounts[channel] = amounts[channel] + supply.given * count
            energy = energy + ops.wide(supply.given) * move.conversion.heat
        fuelled = _any([held >= fuel.least for fuel, held in self._held.items()], self._zero)
        flames = total([ops.shift(self._radiant, *way) for way in WAYS], None)
        planes = {
            FLAME.name: self._flame + ops.where(fuelled, flames, 0),
            POWER.name: self._power - total([x.given for x in self._supplies.values()], self._zero),
        }
        return Fields(tuple(amounts), planes, energy)

    def within(
        self, matter: Matter, lots: Sequence[Array], planes: Mapping[str, Array]
    ) -> tuple[Matter, dict[str, Array], list[Array]]:
        """Burn in each cell, and use up the fuel. Returns the cells, planes and lots."""
        ops, zero, counts = self._ops, self._zero, list(lots)
        credit = ops.wide(ops.maximum(self._flame - ALIGHT, 0))
        for fuel in self._plan.fuels:
            taken = total([self._supplies[index].taken for index in fuel.moves], zero)
            for index in fuel.moves:
                burnt = self._burnt(fuel, index, matter, credit, taken < 1)
                matter, credit, counts[index], counts[index + 1] = burnt
        given = [
            ops.wide(count) * move.conversion.given
            for move, count in zip(self._plan.moves, counts, strict=True)
            if move.conversion.given
        ]
        power = ops.scale(total(given, ops.wide(zero)) + (1 << POWER_BITS) - 1, 1, POWER_BITS)
        power = ops.narrow(ops.minimum(power, POWER.high))
        reached = ops.where(planes[POWER.name] < self._power, -1, 0)
        own = {
            FLAME.name: self._next_flame(ops.narrow(ops.minimum(credit, MOST_CREDIT))),
            POWER.name: ops.where(power > 0, power, reached),
        }
        return matter, {k: ops.where(self._active, x, planes[k]) for k, x in own.items()}, counts

    def _ways(self, fuel: Fuel) -> Sequence[tuple[int, int]]:
        """The faces that it burns through."""
        if fuel.channel == SOLID:
            return WAYS
        return (UP,) if self._plan.upright and not self._is_gas(fuel) else ()

    def _is_gas(self, fuel: Fuel) -> bool:
        return fuel.channel in self._plan.properties.gases

    def _supply(self, fuel: Fuel, index: int, covered: Array) -> _Supply:
        ops, zero, ways, held = self._ops, self._zero, self._ways(fuel), self._held[fuel]
        move, used = self._plan.moves[index : index + 2]
        involved = self._active & (held >= fuel.least)

        def compute() -> list[Array]:
            pace = self._pace(fuel, move)
            within = zero if fuel.channel == SOLID else ops.where(involved, pace, 0)
            if not ways:
                return [within, zero, zero, within]
            pace = pace if fuel.channel == SOLID else ops.where(self._room >= _CLEAR, pace, 0)
            best = reduce(ops.maximum, [ops.shift(pace, *way) for way in ways], within)
            rivals = len(WAYS) * fuel.oxidisers
            offer = ops.minimum(pace, self._spare(move, rivals))
            afforded = ops.portion(_worth(ops, held, used), 1, _cost(move) * rivals)
            wanted = ops.narrow(clip(ops, afforded, 1, MAX_GAS))
            wanted = ops.where(involved & self._alight, ops.where(covered, 0, wanted), 0)
            taken = [ops.minimum(wanted, ops.shift(offer, *way)) for way in ways]
            given = [ops.minimum(ops.shift(wanted, -dy, -dx), offer) for dy, dx in ways]
            return [within, total(taken, None), total(given, None), ops.where(involved, best, 0)]

        nearby = near(ops, ops.where(involved, 1, 0)) > 0 if ways else involved
        return _Supply(*ops.shortcut(nearby, compute, [zero] * 4))

    def _pace(self, fuel: Fuel, move: Move) -> Array:
        """The lots that a flame would burn in each cell's gas: none, if it cannot live there."""
        ops, burn = self._ops, _burn(move)
        oxidiser, flame = self._amounts[move.lot[0][0]], burn.flame
        pressure = pressure_of(ops, oxidiser, self._temperature, ops.maximum(self._room, _ROOM))
        least = round(flame.least_pressure / units.ATMOSPHERE * GAS_FULL)
        above = clip(ops, pressure - least, 0, 2 * GAS_FULL)
        strength = ops.minimum(ops.portion(above, ONE, GAS_FULL - least), _STRONGEST)
        mixed = total([oxidiser, *(self._amounts[i] for i in self._plan.smothering)], None)
        breathes = ops.wide(oxidiser) * ONE >= ops.wide(mixed) * units.rate(flame.least_share)
        each = min(units.rate(burn.pace * fuel.exposure), MAX_GAS * ONE // 2)
        pace = ops.narrow(ops.maximum(ops.portion(strength, each, ONE * ONE), 1))
        return ops.where(breathes & (strength >= _WEAKEST) & (self._room >= _ROOM), pace, 0)

    def _spare(self, move: Move, rivals: int) -> Array:
        """The lots that a gas can give one face, and not be overdrawn, filled or too hot."""
        ops, properties = self._ops, self._plan.properties
        (oxidiser, used), (_, made) = move.lot
        capacity = capacity_in(ops, self._amounts, properties.gases, properties, self._zero)
        leeway = ops.maximum(HOTTEST_FLAME - self._temperature, 0)
        leeway = ops.portion(capacity, leeway, HEAT_SCALE)
        space = ops.wide(ops.scale(ops.maximum(MAX_GAS - self._gas, 0), 1, RIVAL_BITS))
        lots = ops.portion(ops.wide(self._amounts[oxidiser]), 1, -used * 2 * len(WAYS))
        lots = ops.minimum(lots, ops.portion(leeway, 1, _warming(move) * rivals))
        return ops.narrow(ops.minimum(lots, ops.portion(space, len(WAYS), made * rivals)))

    def _burnt(
        self, fuel: Fuel, index: int, matter: Matter, credit: Array, shut_in: Array
    ) -> tuple[Matter, Array, Array, Array]:
        """One fire in the fuel's own cell. Returns the cell, its credit, and both moves' lots."""
        ops, plan, zero, supply = self._ops, self._plan, self._zero, self._supplies[index]
        move, used = plan.moves[index : index + 2]
        lots, worth = supply.taken, _burn(used).worth
        if fuel.channel != SOLID:
            burns = self._alight & shut_in & (supply.within > 0)

            def wanted() -> list[Array]:
                paid = _worth(ops, matter.amounts[fuel.channel], used) + credit
                leeway = ops.portion(matter.capacity, HOTTEST_FLAME, HEAT_SCALE) - matter.energy
                most = ops.portion(ops.maximum(leeway, 0), 1, _warming(move))
                most = ops.minimum(most, ops.portion(paid, 1, _cost(move)))
                return [ops.where(burns, ops.narrow(ops.minimum(most, supply.within)), 0)]

            (most,) = ops.shortcut(burns, wanted, [zero])
            matter, inside = convert(ops, matter, most > 0, move, plan, most=most)
            lots = lots + inside
        owed = ops.wide(lots) * _cost(move) - credit
        due = ops.minimum(ops.portion(ops.maximum(owed + worth - 1, 0), 1, worth), MAX_GAS)
        matter, spent = convert(ops, matter, owed > 0, used, plan, most=ops.narrow(due))
        return matter, ops.maximum(ops.wide(spent) * worth - owed, 0), lots, spent

    def _next_flame(self, credit: Array) -> Array:
        """A fuel stays alight while it can burn, or is hot. It catches in its flame's own time."""
        ops, plan, zero = self._ops, self._plan, self._zero
        burning = {fuel.channel for fuel in plan.fuels}
        liquid = total(
            [self._amounts[i] for i in plan.properties.liquids if i not in burning], zero
        )
        wet = ops.where((liquid >= _WET) & (self._temperature < _DOUSES_BELOW), 1, 0)
        beside = total([ops.shift(self._radiant, *way) for way in WAYS if way != DOWN], None) > 0
        below = ops.shift(self._radiant, *DOWN) > 0
        gain, lit = zero, zero > 0
        for fuel, held in self._held.items():
            # Oil floats, so in a side view only what falls on it puts it out.
            floats = plan.upright and fuel.channel in plan.properties.liquids
            beyond = [ops.shift(wet, *way) for way in self._ways(fuel)]
            apt = total(beyond if floats else [wet, *beyond], zero) < 1
            if self._is_gas(fuel):
                rich = ops.wide(held) * ONE >= ops.wide(self._gas) * fuel.lean
                apt = rich | self._alight | (self._temperature > _ANY_MIX)
            lit = lit | (apt & (held >= fuel.least) & (self._temperature > fuel.ignition))
            for index in fuel.moves:
                flame = _burn(plan.moves[index]).flame
                fed = apt & (self._supplies[index].best > 0)
                lit = lit | (fed & self._alight)
                creep = self._catching(flame.spread)
                climb = self._catching(flame.spread * (flame.climb if plan.upright else 1))
                heating = ops.maximum(ops.where(beside, creep, 0), ops.where(below, climb, 0))
                gain = ops.maximum(gain, ops.where(fed, heating, 0))
        warmth = ops.where(self._alight, 0, self._flame + ops.where(gain > 0, gain, -_COOLING))
        return ops.where(lit | (warmth >= ALIGHT), ALIGHT + credit, ops.maximum(warmth, 0))

    def _catching(self, speed: float) -> int:
        """What a fuel gains in a tick beside a flame that spreads at so many m/s."""
        share = speed / self._plan.cell_size / units.TICKS_PER_SECOND
        return min(max(round(share * ALIGHT), speed > 0), ALIGHT)


def _held(ops: Ops, fuel: Fuel, solid: Array, mass: Array, amounts: Sequence[Array]) -> Array:
    if fuel.channel == SOLID:
        return ops.where(solid == fuel.number, mass, 0)
    return amounts[fuel.channel]


def _burn(move: Move) -> Burn:
    assert move.conversion.burn
    return move.conversion.burn


def _cost(move: Move) -> int:
    """The credit that a lot of oxidiser takes."""
    return move.conversion.given >> CREDIT_BITS


def _worth(ops: Ops, held: Array, used: Move) -> Array:
    """The credit in so much fuel, as a wide value."""
    lots = ops.minimum(ops.portion(ops.wide(held), 1, -used.lot[0][1]), 1 << 24)
    return lots * _burn(used).worth


def _warming(move: Move) -> int:
    """The energy by which a lot of oxidiser brings its gas nearer to `HOTTEST_FLAME`, at most."""
    return move.conversion.heat + max(-move.capacity, 0) * HOTTEST_FLAME // HEAT_SCALE


def _any(conditions: Sequence[Array], zero: Array) -> Array:
    return reduce(or_, conditions) if conditions else zero > 0
