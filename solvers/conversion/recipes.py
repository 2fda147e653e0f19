"""Phase changes and reactions as the table declares them, in kilograms, and the checks on them."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from solvers import units
from solvers.errors import Error, real_number, shown, unknown, within
from solvers.files import canonical
from solvers.material import ADMITS, BALANCE, Material, Ranges, checked_fields

MAX_REACTIONS, MAX_SPECIES = 64, 8
_RANGES: Ranges = {
    "ignition_temperature": (0.0, units.MAX_TEMPERATURE - 1, "K"),
    "heat": (-2e8, 2e8, "J/kg"),
    "rate": (0.0, 1e6, "kg/s"),
}
FIELDS = ("inputs", "outputs", *_RANGES)
_OF_FLAMES: Ranges = {
    "spread": (0.0, 1000.0, "m/s"),
    "climb": (0.0, 1000.0, "times"),
    "least_pressure": (0.0, 0.9 * units.ATMOSPHERE, "Pa"),
    "least_share": (0.0, 1.0, ""),
    "least_fuel": (0.0, 1.0, ""),
}


class Flame(NamedTuple):
    """What makes a reaction a fire: its first input is the fuel, and its second the oxidiser."""

    spread: float  # m/s
    climb: float = 3.0  # how many times faster upward
    least_pressure: float = 0.0  # Pa of the oxidiser, at which the rate falls to nothing
    least_share: float = 0.0  # of the oxidiser, in itself and the gases that smother
    least_fuel: float = 0.0  # a fuel gas's share of all the gas, below which it does not catch


class Recipe(NamedTuple):
    """A reaction. Its heat and rate are for the first input."""

    name: str
    inputs: dict[str, float]  # kg, by material
    outputs: dict[str, float]
    ignition_temperature: float  # K
    heat: float  # J/kg given off, with all at room temperature before and after
    rate: float  # kg a game second in one cell, at most; a flame's is for each m2, or m3 of gas
    flame: Flame | None = None


def recipes_of(table: Mapping[str, Material], rows: object) -> list[Recipe]:
    """Check the table's phase changes, and read its reactions. A rate of 0 turns one off."""
    for material in table.values():
        with within(f"material {material.name!r}"):
            _check_transitions(material, table)
    if not isinstance(rows, Mapping):
        raise Error("expected each reaction as a table of fields under [reactions.NAME]")
    if len(rows) > MAX_REACTIONS:
        raise Error(f"{len(rows)} reactions, over the limit of {MAX_REACTIONS}")
    recipes = []
    for name, row in rows.items():
        with within(f"reaction {name!r}"):
            recipes.append(_recipe(name, row, table))
    return [recipe for recipe in recipes if recipe.rate]


def reverses(material: Material, table: Mapping[str, Material]) -> bool:
    """Whether cooling it just undoes the change by which it was made."""
    return (
        len(material.cooled_shares) == 1
        and table[material.cooled_becomes].heated_shares == ((material.name, 1.0),)
        and not (material.cooled_temperature or material.cooled_heat)
    )


def cooling_point(material: Material, table: Mapping[str, Material]) -> float:
    """The kelvin below which it becomes its `cooled_shares`."""
    return material.cooled_temperature or table[material.cooled_becomes].transition_temperature


def _check_transitions(material: Material, table: Mapping[str, Material]) -> None:
    for shares in (material.heated_shares, material.cooled_shares):
        if material.name in dict(shares):
            raise Error("it cannot become itself")
        _check_products([_named(name, table) for name, _ in shares])
    for hot in (table[name] for name, _ in material.heated_shares):
        # Each step up is at a higher temperature, so the steps form no loop to draw heat from.
        if hot.heated_becomes and hot.transition_temperature <= material.transition_temperature:
            raise Error(
                f"it becomes {hot.name} at {material.transition_temperature:g} K, but {hot.name} "
                f"lasts only to {hot.transition_temperature:g} K"
            )
    if material.cooled_becomes:
        _check_cooling(material, table)


