"""The units of the inertial physics, and its constants.

It counts in cells, in steps, and in the density of water. So the fastest flow is 1, the slowed
speed of sound is 4, and a pressure of 1 is about nine atmospheres.
"""

import math
from dataclasses import dataclass

from solvers import units
from solvers.properties import WATER_DENSITY

UNIT_BITS = 24  # velocities, pressures and volumes count in 2^-24
UNIT = 1 << UNIT_BITS
QUANTUM = UNIT // units.FULL  # the volume of one quantum of liquid
STIFFNESS_BITS = 4  # the square of the speed of sound is 2^4
SUBSTEP_BITS = 3
SUBSTEPS = 1 << SUBSTEP_BITS  # of sound in a step, which then crosses half a cell in each
MIN_CELL_SIZE, MAX_CELL_SIZE = 0.125, 4.0  # m
_LEAST_TOP_SPEED = 30.0  # m/s


@dataclass(frozen=True)
class Grid:
    """A cell size, and the constants that were fitted to a finer grid's results."""

    cell_size: float = 1.0  # m
    sharpness: float = 1.5  # how far the liquid's share in a flow leans towards its receiver's
    drift: float = 1.5  # m/s at which slow drops fall and bubbles rise
    calm: float = 3.0  # m/s of flow that halves that, or a jet would shed its liquid
    drag: float = 0.06  # the share of any velocity that is lost in a second

    @property
    def steps(self) -> int:
        """In a tick: so many that matter can go 30 m/s, at one cell a step."""
        return math.ceil(_LEAST_TOP_SPEED / units.TICKS_PER_SECOND / self.cell_size - 1e-9)

    @property
    def seconds(self) -> float:
        """The length of a step."""
        return 1 / (units.TICKS_PER_SECOND * self.steps)

    @property
    def speed(self) -> float:
        """One cell a step, in m/s."""
        return self.cell_size / self.seconds

    @property
    def pascals(self) -> float:
        """A pressure of 1."""
        return WATER_DENSITY * self.speed * self.speed

    @property
    def gravity(self) -> float:
        """In cells a step, each step."""
        return units.GRAVITY * self.seconds / self.speed

    @property
    def atmosphere(self) -> int:
        """As a pressure, in 2^-24."""
        return round(units.ATMOSPHERE / self.pascals * UNIT)

    def velocity(self, metres_per_second: float) -> int:
        """In 2^-24 of a cell a step."""
        return round(metres_per_second / self.speed * UNIT)
