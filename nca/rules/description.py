"""Which of a game's arrays is a material's mass, a temperature or the terrain."""

import copy
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from solvers import units
from solvers.errors import Error, real_number, unknown, whole_number
from solvers.files import canonical
from solvers.materials import PHASES, VACUUM, Material, Materials, shipped_materials

KEYS = ("terrain", "mass", "temperature", "other", "order", "y_axis", "materials")
ANY = "*"  # the terrain value that stands for every other
# unit: (kelvin in one degree, kelvin at zero)
UNITS = {"kelvin": (1.0, 0.0), "celsius": (1.0, 273.15), "fahrenheit": (5 / 9, 459.67 * 5 / 9)}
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
        self.table = copy.deepcopy(dict(_table("the description", table, KEYS)))
        terrain = self._part("terrain", ("array", "type", "values", "mass"))
        masses = {
            canonical(name): _table(f"mass.{name}", row, ("array", "type", "full", "phase"))
            for name, row in _masses(self.table.get("mass", {})).items()
        }
        self.values = _values(terrain.get("values", {VACUUM: 0, "granite": ANY})) if terrain else {}
        self.materials = _materials(self._part("materials"), masses, self.values)
        self.terrain = _plane("terrain", terrain, "int") if terrain else None
        self.kilograms = None
        if "mass" in terrain:
            self.kilograms = _plane("terrain.mass", {"array": terrain["mass"]}, "float")
        self.masses = {self.materials[name]: self._mass(name, row) for name, row in masses.items()}
        self.temperature, self.kelvin_range = self._temperature()
        other = self.table.get("other", [])
        if not (isinstance(other, list) and all(isinstance(name, str) for name in other)):
            raise Error(f'other must list arrays by name, such as ["vx", "vy"], not {other!r}')
        self.other = tuple(other)
        self.transposed = _choice("order", self.table.get("order", "yx"), ("yx", "xy")) == "xy"
        self.upward = _choice("y_axis", self.table.get("y_axis", "down"), ("down", "up")) == "up"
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
        return [plane.array for plane in planes if plane]

    def with_materials(self, rows: Mapping[str, Mapping[str, Any]]) -> "Description":
        """The same description, with these rows in the place of its own."""
        return Description({**self.table, "materials": {**self._part("materials"), **rows}})

    def _part(self, key: str, allowed: tuple[str, ...] | None = None) -> Mapping[str, Any]:
        return _table(key, self.table.get(key, {}), allowed)

    def _fills(self, name: str) -> bool:
        if name == VACUUM or self.materials[name] in self.masses:
            return False
        phase = self.materials[name].phase
        if phase == "solid" or self.kilograms:
            return True
        return not self.masses and (phase != "gas" or self.temperature is not None)

    def _mass(self, name: str, row: Mapping[str, Any]) -> Plane:
        material: Material = self.materials[name]
        if material.phase == "solid":
            raise Error(f"mass.{name}: {name} is a solid, so it belongs in terrain.values")
        full = real_number(f"mass.{name}.full", row.get("full", material.density), 1e-30, 1e30)
        return _plane(f"mass.{name}", row, "float")._replace(scale=material.density / full)

    def _temperature(self) -> tuple[Plane | None, tuple[float, float]]:
        row = self._part("temperature", ("array", "type", "unit", "range"))
        if not row:
            return None, _USUAL_KELVIN
        scale, offset = UNITS[_choice("temperature.unit", row.get("unit", "kelvin"), tuple(UNITS))]
        plane = _plane("temperature", row, "float")._replace(scale=scale, offset=offset)
        if "range" not in row:
            return plane, _USUAL_KELVIN
        if not (isinstance(row["range"], list) and len(row["range"]) == 2):
            raise Error(f"temperature.range must be [coldest, hottest], not {row['range']!r}")
        least, most = [(x - offset) / scale for x in (units.MIN_TEMPERATURE, units.MAX_TEMPERATURE)]
        low, high = sorted(real_number("temperature.range", x, least, most) for x in row["range"])
        return plane, (low * scale + offset, high * scale + offset)


def _table(name: str, value: object, allowed: tuple[str, ...] | None = None) -> Mapping[str, Any]:
    if not isinstance(value, Mapping):
        raise Error(f"{name} must be a table, such as [{name}], not {value!r}")
    for key in value:
        if allowed and key not in allowed:
            raise unknown(f"key in {name},", key, allowed)
    return value


def _masses(value: object) -> Mapping[str, Any]:
    if "array" in _table("mass", value):
        raise Error("[mass] needs its material's name, such as [mass.water]")
    return _table("mass", value)


def _choice(name: str, value: object, choices: tuple[str, ...]) -> str:
    if canonical(str(value)) not in choices:
        raise unknown(f"value of {name},", value, choices)
    return canonical(str(value))


def _plane(name: str, row: Mapping[str, Any], usual: str) -> Plane:
    if not (isinstance(row.get("array"), str) and row["array"]):
        raise Error(f'{name} needs the name of its array, such as array = "{name.split(".")[-1]}"')
    return Plane(row["array"], np.dtype(_choice(f"{name}.type", row.get("type", usual), _TYPES)))


def _values(table: object) -> dict[str, tuple[int | str, ...]]:
    """Each material's raw values."""
    values: dict[str, tuple[int | str, ...]] = {}
    for name, given in _table("terrain.values", table).items():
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
    given: Mapping[str, Any], masses: Mapping[str, Mapping[str, Any]], named: Mapping[str, Any]
) -> Materials:
    """The shipped table with no conversions, since the rule is all that happens, and new rows."""
    table = shipped_materials().inert()
    rows = {canonical(name): dict(_table(f"materials.{name}", x)) for name, x in given.items()}
    for index, name in enumerate(name for name in {**masses, **named} if name != VACUUM):
        row = rows.setdefault(name, {})
        phase = row.get("phase", masses.get(name, {}).get("phase"))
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
