"""Phase changes and reactions as the table declares them, in kilograms, and the checks on them."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from solvers import units
from solvers.errors import Error, real_number, shown, unknown, within
from solvers.files import canonical
from solvers.material import ADMITS, Material, Ranges, checked_fields

MAX_REACTIONS, MAX_SPECIES = 64, 8
_BALANCE = 1e-3  # of the mass: what typing each figure to four digits may leave over
_RANGES: Ranges = {
    "ignition_temperature": (0.0, units.MAX_TEMPERATURE - 1, "K"),
    "heat": (-2e8, 2e8, "J/kg"),
    "rate": (0.0, 1e6, "kg/s"),
}
_FIELDS = ("inputs", "outputs", *_RANGES)


class Recipe(NamedTuple):
    """A reaction. Its heat and rate are for the first input."""

    name: str
    inputs: dict[str, float]  # kg, by material
    outputs: dict[str, float]
    ignition_temperature: float  # K
    heat: float  # J/kg given off, with all at room temperature before and after
    rate: float  # kg a game second in one cell, at most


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


def _check_transitions(material: Material, table: Mapping[str, Material]) -> None:
    if material.heated_becomes:
        hot = _named(material.heated_becomes, table)
        if hot.phase == "solid":
            raise Error(f"heated_becomes cannot be a solid, such as {hot.name}")
        # Each step up is at a higher temperature, so the steps form no loop to draw heat from.
        if hot.heated_becomes and hot.transition_temperature <= material.transition_temperature:
            raise Error(
                f"it becomes {hot.name} at {material.transition_temperature:g} K, but {hot.name} "
                f"lasts only to {hot.transition_temperature:g} K"
            )
    if material.cooled_becomes:
        cold = _named(material.cooled_becomes, table)
        if cold.heated_becomes != material.name:
            raise Error(
                f"cooled_becomes is {cold.name}, so {cold.name} needs "
                f'heated_becomes = "{material.name}", with the temperature and the latent heat'
            )
        _check_product(cold)


def _recipe(name: str, row: object, table: Mapping[str, Material]) -> Recipe:
    if not isinstance(row, Mapping):
        raise Error(f"expected a table of fields under [reactions.{name}], not {shown(row)}")
    numbers = checked_fields(row, "a reaction", _FIELDS, _FIELDS, _RANGES)
    inputs, outputs = (_masses(side, row[side], table) for side in ("inputs", "outputs"))
    if len(inputs) + len(outputs) > MAX_SPECIES:
        raise Error(f"it names more than {MAX_SPECIES} materials")
    for both in sorted(inputs.keys() & outputs.keys()):
        raise Error(f"{both} is both an input and an output")
    before, after = math.fsum(inputs.values()), math.fsum(outputs.values())
    if abs(before - after) > _BALANCE * before:
        raise Error(f"its mass does not balance: {before:g} kg go in, and {after:g} kg come out")
    solids = [name for name in (*inputs, *outputs) if table[name].phase == "solid"]
    if len(solids) > 1:
        raise Error(f"a cell holds one solid, so it cannot name both {solids[0]} and {solids[1]}")
    if solids and solids[0] in list(inputs)[1:]:
        raise Error(f"{solids[0]} is a solid, so it must be the first input")
    for product in outputs:
        _check_product(table[product])
    return Recipe(name, inputs, outputs, **numbers)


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


def _check_product(material: Material) -> None:
    if ADMITS[material.passes]:
        raise Error(f"{material.name} passes fluid, and such a solid can only be built")
