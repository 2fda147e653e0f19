"""Which of a game's arrays is a material's mass, a temperature or the terrain."""

import copy
import re
from collections.abc import Mapping
from typing import Annotated, Any, NamedTuple

import numpy as np
from msgspec import Meta, Struct, field

from solvers import units
from solvers.errors import Error, real_number, unknown, whole_number
from solvers.files import canonical
from solvers.materials import PHASES, VACUUM, Materials, shipped_materials
from solvers.settings import between, checked

ANY = "*"  # the terrain value that stands for every other
# unit: (kelvin in one degree, kelvin at zero)
UNITS = {"kelvin": (1.0, 0.0), "celsius": (1.0, 273.15), "fahrenheit": (5 / 9, 459.67 * 5 / 9)}
_QUANTUM = 2.0**-20  # of a `given` array that has not been measured
_USUAL_KELVIN = (250.0, 400.0)
_TYPES: tuple[str, ...] = ("float", "float32", "float64", "int", "bool")
_TYPES += tuple(f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64))
_PLAIN = {"density": 1000.0, "specific_heat": 1000.0, "conductivity": 1.0}
_NEW_ROWS: dict[str, dict[str, Any]] = {
    "solid": _PLAIN,
    "powder": _PLAIN | {"angle_of_repose": 35.0},
    "liquid": _PLAIN | {"viscosity": 0.001},
    "gas": {"molar_mass": 0.03, "specific_heat": 700.0, "conductivity": 0.025},
}


class _Terrain(Struct):
    array: str
    type: Any = "int"  # here and below, `Any` is for what numpy has its own kinds of
    values: dict[str, Any] = field(default_factory=lambda: {VACUUM: 0, "granite": ANY})
    mass: str | None = None


class _Mass(Struct):
    array: str = ""
    type: Any = "float"
    full: Any = None
    phase: str | None = None
    conserved: bool | None = None  # here and below, None is what the user has not said
    whole: bool | None = None


class _Temperature(Struct):
    array: str
    type: Any = "float"
    unit: str = "kelvin"
    range: Annotated[list[Any], Meta(min_length=2, max_length=2)] | None = None
    conserved: bool | None = None


class _File(Struct):
    terrain: _Terrain | None = None
    mass: dict[str, _Mass] = {}
    temperature: _Temperature | None = None
    given: list[str] = []
    other: list[str] = []
    quantum: dict[str, Annotated[float, between(1e-30, 1e30)]] = {}
    order: str = "yx"
    y_axis: str = "down"
    materials: dict[str, dict[str, Any]] = {}


KEYS = _File.__struct_fields__


class Plane(NamedTuple):
    """One of the game's arrays. Its value × `scale` + `offset` is in kilograms or kelvin."""

    array: str
    type: np.dtype
    scale: float = 1.0
    offset: float = 0.0

    @property
    def whole(self) -> bool:
        """Whether it holds only whole numbers."""
        return self.type.kind in "biu"


class Description:
    """A checked description. docs/rules/README.md lists its keys."""

    def __init__(self, table: object) -> None:
        """`table` is the content of the TOML file."""
        self.table = copy.deepcopy(checked(table, dict[str, Any], "the description"))
        if isinstance(self.table.get("mass"), Mapping) and "array" in self.table["mass"]:
            raise Error("[mass] needs its material's name, such as [mass.water]")
        # An empty table, such as a bare [terrain], counts as left out.
        given = {key: x for key, x in self.table.items() if not isinstance(x, Mapping) or x}
        file = checked(given, _File)
        terrain, masses = file.terrain, {canonical(name): x for name, x in file.mass.items()}
        self.values = _values(terrain.values) if terrain else {}
        self.materials = _materials(file.materials, masses, self.values)
        self.terrain = _plane("terrain", terrain) if terrain else None
        self.kilograms = Plane(terrain.mass, np.dtype(float)) if terrain and terrain.mass else None
        rows = {self.materials[name]: row for name, row in masses.items()}
        # These move in whole cells, and these are made or destroyed.
        self.whole = tuple(material for material, row in rows.items() if row.whole)
        self.unconserved = tuple(m for m, row in rows.items() if row.conserved is False)
        self.heat_conserved = not file.temperature or file.temperature.conserved is not False
        self.masses = {
            m: self._mass(m.name, row) for m, row in rows.items() if not self._is_id(m.name, row)
        }
        self.temperature, self.kelvin_range = _temperature(file.temperature)
        self.given, self.other = tuple(file.given), tuple(file.other)
        for name in file.quantum.keys() - {*self.given, *self.other}:
            raise unknown("array in quantum,", name, [*self.given, *self.other] or ["none"])
        # The arrays that a world keeps as planes, with the value of one step of each.
        self.kept = {name: file.quantum.get(name, _QUANTUM) for name in self.given}
        self.kept |= {name: file.quantum[name] for name in self.other if name in file.quantum}
        self.planes = _plane_names(list(self.kept))
        self.transposed = _choice("order", file.order, ("yx", "xy")) == "xy"
        self.upward = _choice("y_axis", file.y_axis, ("down", "up")) == "up"
        # What fills the cells that have its terrain value. Other values only mark a cell as open.
        self.fillers = tuple(self.materials[name] for name in self.values if self._fills(name))
        self.mobile = (*self.masses, *(m for m in self.fillers if m.phase != "solid"))
        arrays = [*self.arrays(), *self.other]
        for name in arrays:
            if arrays.count(name) > 1:
                raise Error(f"the array {name!r} is given two meanings")
        if not (self.mobile or self.temperature):
            raise Error("nothing could change: add a [mass.NAME] or a [temperature] table")
        if not (self.terrain or self.masses):
            raise Error("a temperature needs matter: add a [terrain] or a [mass.NAME] table")

    def arrays(self) -> list[str]:
        """The names of the arrays that a world is made from."""
        planes = (self.terrain, self.kilograms, *self.masses.values(), self.temperature)
        return [*(plane.array for plane in planes if plane), *self.given]

    def said(self, *keys: str) -> bool:
        """Whether the user gave a key, such as ("mass", "water", "whole")."""
        part: Any = self.table
        for key in keys:
            part = {canonical(name): x for name, x in (part or {}).items()}.get(key)
        return part is not None

    def with_materials(self, rows: Mapping[str, Mapping[str, Any]]) -> "Description":
        """The same description, with these rows in the place of its own."""
        return Description(self.table | {"materials": {**self.table.get("materials", {}), **rows}})

    def _is_id(self, name: str, row: _Mass) -> bool:
        """Whether a mass is only a value of the terrain, as in a falling-sand game."""
        if row.whole and row.conserved is False:
            raise Error(f"mass.{name}: whole cells only move, so they must be conserved")
        if not (row.whole and self.terrain and row.array in ("", self.terrain.array)):
            return False
        if name not in self.values or self.materials[name].phase == "solid":
            raise Error(f"mass.{name} needs its own array, or to be mobile and in terrain.values")
        return True

    def _fills(self, name: str) -> bool:
        if name == VACUUM or self.materials[name] in self.masses:
            return False
        phase = self.materials[name].phase
        if phase == "solid" or self.kilograms or self.materials[name] in self.whole:
            return True
        return not self.masses and (phase != "gas" or self.temperature is not None)

    def _mass(self, name: str, row: _Mass) -> Plane:
        material = self.materials[name]
        if material.phase == "solid":
            raise Error(f"mass.{name}: {name} is a solid, so it belongs in terrain.values")
        full = material.density if row.full is None else row.full
        scale = material.density / real_number(f"mass.{name}.full", full, 1e-30, 1e30)
        return _plane(f"mass.{name}", row)._replace(scale=scale)


