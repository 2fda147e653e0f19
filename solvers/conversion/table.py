"""From phase changes and reactions in SI units to conversions of whole quanta."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from solvers import units
from solvers.conversion.latent import latent_offsets
from solvers.conversion.lots import Lot, Quanta
from solvers.conversion.recipes import Flame, Recipe, cooling_point, reverses
from solvers.errors import Error, within
from solvers.material import (
    BALANCE,
    INERT,
    Material,
    Shares,
    Stable,
    Vapour,
    capacity_of,
    check_capacity,
)
from solvers.units import KELVIN

COLDEST, HOTTEST = (round(k * KELVIN) for k in (units.MIN_TEMPERATURE, units.MAX_TEMPERATURE))
# Heat capacity times temperature, over this, is energy.
HEAT_SCALE = 1 << (units.CAPACITY_BITS - units.ENERGY_BITS + units.TEMPERATURE_BITS)
_UNLIMITED = units.MAX_GAS  # more lots or quanta than any cell holds
PHASE_CHANGE, REACTION = "phase_change", "reaction"  # the causes in the ledger
# A fire's fuel is paid ahead, and what is left of that is kept in 2^10 quanta of energy.
CREDIT_BITS, MOST_CREDIT = 10, units.MAX_PLANE // 2
# Vapour pressure rises no further than 256 atmospheres, much as at water's critical point.
MOST_VAPOUR_BITS, LOG_MOST_VAPOUR = 8, 5.545177444479562
_LEAST_LOT = 1 / 16  # of a tick's rate: the size of lot that a reaction looks for first


class Burn(NamedTuple):
    """A fire is two conversions, one after the other: the oxidiser's, and then the fuel's.

    The first gives off all the heat, in lots so small that a flame never skips a tick. A quantum
    of fuel is coarser, and so is used up ahead.
    """

    flame: Flame
    ignition: int  # in 2^-16 K
    pace: float  # the oxidiser's lots a tick, for each m2 of fuel or m3 of fuel gas
    worth: int  # the credit from one lot of fuel


class Conversion(NamedTuple):
    """It runs between two temperatures, and never takes a cell past either."""

    cause: str
    lot: tuple[tuple[str, int], ...]  # quanta gained; first what is used up, as negative numbers
    floor: int  # in 2^-16 K
    ceiling: int
    most: int  # lots a tick
    heat: int  # what one lot adds to a cell's energy
    booked: int  # and to the world's, which counts latent heat too: 0 for a phase change
    seed: int = HOTTEST  # the temperature below which it may start a new solid
    crumb: int = _UNLIMITED  # it runs only where the solid's mass is less than this
    given: int = 0  # the energy that a lot of a reaction gives off, at room temperature
    needs: str = ""  # what must be there besides: a fire's other input, or the solid it replaces
    burn: Burn | None = None
    vapour: Vapour | None = None  # if vapour pressure, and no threshold, says when it runs
    holds: str = ""  # what its solid keeps inside: a melt, or what the solid grows from

    @property
    def inputs(self) -> list[str]:
        """What it cannot run without."""
        return [name for name, count in self.lot if count < 0] + [self.needs] * bool(self.needs)

    @property
    def outputs(self) -> list[str]:
        """What it makes."""
        return [name for name, count in self.lot if count > 0]


def settled(
    declared: Mapping[str, Material],
    recipes: Sequence[Recipe],
    rubble_of: Callable[[Material], Material],
    evaporation: bool = False,
) -> tuple[dict[str, Material], tuple[Conversion, ...]]:
    """The materials with their final quanta and then their rubble, and the conversions."""
    quanta = Quanta(declared)
    changes = _changes(declared, quanta)
    # Ties between two materials go first, while there are still free quanta to make them exact.
    fires = [(recipe, *_fire_lots(quanta, recipe)) for recipe in recipes if recipe.flame]
    lots = [(recipe, _reaction_lot(quanta, recipe)) for recipe in recipes if not recipe.flame]
    offsets = latent_offsets(declared)
    table = {name: _adjusted(m, quanta[name], offsets[name]) for name, m in declared.items()}

    found = [c for lot, heated in changes for c in _transitions(table, lot, heated, evaporation)]
    found += [_reaction(table, recipe, lot) for recipe, lot in lots]
    solids = [material for material in table.values() if material.phase == "solid"]
    rubbles = {solid.name: rubble_of(solid) for solid in solids}
    for solid, rubble in rubbles.items():
        if table.setdefault(rubble.name, rubble) is not rubble:
            raise Error(f"material {rubble.name!r}: that is the name of {solid}'s own rubble")
    sets = [setting for c in found for setting in _settings(table, rubbles, c)]
    found = [_through_rubble(rubbles, c) for c in found]
    burns = [_burning(table, *fire) for fire in fires]
    for solid, rubble in rubbles.items():
        own = [c for c in found if c.lot[0][0] == solid]
        found += [_of_rubble(c, rubble)._replace(holds="") for c in own]
        found += _crumbling(solid, rubble, own)
        for air, fuel in [pair for pair in burns if pair[0].needs == solid]:
            burns.append((air._replace(needs=rubble.name), _of_rubble(fuel, rubble)))
            found += _crumbling(solid, rubble, [fuel])
    found += [*dict.fromkeys(sets), *(part for pair in burns for part in pair)]
    vapours = {c.lot[0][0]: c.vapour for c in found if c.vapour}
    for name, material in table.items():
        table[name] = replace(material, stable=_stable(name, found), vapour=vapours.get(name))
    return table, (*found,)


def reachable(conversions: Sequence[Conversion], names: Iterable[str]) -> tuple[Conversion, ...]:
    """The conversions that could ever run among these materials and all that they become."""
    held = set(names)
    while True:
        possible = [c for c in conversions if held.issuperset(c.inputs)]
        made = {name for conversion in possible for name in conversion.outputs}
        if made <= held:
            return tuple(possible)
        held |= made


def _changes(table: Mapping[str, Material], quanta: Quanta) -> list[tuple[Lot, bool]]:
    """Each phase change's lot, and whether it comes of heating. The simplest are tied first."""
    asked = [(x, x.heated_shares, True) for x in table.values() if x.heated_shares]
    asked += [
        (x, x.cooled_shares, False)
        for x in table.values()
        if x.cooled_shares and not reverses(x, table)
    ]

    def turn(change: tuple[Material, Shares, bool]) -> tuple[int, ...]:
        old, shares, heated = change
        return len(shares), not heated, table[shares[0][0]].phase == "solid", old.phase == "solid"

    changes = []
    for old, shares, heated in sorted(asked, key=turn):
        if (lot := quanta.transition(old.name, shares)) is None:
            raise Error(
                f"material {old.name!r}: its density is too far from that of what it becomes"
            )
        changes.append((lot, heated))
    return changes


