"""Matter that moves takes its momentum along, and thick liquids and loose powder share theirs."""

from collections.abc import Sequence

from solvers import units
from solvers.cells import Cells
from solvers.inertial.grid import QUANTUM, Grid
from solvers.ops import Array, Ops, dead_zone, total
from solvers.staggered import STEPS, Step, advected, ahead, gaps_around
from solvers.units import FULL_BITS, RATE_BITS

# m2/s, for a liquid that does not run at all. Real lava, at a hundredth, would splash like water.
_MOST_VISCOSITY = 6.0
_POWDER_VISCOSITY = 3.0  # m2/s
_STILL = 4 * QUANTUM  # 0.1 mm/s. A slower face stops; in gas, one that is four times as fast.
_MOST_SHARED = 0.2  # with each of four neighbours, in a step


def carried(
    ops: Ops,
    cells: Cells,
    velocities: Sequence[Array],
    masses: Sequence[Array],
    inertia: Array,
    loose: Array,
    grid: Grid,
) -> list[Array]:
    """The velocities after these `masses` have crossed the faces."""
    moved = advected(ops, velocities, masses, inertia)
    viscosity, kept = _viscosity(ops, cells, loose, grid), 1 - grid.drag * grid.seconds
    result = []
    for velocity, (after, held), step in zip(velocities, moved, STEPS, strict=True):
        after = after + _shared(ops, viscosity, gaps_around(ops, velocity), step)
        result.append(ops.where(held > 0, ops.scale(after, round(kept * 2**24), 24), 0))
    return result


def unless_still(ops: Ops, cells: Cells, dense: Array, velocity: Array, step: Step) -> Array:
    """Both stages stop a face that creeps, or one would undo the other and no tile could sleep.

    `dense` is the liquid and loose powder on its two sides.
    """
    still = dead_zone(ops, ops.where(dense > 0, _STILL, 4 * _STILL))
    is_open = ops.minimum(cells.admits, ahead(ops, cells.admits, step)) > 0
    return ops.where(is_open & (abs(velocity) > still), velocity, 0)


def _viscosity(ops: Ops, cells: Cells, loose: Array, grid: Grid) -> Array:
    """The share of a difference in velocity that is evened out in a step, in 2^-16."""

    def shared(share: Array, viscosity: float) -> Array:
        most = min(viscosity * grid.seconds / grid.cell_size**2, _MOST_SHARED)
        return ops.scale(share, units.rate(most), RATE_BITS)

    thick = ops.scale(cells.viscosity, cells.viscosity, RATE_BITS)
    # A film as thin as a quarter of a cell still sticks to its floor.
    thick = ops.scale(thick, ops.minimum(4 * cells.liquid, units.FULL), FULL_BITS)
    grains = ops.scale(loose, ops.minimum(cells.powder, units.FULL), FULL_BITS)
    return ops.maximum(shared(thick, _MOST_VISCOSITY), shared(grains, _POWDER_VISCOSITY))


def _shared(ops: Ops, viscosity: Array, gaps: Sequence[Array], step: Step) -> Array:
    """A wall's faces are at rest, so the liquid sticks to it."""
    mean = viscosity + ahead(ops, viscosity, step)
    return ops.shortcut(
        mean > 0, lambda: [ops.scale(total(gaps, None), mean, RATE_BITS + 1)], [mean * 0]
    )[0]