def _plane_names(arrays: list[str]) -> dict[str, str]:
    """Such as `rule.bed`. An array whose name no plane can have goes by its place in the list."""
    taken = ("temperature", "moved", "dice")
    return {
        x: f"rule.{x}"
        if re.fullmatch(r"[a-z][a-z0-9_]{0,40}", x) and x not in taken
        else f"rule.{i}"
        for i, x in enumerate(arrays)
    }


def _temperature(row: _Temperature | None) -> tuple[Plane | None, tuple[float, float]]:
    """Its plane, and the range of generated scenes in kelvin."""
    if row is None:
        return None, _USUAL_KELVIN
    scale, offset = UNITS[_choice("temperature.unit", row.unit, tuple(UNITS))]
    plane = _plane("temperature", row)._replace(scale=scale, offset=offset)
    if row.range is None:
        return plane, _USUAL_KELVIN
    least, most = [(x - offset) / scale for x in (units.MIN_TEMPERATURE, units.MAX_TEMPERATURE)]
    low, high = sorted(real_number("temperature.range", x, least, most) for x in row.range)
    return plane, (low * scale + offset, high * scale + offset)


def _choice(name: str, value: object, choices: tuple[str, ...]) -> str:
    if canonical(str(value)) not in choices:
        raise unknown(f"value of {name},", value, choices)
    return canonical(str(value))


def _plane(name: str, row: _Terrain | _Mass | _Temperature) -> Plane:
    if not row.array:
        raise Error(f'{name} needs the name of its array, such as array = "{name.split(".")[-1]}"')
    return Plane(row.array, np.dtype(_choice(f"{name}.type", row.type, _TYPES)))


def _values(table: Mapping[str, Any]) -> dict[str, tuple[int | str, ...]]:
    """Each material's raw values."""
    values: dict[str, tuple[int | str, ...]] = {}
    for name, given in table.items():
        if name.isdecimal():
            raise Error(f"terrain.values has the material first: write {given} = {name}")
        label, listed = f"terrain.values.{name}", given if isinstance(given, list) else [given]
        values[canonical(name)] = tuple(
            x if x == ANY else whole_number(label, int(x) if x in (0, 1) else x, -(2**31), 2**32)
            for x in listed or [listed]
        )
    every = [x for listed in values.values() for x in listed]
    for value in every:
        if every.count(value) > 1:
            raise Error(f"terrain.values gives {value!r} to two materials")
    if not values:
        raise Error("terrain.values is empty")
    return values


def _materials(
    given: Mapping[str, Any], masses: Mapping[str, _Mass], named: Mapping[str, Any]
) -> Materials:
    """The shipped table with no conversions, since the rule is all that happens, and new rows."""
    table = shipped_materials().inert()
    rows = {canonical(name): dict(x) for name, x in given.items()}
    for index, name in enumerate(name for name in {**masses, **named} if name != VACUUM):
        row = rows.setdefault(name, {})
        phase = row.get("phase", masses[name].phase if name in masses else None)
        known = table.rows.get(name, {})
        if phase is None and not known and name in masses:
            raise Error(f"{unknown('material', name, table)}; if it is new, give its phase")
        phase = _choice(f"{name}'s phase", phase or known.get("phase", "solid"), PHASES)
        if phase != known.get("phase"):
            # A network tells the materials of a phase apart by their density.
            weight = "molar_mass" if phase == "gas" else "density"
            plain = _NEW_ROWS[phase] | {weight: _NEW_ROWS[phase][weight] * (1 + index / 25)}
            looks = {key: known[key] for key in ("symbol", "colour") if key in known}
            rows[name] = {**plain, **looks, **row, "phase": phase}
    if VACUUM in masses:
        raise Error("vacuum has no mass")
    return table.changed(rows)