def _reaction_lot(quanta: Quanta, recipe: Recipe) -> Lot:
    masses = {name: -kg for name, kg in recipe.inputs.items()} | recipe.outputs
    most = recipe.rate / units.TICKS_PER_SECOND
    # A tick runs whole lots, so small ones keep to the rate better.
    lot = quanta.balanced(masses, most * _LEAST_LOT) or quanta.balanced(masses, most)
    if lot:
        return lot
    first, slowest = next(iter(masses)), quanta.balanced(masses, float("inf"))
    if slowest:
        least = -slowest[first] * quanta[first] * units.TICKS_PER_SECOND * 1.01
        raise Error(
            f"reaction {recipe.name!r}: a tick cannot convert so little in whole quanta: "
            f"give it a rate of {least:.3g} kg/s or more"
        )
    raise _uneven(recipe)


def _uneven(recipe: Recipe) -> Error:
    return Error(f"reaction {recipe.name!r}: its proportions cannot be met in whole quanta")


def _fire_lots(quanta: Quanta, recipe: Recipe) -> tuple[Lot, Lot]:
    """The oxidiser becomes the first output, and the fuel becomes all that is left."""
    (fuel, kg), (oxidiser, taken) = recipe.inputs.items()
    fumes = next(iter(recipe.outputs))
    rest = recipe.outputs | {fumes: recipe.outputs[fumes] - taken}
    rest = {name: x for name, x in rest.items() if x > BALANCE * (kg + taken)} or {fumes: kg}
    shares = tuple((name, x / sum(rest.values())) for name, x in rest.items())
    first, second = quanta.transition(oxidiser, ((fumes, 1.0),)), quanta.transition(fuel, shares)
    if not (first and second):
        raise _uneven(recipe)
    return first, second


