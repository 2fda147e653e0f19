"""The names "gas" and "liquid", which select whatever a cell holds of that phase."""

from typing import NamedTuple

from solvers.errors import Error
from solvers.files import canonical
from solvers.in_place import WEIGHT_BITS
from solvers.material import ADMITS, Material
from solvers.materials import Materials

ABSENT = -1  # the channel of a material that has none. Those of the selectors lie below it.
SELECTORS = ("gas", "liquid")


class Selector(NamedTuple):
    """All the materials of one phase, in the proportions that a cell holds them."""

    name: str
    quantum: float  # kg. Its materials' quanta differ, so it counts in a far smaller unit.

    @property
    def channel(self) -> int:
        """What stands for it in a compiled edit."""
        return ABSENT - ADMITS[self.name]


def mobile_named(materials: Materials, name: str) -> Material:
    """A material that flows."""
    if selector_named(materials, name):
        raise Error(f"{name!r} selects what a cell holds already: here, name one material")
    material = materials.named(name)
    if material.phase == "solid":
        raise Error(f"{material.name} is a solid: use build or dig")
    return material


def selected(materials: Materials, name: str) -> Material | Selector:
    """A selector, or a material that flows."""
    return selector_named(materials, name) or mobile_named(materials, name)


def selector_named(materials: Materials, name: object) -> Selector | None:
    """If the name is one. Where a table has its own "gas" or "liquid", it means that material."""
    name = canonical(name) if isinstance(name, str) else ""
    if name in SELECTORS and name not in materials:
        return Selector(name, materials.volume * 2.0**-WEIGHT_BITS)
    return None
