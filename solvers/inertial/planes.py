"""The planes that the inertial processes share, and how a cell reaches its four faces."""

from collections.abc import Mapping, Sequence
from typing import Any

from solvers.faces import DIRECTIONS, Face, Flows
from solvers.inertial.grid import UNIT
from solvers.ops import Array, Ops
from solvers.process import Plane

Planes = Mapping[str, Array]
Step = tuple[int, int]  # (dy, dx)
STEPS: tuple[Step, ...] = tuple(DIRECTIONS.values())

# In a step, a cell gives no more than it holds. Gas may go a little faster, to give all of that.
TOP_SPEED = UNIT + UNIT // 4
# Of all that crosses a face, times the share of the face that no settled powder blocks.
VELOCITY = tuple(Plane(f"velocity.{face}", -TOP_SPEED, TOP_SPEED, face=face) for face in DIRECTIONS)
# The volume that each face swept in the first stage, which is its mean velocity.
SWEPT = tuple(Plane(f"swept.{face}", -TOP_SPEED, TOP_SPEED, face=face) for face in DIRECTIONS)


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
