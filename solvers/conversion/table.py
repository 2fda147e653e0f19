"""From phase changes and reactions in SI units to conversions of whole quanta."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from solvers import units
from solvers.conversion.lots import Lot, Quanta
from solvers.conversion.recipes import Recipe
from solvers.errors import Error, within
from solvers.material import INERT, Material, Stable, capacity_of, check_capacity
from solvers.units import KELVIN

COLDEST, HOTTEST = (round(k * KELVIN) for k in (units.MIN_TEMPERATURE, units.MAX_TEMPERATURE))
# Heat capacity times temperature, over this, is energy.
HEAT_SCALE = 1 << (units.CAPACITY_BITS - units.ENERGY_BITS + units.TEMPERATURE_BITS)
_UNLIMITED = units.MAX_GAS  # more lots or quanta than any cell holds
PHASE_CHANGE, REACTION = "phase_change", "reaction"  # the causes in the ledger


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

    @property
    def inputs(self) -> list[str]:
        """What it uses up."""
        return [name for name, count in self.lot if count < 0]

    @property
    def outputs(self) -> list[str]:
        """What it makes."""
        return [name for name, count in self.lot if count > 0]


def settled(
    declared: Mapping[str, Material],
    recipes: Sequence[Recipe],
    rubble_of: Callable[[Material], Material],
) -> tuple[dict[str, Material], tuple[Conversion, ...]]:
    """The materials with their final quanta and then their rubble, and the conversions."""
    quanta = Quanta(declared)
    steps = {}
    for cold in sorted(declared.values(), key=lambda material: material.phase == "solid"):
        if cold.heated_becomes:
            steps[cold.name] = quanta.transition(cold.name, cold.heated_becomes)
    lots = [_reaction_lot(quanta, recipe) for recipe in recipes]
    offsets = _latent_offsets(declared)
    table = {name: _adjusted(m, quanta[name], offsets[name]) for name, m in declared.items()}

    found: list[Conversion] = []
    for name, lot in steps.items():
        if lot is None:
            raise Error(f"material {name!r}: its density is too far from that of what it becomes")
        found += _transitions(table, table[name], lot)
    found += [_reaction(table, recipe, lot) for recipe, lot in zip(recipes, lots, strict=True)]
    for solid in [material for material in table.values() if material.phase == "solid"]:
        rubble = rubble_of(solid)
        if table.setdefault(rubble.name, rubble) is not rubble:
            raise Error(f"material {rubble.name!r}: that is the name of {solid.name}'s own rubble")
        own = [c for c in found if c.lot[0][0] == solid.name]
        found += [c._replace(lot=((rubble.name, c.lot[0][1]), *c.lot[1:])) for c in own]
        # What is left of a solid when it is less than a lot would stand as a wall for ever.
        crumbles = (solid.name, -1), (rubble.name, 1)
        for c in (c for c in own if c.lot[0][1] < -1):
            found.append(
                Conversion(
                    c.cause, crumbles, c.floor, HOTTEST, _UNLIMITED, 0, 0, crumb=-c.lot[0][1]
                )
            )
    return {name: replace(m, stable=_stable(name, found)) for name, m in table.items()}, (*found,)


def reachable(conversions: Sequence[Conversion], names: Iterable[str]) -> tuple[Conversion, ...]:
    """The conversions that could ever run among these materials and all that they become."""
    held = set(names)
    while True:
        possible = [c for c in conversions if held.issuperset(c.inputs)]
        made = {name for conversion in possible for name in conversion.outputs}
        if made <= held:
            return tuple(possible)
        held |= made


def _reaction_lot(quanta: Quanta, recipe: Recipe) -> Lot:
    masses = {name: -kg for name, kg in recipe.inputs.items()} | recipe.outputs
    most = recipe.rate / units.TICKS_PER_SECOND
    # A tick runs whole lots, so small ones keep to the rate better.
    lot = quanta.balanced(masses, most / 16) or quanta.balanced(masses, most)
    if lot:
        return lot
    first, slowest = next(iter(masses)), quanta.balanced(masses, float("inf"))
    if slowest:
        least = -slowest[first] * quanta[first] * units.TICKS_PER_SECOND * 1.01
        raise Error(
            f"reaction {recipe.name!r}: a tick cannot convert so little in whole quanta: "
            f"give it a rate of {least:.3g} kg/s or more"
        )
    raise Error(f"reaction {recipe.name!r}: its proportions cannot be met in whole quanta")


def _latent_offsets(table: Mapping[str, Material]) -> dict[str, float]:
    """J/kg at 0 K, such that each phase change takes its latent heat.

    In each family, the first member that lasts at room temperature has 0, as water and granite do.
    """
    offsets, families = {}, {}
    for name, material in table.items():
        offset = 0.0
        while material.heated_becomes:
            hot = table[material.heated_becomes]
            gap = (hot.specific_heat - material.specific_heat) * material.transition_temperature
            offset, material = offset + gap - material.latent_heat, hot
        offsets[name], families[name] = offset, material.name
    zeros: dict[str, float] = {}
    for name, material in table.items():
        if material.heated_becomes and material.transition_temperature > units.ROOM_TEMPERATURE:
            zeros.setdefault(families[name], offsets[name])
    return {name: offset - zeros.get(families[name], 0) for name, offset in offsets.items()}


def _adjusted(material: Material, quantum: float, offset: float) -> Material:
    latent = round(offset * quantum * 2**units.ENERGY_BITS)
    if quantum == material.quantum:
        return replace(material, latent=latent)
    if material.phase != "solid":
        return replace(material, quantum=quantum, latent=latent, density=quantum * material.full)
    with within(f"material {material.name!r}"):
        check_capacity(material, quantum * units.FULL, "the density of what it becomes")
    return replace(material, quantum=quantum, latent=latent)


def _transitions(table: Mapping[str, Material], cold: Material, lot: Lot) -> Iterator[Conversion]:
    threshold = round(cold.transition_temperature * KELVIN)
    heat = -sum(count * table[name].latent for name, count in lot.items())
    yield Conversion(PHASE_CHANGE, (*lot.items(),), threshold, HOTTEST, _UNLIMITED, heat, 0)
    if table[cold.heated_becomes].cooled_becomes == cold.name:
        back = tuple((name, -count) for name, count in reversed(lot.items()))
        seed = max(threshold - round(table[cold.heated_becomes].supercooling * KELVIN), COLDEST)
        yield Conversion(PHASE_CHANGE, back, COLDEST, threshold, _UNLIMITED, -heat, 0, seed)


def _reaction(table: Mapping[str, Material], recipe: Recipe, lot: Lot) -> Conversion:
    first, count = next(iter(lot.items()))
    kilograms = -count * table[first].quantum
    capacity = sum(count * capacity_of(table[name]) for name, count in lot.items())
    heat = round(recipe.heat * kilograms * 2**units.ENERGY_BITS)
    heat += capacity * round(units.ROOM_TEMPERATURE * KELVIN) // HEAT_SCALE
    booked = heat + sum(count * table[name].latent for name, count in lot.items())
    most = round(recipe.rate / units.TICKS_PER_SECOND / kilograms)
    most = min(max(most, 1), units.MAX_GAS // max(map(abs, lot.values())))
    floor = max(round(recipe.ignition_temperature * KELVIN) - KELVIN // 64, COLDEST)
    return Conversion(REACTION, (*lot.items(),), floor, HOTTEST, most, heat, booked)


def _stable(name: str, conversions: Sequence[Conversion]) -> Stable:
    own = [conversion for conversion in conversions if conversion.lot[0][0] == name]
    return Stable(
        max((c.ceiling for c in own if c.ceiling < HOTTEST), default=INERT.cold),
        min((c.floor for c in own if c.ceiling == HOTTEST), default=INERT.hot),
        min((-c.lot[0][1] for c in own), default=1),
    )
