"""What the physics with momentum share: velocities on the faces, in cells and steps."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from solvers import units
from solvers.cells import Cells
from solvers.faces import DIRECTIONS, Face, Flows
from solvers.material import ADMITS
from solvers.ops import Array, Ops, clip, total
from solvers.process import Plane
from solvers.residual import divergence

UNIT_BITS = 24  # velocities, pressures and volumes count in 2^-24
UNIT = 1 << UNIT_BITS
MIN_CELL_SIZE, MAX_CELL_SIZE = 0.125, 4.0  # m

Planes = Mapping[str, Array]
Step = tuple[int, int]  # (dy, dx)
STEPS: tuple[Step, ...] = tuple(DIRECTIONS.values())


@dataclass(frozen=True)
class Lattice:
    """A size of cell, and the length of step that goes with it."""

    LEAST_TOP_SPEED: ClassVar[float]  # m/s
    cell_size: float = 1.0  # m

    @property
    def steps(self) -> int:
        """In a tick: so many that matter can reach that speed, at one cell a step."""
        return math.ceil(self.LEAST_TOP_SPEED / units.TICKS_PER_SECOND / self.cell_size - 1e-9)

    @property
    def seconds(self) -> float:
        """The length of a step."""
        return 1 / (units.TICKS_PER_SECOND * self.steps)

    @property
    def speed(self) -> float:
        """One cell a step, in m/s."""
        return self.cell_size / self.seconds

    def velocity(self, metres_per_second: float) -> int:
        """In 2^-24 of a cell a step."""
        return round(metres_per_second / self.speed * UNIT)


def pair(planes: Planes, declared: Sequence[Plane]) -> list[Array]:
    """The values on the lower faces and on the right ones."""
    return [planes[plane.name] for plane in declared]


def named(declared: Sequence[Plane], values: Sequence[Array]) -> dict[str, Array]:
    """The reverse of `pair`."""
    return {plane.name: x for plane, x in zip(declared, values, strict=True)}


def on_faces(ops: Ops, face: Face, condition: Array, flows: Flows) -> dict[Any, Array]:
    """A joint rule's keys for some flows. A kernel skips them where the condition fails."""
    idle = [face.a.fill * 0] * len(flows)
    kept = ops.when(condition, lambda: list(flows.values()), idle) if flows else []
    return {(face.name, channel): x for channel, x in zip(flows, kept, strict=True)}


def ahead(ops: Ops, x: Array, step: Step) -> Array:
    """The value in the cell beyond a cell's own face."""
    return ops.shift(x, *step)


def behind(ops: Ops, x: Array, step: Step) -> Array:
    """The value in the cell on its other side, which owns the face between them."""
    return ops.shift(x, -step[0], -step[1])


def leaving(ops: Ops, flows: Sequence[Array]) -> Array:
    """The sum of the flows out of each cell, with nothing taken off for those into it."""
    down, side = (
        ops.maximum(flow, 0) - ops.minimum(behind(ops, flow, step), 0)
        for flow, step in zip(flows, STEPS, strict=True)
    )
    return down + side


def passes(ops: Ops, cells: Cells, step: Step, phase: str = "liquid") -> Array:
    """The faces that a phase may cross."""
    return ops.minimum(cells.admits, ahead(ops, cells.admits, step)) >= ADMITS[phase]


def across(ops: Ops, other: Array, step: Step) -> Array:
    """The mean of a value on the four faces that meet a face at its ends."""
    twice = other + behind(ops, other, (step[1], step[0]))
    return ops.scale(twice + ahead(ops, twice, step), 1, 2)


def minmod(ops: Ops, x: Array, y: Array) -> Array:
    """The smaller of two slopes, or 0 if they differ in sign."""
    return clip(ops, x, ops.minimum(y, 0), ops.maximum(y, 0))


def gaps_around(ops: Ops, velocity: Array) -> list[Array]:
    """How much faster the like faces are that lie below, above, to the right and to the left."""
    return [beside(ops, velocity, way) - velocity for way in STEPS for beside in (ahead, behind)]


def advected(
    ops: Ops, velocities: Sequence[Array], masses: Sequence[Array], inertia: Array
) -> list[tuple[Array, Array]]:
    """Each face's velocity and inertia, after these `masses` have crossed the faces.

    A face has the two half cells beside it, and what enters those brings its own velocity.
    """
    inertia, result = ops.maximum(inertia - divergence(ops, masses), 0), []
    for velocity, step in zip(velocities, STEPS, strict=True):
        arrivals = []
        for mass, way in zip(masses, STEPS, strict=True):
            both = mass + ahead(ops, mass, step)
            # Along its own axis, the half cell behind a face may be the first on the map.
            before = mass + behind(ops, mass, way) if way == step else behind(ops, both, way)
            arrivals += [ops.maximum(-both, 0), ops.maximum(before, 0)]
        brought = zip(arrivals, gaps_around(ops, velocity), strict=True)
        gained = total([ops.wide(x) * gap for x, gap in brought], None)
        held = ops.maximum(inertia + ahead(ops, inertia, step), total(arrivals, None))
        result.append((velocity + ops.divide(gained, ops.maximum(held, 1)), held))
    return result
