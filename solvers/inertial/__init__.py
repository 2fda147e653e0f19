"""The inertial physics: fluids with momentum and real pressure, on a staggered grid.

A step has two stages. In the first, `pressure` lets each cell's walls move with its matter, in
short substeps that sound can follow. In the second, `transport` hands what the walls swept over to
the neighbours, and the other processes settle, mix and conduct. docs/inertial.md explains it.
"""

from functools import cache

from solvers.inertial import heat, layering, powder, pressure, transport
from solvers.inertial.grid import Grid
from solvers.process import Physics


@cache
def inertial(grid: Grid) -> Physics:
    """The physics on cells of one size."""
    modules = (pressure, transport, powder, layering, heat)
    return Physics(tuple(module.process(grid) for module in modules), grid.steps)
