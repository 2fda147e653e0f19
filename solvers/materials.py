"""The material table: what each material is, in SI units, read from TOML and checked."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

from solvers import units
from solvers.errors import Error, real_number, unknown
from solvers.files import ASSETS, PathLike, canonical, check_version, read_toml

FORMAT_VERSION = 1
MAX_MATERIALS = 255  # a cell names its solid in one byte
PHASES = ("solid", "powder", "liquid", "gas")
VACUUM = "vacuum"
_RESERVED = ("", VACUUM, "energy", "version")

# field: (least, most, unit)
_RANGES = {
    "density": (1.0, 25_000.0, "kg/m3"),
    "molar_mass": (0.001, 0.5, "kg/mol"),
    "specific_heat": (10.0, 100_000.0, "J/(kg K)"),
    "conductivity": (0.0, 4000.0, "W/(m K)"),
    "viscosity": (0.0, 1e12, "Pa s"),
    "angle_of_repose": (0.0, 60.0, "degrees"),
    "start_temperature": (units.MIN_TEMPERATURE, units.MAX_TEMPERATURE, "K"),
}
_REQUIRED = {
    "solid": ("density", "specific_heat", "conductivity"),
    "powder": ("density", "specific_heat", "conductivity", "angle_of_repose"),
    "liquid": ("density", "specific_heat", "conductivity", "viscosity"),
    "gas": ("molar_mass", "specific_heat", "conductivity"),
}
# What a cell lets in. Each level admits all that the lower ones do, and an open cell is at the top.
ADMITS = {"nothing": 0, "gas": 1, "liquid": 2, "powder": 3}
_OPTIONAL = ("start_temperature", "symbol", "colour")
# J/K in a full cell. Less, and one quantum's temperature is too coarse; more, and energy overflows.
_CAPACITY = {"gas": (400.0, 8000.0), "porous": (2000.0, 4e6), "other": (2000.0, 8e6)}
_PLAIN_COLOURS = {"solid": "#808080", "powder": "#c8b070", "liquid": "#40a0a0", "gas": "#b0c0b0"}


@dataclass(frozen=True)
class Material:
    """One row of the table. A gas's density is at one atmosphere and room temperature."""

    name: str
    phase: str
    density: float  # kg/m3
    specific_heat: float  # J/(kg K); at constant volume for a gas
    conductivity: float  # W/(m K)
    viscosity: float = 0.0  # Pa s
    angle_of_repose: float = 0.0  # degrees
    start_temperature: float = units.ROOM_TEMPERATURE  # K
    symbol: str = ""  # its character in text maps
    colour: str = "#808080"
    passes: str = "nothing"  # a solid may let "gas" through, or "liquid" and gas

    def __hash__(self) -> int:
        return hash(self.name)  # edits look materials up all the time

    @property
    def full(self) -> int:
        """Quanta in a full cell."""
        return units.GAS_FULL if self.phase == "gas" else units.FULL

    @property
    def quantum(self) -> float:
        """Kilograms in one quantum."""
        return self.density / self.full