def _adjusted(material: Material, quantum: float, offset: float) -> Material:
    latent = round(offset * quantum * 2**units.ENERGY_BITS)
    if quantum == material.quantum:
        return replace(material, latent=latent)
    if material.phase != "solid":
        return replace(material, quantum=quantum, latent=latent, density=quantum * material.full)
    with within(f"material {material.name!r}"):
        check_capacity(material, quantum * units.FULL, "the density of what it becomes")
    return replace(material, quantum=quantum, latent=latent)


def _transitions(
    table: Mapping[str, Material], lot: Lot, heated: bool, evaporation: bool
) -> Iterator[Conversion]:
    old, new = (table[name] for name in list(lot)[:2])
    heat = -sum(count * table[name].latent for name, count in lot.items())
    holds = new.name if old.phase == "solid" else old.name
    forth = Conversion(
        PHASE_CHANGE, (*lot.items(),), COLDEST, HOTTEST, _UNLIMITED, heat, 0, holds=holds
    )
    if not heated:
        yield _cooling(table, old, forth)
        return
    vapour = _vapour(table, old, lot) if evaporation else None
    floor = COLDEST if vapour else round(old.transition_temperature * KELVIN)
    yield forth._replace(floor=floor, vapour=vapour)
    if new.cooled_becomes == old.name and reverses(new, table):
        turned = tuple((name, -count) for name, count in reversed(lot.items()))
        back = _cooling(table, new, forth._replace(lot=turned, heat=-heat))
        yield back._replace(ceiling=_critical(vapour), vapour=vapour) if vapour else back


def _cooling(table: Mapping[str, Material], hot: Material, change: Conversion) -> Conversion:
    threshold = round(cooling_point(hot, table) * KELVIN)
    seed = max(threshold - round(hot.supercooling * KELVIN), COLDEST)
    return change._replace(ceiling=threshold, seed=seed)


def _vapour(table: Mapping[str, Material], liquid: Material, lot: Lot) -> Vapour | None:
    """Clausius and Clapeyron's curve through its boiling point, if it boils into one gas."""
    gases = [table[name] for name in lot if table[name].phase == "gas"]
    solid = any(table[name].phase == "solid" for name in lot)
    if liquid.phase != "liquid" or not liquid.evaporates or len(gases) != 1 or solid:
        return None
    (gas,) = gases
    joules = -lot[liquid.name] * liquid.quantum * liquid.latent_heat
    moles = lot[gas.name] * units.MOLES_PER_CELL / units.GAS_FULL
    slope = min(max(round(joules / moles / units.GAS_CONSTANT), 1), 1 << 22)
    boiling = round(liquid.transition_temperature * KELVIN)
    return Vapour(
        gas.name, boiling, slope, min(round(joules) + 1, 1 << 30), -lot[liquid.name], lot[gas.name]
    )


def _critical(vapour: Vapour) -> int:
    """The temperature above which nothing condenses."""
    inverse = 1 / vapour.boiling - LOG_MOST_VAPOUR / (vapour.slope * KELVIN)
    return min(round(1 / max(inverse, 1 / HOTTEST)), HOTTEST - KELVIN)


