"""The top-down physics: liquid runs over the ground, under gas that fills the rest of a room.

No direction is special: both faces of a cell run the same code, and every division rounds toward
zero. docs/top-down.md explains it.
"""

from functools import cache

from solvers.inertial import heat
from solvers.process import Physics
from solvers.top_down import gas, liquid, powder
from solvers.top_down.floor import Floor


@cache
def top_down(floor: Floor) -> Physics:
    """The physics on cells of one size."""
    moving = [module.process(floor) for module in (liquid, powder, gas)]
    return Physics((*moving, heat.process(floor, upright=False)), floor.steps)
