"""The pressure that a cell's fluids put on its four faces, in each physics that has a real one."""

from typing import NamedTuple

import numpy as np

from solvers import readings, units
from solvers.inertial.grid import Grid
from solvers.staggered import UNIT
from solvers.state import State


class FaceForces(NamedTuple):
    """Newtons outward through each face, were a wall there. Each is (batch, H, W)."""

    top: np.ndarray
    bottom: np.ndarray
    side: np.ndarray  # the left one, and the right


def in_side_view(state: State, grid: Grid) -> FaceForces:
    """The plane has the pressure at a cell's middle, under half of the weight in it."""
    area = grid.cell_size  # m2, as a cell is 1 m deep
    middle = state.fields().hidden["pressure"] * (grid.pascals / UNIT * area)
    liquid, gas = (readings.phase_mass(state, x) * units.GRAVITY for x in ("liquid", "gas"))
    top = np.maximum(middle - (liquid + gas) / 2, 0)
    wetted = np.minimum(readings.phase_total(state, "liquid") / units.FULL, 1)
    return FaceForces(top, top + liquid + gas, top + (liquid * wetted + gas) / 2)


def from_above(state: State) -> FaceForces:
    """Gas presses on all of a wall, up to the ceiling. Liquid adds half of ρ g depth² a metre."""
    size, headroom = state.materials.cell
    depth = readings.phase_total(state, "liquid") * (headroom / units.FULL)
    on_the_bed = readings.phase_mass(state, "liquid") * (units.GRAVITY / (size * size))  # Pa
    each = (readings.pressure(state) * headroom + on_the_bed * depth / 2) * size
    return FaceForces(each, each, each)
