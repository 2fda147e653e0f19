"""The units of the top-down physics, and the planes that a game gives it.

Heights count in quanta of liquid, so a full cell is as deep as the headroom.
"""

from dataclasses import dataclass

from solvers import units
from solvers.process import Plane
from solvers.staggered import UNIT, Lattice

HEADROOM, MIN_HEADROOM, MAX_HEADROOM = 3.0, 1.0, 32.0  # m
GROUND = Plane("ground")
ROUGHNESS_BITS = 16
MAX_ROUGHNESS = 0.25  # Manning's n, in s/m^(1/3): thicker than a forest
ROUGHNESS = Plane(
    "roughness", 0, round(MAX_ROUGHNESS * 2**ROUGHNESS_BITS), round(0.03 * 2**ROUGHNESS_BITS)
)


@dataclass(frozen=True)
class Floor(Lattice):
    """A cell's size, and the height of the space over its ground."""

    LEAST_TOP_SPEED = 15.0
    headroom: float = HEADROOM  # m

    @property
    def metres(self) -> float:
        """The height of one quantum."""
        return self.headroom / units.FULL

    @property
    def gravity(self) -> float:
        """The velocity that a face gains in a step, for each quantum that the surface falls."""
        return units.GRAVITY * self.metres / (self.speed * self.speed) * UNIT

    def quanta(self, metres: float) -> int:
        """A height."""
        return round(metres / self.metres)