def _reaction(table: Mapping[str, Material], recipe: Recipe, lot: Lot) -> Conversion:
    first, count = next(iter(lot.items()))
    kilograms = -count * table[first].quantum
    most = round(recipe.rate / units.TICKS_PER_SECOND / kilograms)
    most = min(max(most, 1), units.MAX_GAS // max(map(abs, lot.values())))
    reaction = _giving(table, lot, recipe.heat * kilograms)
    return reaction._replace(floor=_ignition(recipe), most=most)


def _ignition(recipe: Recipe) -> int:
    return max(round(recipe.ignition_temperature * KELVIN) - KELVIN // 64, COLDEST)


def _giving(table: Mapping[str, Material], lot: Lot, joules: float) -> Conversion:
    """A reaction that gives off so much, with both sides at room temperature."""
    capacity = sum(count * capacity_of(table[name]) for name, count in lot.items())
    given = round(joules * 2**units.ENERGY_BITS)
    heat = given + capacity * round(units.ROOM_TEMPERATURE * KELVIN) // HEAT_SCALE
    booked = heat + sum(count * table[name].latent for name, count in lot.items())
    return Conversion(
        REACTION, (*lot.items(),), COLDEST, HOTTEST, _UNLIMITED, heat, booked, given=max(given, 0)
    )


def _burning(
    table: Mapping[str, Material], recipe: Recipe, of_oxidiser: Lot, of_fuel: Lot
) -> tuple[Conversion, Conversion]:
    (fuel, kg), (oxidiser, taken) = recipe.inputs.items()
    burnt = -of_oxidiser[oxidiser] * table[oxidiser].quantum * kg / taken  # kg of fuel
    first, second = _giving(table, of_oxidiser, recipe.heat * burnt), _giving(table, of_fuel, 0)
    joules = recipe.heat * -of_fuel[fuel] * table[fuel].quantum
    worth = round(joules * 2 ** (units.ENERGY_BITS - CREDIT_BITS))
    if first.heat <= 0 or not (first.given >> CREDIT_BITS and 0 < worth < MOST_CREDIT):
        raise Error(f"reaction {recipe.name!r}: its heat cannot be counted in whole quanta")
    assert recipe.flame
    pace = recipe.rate / units.TICKS_PER_SECOND / burnt
    burn = Burn(recipe.flame, _ignition(recipe), pace, worth)
    return first._replace(needs=fuel, burn=burn), second._replace(needs=oxidiser, burn=burn)


def _through_rubble(rubbles: Mapping[str, Material], c: Conversion) -> Conversion:
    """A cell holds one solid. So a second one gathers inside the first, as its own rubble."""
    for new in (name for name in c.outputs if name in rubbles and c.lot[0][0] in rubbles):
        lot = tuple((rubbles[new].name if name == new else name, n) for name, n in c.lot)
        return c._replace(lot=lot, holds=rubbles[new].name)
    return c


def _settings(
    table: Mapping[str, Material], rubbles: Mapping[str, Material], c: Conversion
) -> Iterator[Conversion]:
    """And that rubble sets in the tick in which the last of the first solid goes."""
    old, used = c.lot[0]
    for new, made in c.lot:
        if old in rubbles and new in rubbles and made > 0:
            if table[old].full * made > -used * units.MAX_FILL * 7 // 8:
                raise Error(f"a cell of {old} would make more {new} than a cell can hold")
            lot = (rubbles[new].name, -1), (new, 1)
            yield Conversion(c.cause, lot, COLDEST, HOTTEST, _UNLIMITED, 0, 0, needs=old)


def _of_rubble(c: Conversion, rubble: Material) -> Conversion:
    return c._replace(lot=((rubble.name, c.lot[0][1]), *c.lot[1:]))


def _crumbling(solid: str, rubble: Material, own: Iterable[Conversion]) -> list[Conversion]:
    """What is left of a solid when it is less than a lot would stand as a wall for ever."""
    lot = (solid, -1), (rubble.name, 1)
    return [
        Conversion(c.cause, lot, c.floor, HOTTEST, _UNLIMITED, 0, 0, crumb=-c.lot[0][1])
        for c in own
        if c.lot[0][1] < -1
    ]


def _stable(name: str, conversions: Sequence[Conversion]) -> Stable:
    """Of those that start at a temperature. An oxidiser is not flagged: its fuel is."""
    own = [c for c in conversions if c.lot[0][0] == name]
    fuelled = [c._replace(floor=c.burn.ignition) for c in own if c.burn and not c.given]
    own = [c for c in own if not (c.vapour or c.needs)] + fuelled
    whole = [c for c in own if c.crumb == _UNLIMITED]
    return Stable(
        max((c.ceiling for c in whole if c.ceiling < HOTTEST), default=INERT.cold),
        min((c.floor for c in whole if c.ceiling == HOTTEST), default=INERT.hot),
        min((-c.lot[0][1] for c in own), default=1),
    )
