"""`Parcel`: matter and its heat, outside the world."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import reduce
from operator import add
from types import MappingProxyType
from typing import Any

from solvers import units
from solvers.errors import Error, real_number, whole_number
from solvers.files import canonical
from solvers.material import Material, capacity_of
from solvers.materials import Materials

HEAT_SHIFT = units.CAPACITY_BITS - units.ENERGY_BITS  # from capacity × kelvin to energy
MOST = 1e30  # kilograms, joules or their rates: past any cell, and far from overflowing a double
MOST_QUANTA = 1 << 120  # in a parcel or a ledger's account
_COUNTED_BY = ("phase", "quantum", "specific_heat", "latent")


def quanta_of(material: Material, kilograms: float) -> int:
    """The nearest whole number of quanta."""
    return round(kilograms / material.quantum)


@dataclass(frozen=True)
class Parcel:
    """Exact quanta of some materials, and their energy. It is a value: nothing ever changes one.

    `a + b` merges two, and `split` divides one. An empty one is false.
    """

    quanta: Mapping[Material, int] = field(default_factory=dict)
    energy: int = 0

    def __post_init__(self) -> None:
        held = {material: count for material, count in self.quanta.items() if count}
        if not all(isinstance(material, Material) for material in held):
            raise Error("a parcel comes from World.dig, World.take or Parcel.of")
        object.__setattr__(self, "quanta", MappingProxyType(held))

    @classmethod
    def at(cls, quanta: Mapping[Material, int], kelvin: float) -> "Parcel":
        """Matter at a temperature."""
        return cls(quanta, round(cls(quanta).capacity * kelvin / (1 << HEAT_SHIFT)))

    @classmethod
    def of(cls, totals: Mapping[str, int], materials: Materials) -> "Parcel":
        """The reverse of `totals`."""
        quanta = {materials.named(name): n for name, n in totals.items() if name != "energy"}
        return cls(quanta, totals.get("energy", 0) - cls(quanta).latent)

    @property
    def latent(self) -> int:
        """The energy that its phases hold. `totals` counts it, and `energy` does not."""
        return sum(count * material.latent for material, count in self.quanta.items())

    @property
    def capacity(self) -> int:
        """The heat capacity, in the world's quanta."""
        return sum(count * capacity_of(material) for material, count in self.quanta.items())

    @property
    def masses(self) -> dict[str, float]:
        """Kilograms, by material."""
        return {material.name: count * material.quantum for material, count in self.quanta.items()}

    @property
    def temperature(self) -> float:
        """Kelvin. An empty parcel reads as room temperature."""
        capacity = self.capacity
        return (self.energy << HEAT_SHIFT) / capacity if capacity else units.ROOM_TEMPERATURE

    def mass(self, material: str | None = None) -> float:
        """Kilograms of one material, or of all."""
        if material is None:
            # `sum` rounds floats differently from one Python to the next.
            return reduce(add, sorted(self.masses.values()), 0.0)
        return self.masses.get(canonical(str(material)), 0.0)

    def totals(self) -> dict[str, int]:
        """Quanta, with the keys of `World.totals`."""
        counts = {material.name: count for material, count in self.quanta.items()}
        return counts | {"energy": self.energy + self.latent}

    def heated(self, joules: float) -> "Parcel":
        """The same matter with more heat, or with less, as far as the limits of temperature."""
        gain = real_number("joules", joules, -MOST, MOST, "J") * 2**units.ENERGY_BITS
        limits = units.MIN_TEMPERATURE, units.MAX_TEMPERATURE
        low, high = (Parcel.at(self.quanta, kelvin).energy for kelvin in limits)
        volume = next(iter(self.quanta)).volume if self else 1.0
        energy = max(self.energy + round(gain / volume), min(low, self.energy))
        return Parcel(self.quanta, min(energy, max(high, self.energy)))

    def split(self, kg: float, material: str | None = None) -> tuple["Parcel", "Parcel"]:
        """Up to `kg` of one material, or of the mix, with its share of the heat; and the rest."""
        name = None if material is None else canonical(str(material))
        return self.divided(self.quanta_in(real_number("kg", kg, 0, MOST), name))

    def quanta_in(self, kg: float, name: str | None) -> dict[Material, int]:
        """What `split` takes."""
        if name is not None:
            return {m: min(quanta_of(m, kg), n) for m, n in self.quanta.items() if m.name == name}
        share = min(kg / self.mass(), 1.0) if self.quanta else 0.0
        return {m: round(count * share) for m, count in self.quanta.items()}

    def divided(self, wanted: Mapping[Material, int]) -> tuple["Parcel", "Parcel"]:
        """Up to these quanta, with their share of the heat; and the rest."""
        taken = Parcel({m: min(count, self.quanta.get(m, 0)) for m, count in wanted.items()})
        energy = self.energy * taken.capacity // self.capacity if taken.quanta else 0
        left = {m: count - taken.quanta.get(m, 0) for m, count in self.quanta.items()}
        return Parcel(taken.quanta, energy), Parcel(left, self.energy - energy)

    def only(self, *phases: str) -> dict[Material, int]:
        """The quanta of these phases."""
        return {m: count for m, count in self.quanta.items() if m.phase in phases}

    def __add__(self, other: "Parcel") -> "Parcel":
        if not isinstance(other, Parcel):
            return NotImplemented
        merged = {m: self.quanta.get(m, 0) + count for m, count in other.quanta.items()}
        return Parcel({**self.quanta, **merged}, self.energy + other.energy)

    def __bool__(self) -> bool:
        return bool(self.quanta)

    def __hash__(self) -> int:
        return hash((frozenset(self.quanta.items()), self.energy))

    def __reduce__(self) -> tuple[Any, ...]:
        return Parcel, (dict(self.quanta), self.energy)

    def __repr__(self) -> str:
        parts = ", ".join(f"{kg:g} kg of {name}" for name, kg in self.masses.items())
        return f"<Parcel {parts} at {self.temperature:.2f} K>" if self else "<Parcel, empty>"


def checked_parcel(given: Any, materials: Materials) -> Parcel:
    """A parcel, or its `totals()`, as matter that a world with this table can hold."""
    if isinstance(given, Parcel):
        for material in given.quanta:
            own = materials.named(material.name)
            if any(getattr(own, name) != getattr(material, name) for name in _COUNTED_BY):
                raise Error(f"the parcel's {material.name} comes from another material table")
        given = given.totals()
    if not isinstance(given, Mapping) or "energy" not in given:
        raise Error(f"expected a Parcel or its totals(), not {type(given).__name__}")
    counts = {}
    for name, count in given.items():
        least = -MOST_QUANTA if name == "energy" else 0
        counts[name] = whole_number(f"the parcel's {name}", count, least, MOST_QUANTA)
    parcel = Parcel.of(counts, materials)
    low, high = (Parcel.at(parcel.quanta, k).energy for k in units.STORED_TEMPERATURES)
    if not low - units.MAX_CRUMBS <= parcel.energy <= high + units.MAX_CRUMBS:
        limits = f"{units.MIN_TEMPERATURE:g} to {units.MAX_TEMPERATURE:g} K"
        raise Error(f"the parcel's energy puts it outside {limits}")
    return parcel