def _check_cooling(material: Material, table: Mapping[str, Material]) -> None:
    main = table[material.cooled_becomes]
    if material.phase == "solid":
        raise Error("a solid changes only when it is heated, or in a reaction: no cooled_becomes")
    if not (main.heated_becomes or (material.cooled_temperature and material.cooled_heat)):
        raise Error(
            f"cooled_becomes is {main.name}, so {main.name} needs "
            f'heated_becomes = "{material.name}", with the temperature and the latent heat, '
            f"or else {material.name} needs cooled_temperature and cooled_heat"
        )
    kelvin = cooling_point(material, table)
    for x in (material, *(table[name] for name, _ in material.cooled_shares)):
        if x.heated_becomes and x.transition_temperature < kelvin:
            raise Error(
                f"it cools into {main.name} at {kelvin:g} K, but {x.name} lasts only to "
                f"{x.transition_temperature:g} K: give it a lower cooled_temperature"
            )


def _recipe(name: str, row: object, table: Mapping[str, Material]) -> Recipe:
    if not isinstance(row, Mapping):
        raise Error(f"expected a table of fields under [reactions.{name}], not {shown(row)}")
    of_flame = [field for field in _OF_FLAMES if field in row]
    required = (*FIELDS, "spread") if of_flame else FIELDS
    ranges = {**_RANGES, **_OF_FLAMES}
    numbers = checked_fields(row, "a reaction", (*FIELDS, *_OF_FLAMES), required, ranges)
    flame = Flame(**{field: numbers.pop(field) for field in of_flame}) if of_flame else None
    inputs, outputs = (_masses(side, row[side], table) for side in ("inputs", "outputs"))
    if len(inputs) + len(outputs) > MAX_SPECIES:
        raise Error(f"it names more than {MAX_SPECIES} materials")
    for both in sorted(inputs.keys() & outputs.keys()):
        raise Error(f"{both} is both an input and an output")
    before, after = math.fsum(inputs.values()), math.fsum(outputs.values())
    if abs(before - after) > BALANCE * before:
        raise Error(f"its mass does not balance: {before:g} kg go in, and {after:g} kg come out")
    _check_one_solid([table[name] for name in inputs])
    for solid in (name for name in list(inputs)[1:] if table[name].phase == "solid"):
        raise Error(f"{solid} is a solid, so it must be the first input")
    _check_products([table[name] for name in outputs])
    recipe = Recipe(name, inputs, outputs, **numbers, flame=flame)
    if flame:
        _check_flame(recipe, table)
    return recipe


def _check_flame(recipe: Recipe, table: Mapping[str, Material]) -> None:
    if len(recipe.inputs) != 2 or table[list(recipe.inputs)[1]].phase != "gas":
        raise Error("it has a spread, so its inputs must be a fuel and then one gas")
    (_, oxidiser), (fumes, kg) = recipe.inputs, next(iter(recipe.outputs.items()))
    if table[fumes].phase != "gas":
        raise Error(f"a fire's first output must be a gas, and {fumes} is not: or use fire=False")
    if kg < recipe.inputs[oxidiser] * (1 - BALANCE):
        raise Error(f"its first output, {fumes}, must weigh at least as much as the {oxidiser}")
    for solid in (name for name in recipe.outputs if table[name].phase == "solid"):
        raise Error(f"a fire can leave a powder, but no solid such as {solid}")
    if recipe.heat < 1e5:
        raise Error(f"a fire's heat must be at least 100000 J/kg, not {recipe.heat:g}")


def _masses(side: str, given: object, table: Mapping[str, Material]) -> dict[str, float]:
    if not isinstance(given, Mapping) or not given:
        raise Error(f"{side} must give kilograms by name, as in {{ oil = 1 }}, not {shown(given)}")
    return {
        _named(canonical(str(name)), table).name: real_number(f"{side}.{name}", kg, 1e-6, 1e6, "kg")
        for name, kg in given.items()
    }


def _named(name: str, table: Mapping[str, Material]) -> Material:
    if name not in table:
        raise unknown("material", name, table)
    return table[name]


def _check_one_solid(materials: Sequence[Material]) -> None:
    solids = [material.name for material in materials if material.phase == "solid"]
    if len(solids) > 1:
        raise Error(f"a cell holds one solid, so it cannot name both {solids[0]} and {solids[1]}")


def _check_products(materials: Sequence[Material]) -> None:
    _check_one_solid(materials)
    for material in materials:
        if ADMITS[material.passes]:
            raise Error(f"{material.name} passes fluid, and such a solid can only be built")