class Materials(Mapping[str, Material]):
    """A checked table, by name. Names are read in any letter case."""

    def __init__(self, rows: Mapping[str, Any], source: PathLike = "materials") -> None:
        """`rows` maps each name to its fields, as in the TOML file."""
        self.rows = {canonical(str(name)): row for name, row in rows.items()}
        if len(self.rows) > MAX_MATERIALS:
            raise Error(f"{source}: {len(self.rows)} materials, over the limit of {MAX_MATERIALS}")
        self._table: dict[str, Material] = {}
        self.symbols: dict[str, str] = {}
        for name, row in self.rows.items():
            try:
                material = self._table[name] = _material(name, row)
                owner = self.symbols.setdefault(material.symbol.lower(), name)
                if material.symbol and owner != name:
                    raise Error(f"symbol {material.symbol!r} already stands for {owner!r}")
            except Error as error:
                raise Error(f"{source}: material {name!r}: {error}") from None
        self.symbols.pop("", None)
        self._hash = hash(tuple(self._table.values()))

    @classmethod
    def load(cls, path: PathLike) -> "Materials":
        """The shipped table, with the file's materials added and its fields put in place."""
        return shipped_materials().under(path)

    def under(self, other: "Materials | PathLike") -> "Materials":
        """This table with another, or just what a file names, laid over it."""
        if isinstance(other, Materials):
            return self.changed(other.rows)
        return self.changed(_read_rows(other), other)

    def changed(self, rows: Mapping[str, Any], source: PathLike = "materials") -> "Materials":
        """This table with `rows` laid over it, field by field."""
        merged = dict(self.rows)
        for key, row in rows.items():
            name = canonical(str(key))
            old = merged.get(name, {})
            if isinstance(row, Mapping):
                row = {"colour" if field == "color" else field: x for field, x in row.items()}
                same_phase = canonical(str(row.get("phase", old.get("phase")))) == old.get("phase")
                row = {**old, **row} if same_phase else row
            merged[name] = row
        return Materials(merged, source)

    def named(self, name: object) -> Material:
        """The material that a user asked for."""
        material = self._table.get(canonical(name)) if isinstance(name, str) else None
        if material is None:
            raise unknown("material", name, self._table)
        return material

    def number(self, name: str) -> int:
        """What `State.solid` holds for a material: its place in the table, from 1."""
        return list(self._table).index(name) + 1

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        """Order counts, because it numbers the solids."""
        return isinstance(other, Materials) and list(self.values()) == list(other.values())

    def __getitem__(self, name: str) -> Material:
        return self._table[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._table)

    def __len__(self) -> int:
        return len(self._table)


@cache
def shipped_materials() -> Materials:
    """The table in assets/materials.toml."""
    return Materials(_read_rows(ASSETS / "materials.toml"))


def as_materials(materials: Materials | PathLike | None) -> Materials:
    """The table that a `materials=` option stands for."""
    if materials is None:
        return shipped_materials()
    return materials if isinstance(materials, Materials) else Materials.load(materials)


def _read_rows(path: PathLike) -> dict[str, Any]:
    rows = read_toml(path)
    check_version(path, rows.pop("version", FORMAT_VERSION), FORMAT_VERSION)
    return rows


def _material(name: str, row: object) -> Material:
    if name in _RESERVED:
        raise Error("that name is reserved")
    if not isinstance(row, Mapping):
        raise Error(f"expected a table of fields under [{name}], not {row!r}")
    if "phase" not in row:
        raise Error(f"phase is missing: choose from {', '.join(PHASES)}")
    phase = canonical(str(row["phase"]))
    if phase not in PHASES:
        raise unknown("phase", row["phase"], PHASES)
    allowed = ("phase", *_REQUIRED[phase], *_OPTIONAL, *(["passes"] if phase == "solid" else []))
    for field in row:
        if field not in allowed:
            raise unknown(f"field for a {phase},", field, allowed)
    for field in _REQUIRED[phase]:
        if field not in row:
            raise Error(f"{field} is missing, in {_RANGES[field][2]}")
    values = {key: real_number(key, row[key], *_RANGES[key]) for key in row if key in _RANGES}
    if phase == "gas":
        values["density"] = values.pop("molar_mass") * units.MOLES_PER_CELL
    passes = canonical(str(row.get("passes", "nothing")))
    if passes not in list(ADMITS)[:-1]:
        raise unknown("value of passes,", row["passes"], list(ADMITS)[:-1])
    low, high = _CAPACITY["gas" if phase == "gas" else "porous" if ADMITS[passes] else "other"]
    capacity = values["density"] * values["specific_heat"]
    if not low <= capacity <= high:
        raise Error(
            f"{_REQUIRED[phase][0]} and specific_heat give a full cell {capacity:g} J/K, "
            f"outside {low:g} to {high:g}"
        )
    symbol = _symbol(row.get("symbol", ""))
    colour = _colour(row.get("colour", _PLAIN_COLOURS[phase]))
    return Material(name, phase, symbol=symbol, colour=colour, passes=passes, **values)


def _symbol(value: object) -> str:
    if isinstance(value, str) and (not value or (len(value) == 1 and "!" <= value <= "~")):
        if value == "_":
            raise Error("symbol '_' already stands for vacuum")
        return value
    raise Error(f"symbol must be one visible ASCII character, not {value!r}")


def _colour(value: object) -> str:
    text = value.strip().lower() if isinstance(value, str) else ""
    if len(text) != 7 or text[0] != "#" or not set(text[1:]) <= set("0123456789abcdef"):
        raise Error(f"colour must look like '#3a7bd5', not {value!r}")
    return text
