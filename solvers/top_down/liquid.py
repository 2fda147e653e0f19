"""Liquid follows the shallow-water equations, with Manning's friction.

A step moves liquid at the faces' velocities, carries their momentum along with it, and then lets
the new surface speed them up. That conserves momentum, so bores run at the right speed (Stelling
and Duinmeijer, 2003).
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from solvers import units
from solvers.cells import Cells
from solvers.faces import DIRECTIONS, faces_of, shares, stream
from solvers.ops import Array, Ops, clip, dead_zone
from solvers.process import Changes, Plane, Process
from solvers.properties import Properties
from solvers.residual import divergence
from solvers.staggered import (
    STEPS,
    UNIT,
    UNIT_BITS,
    Planes,
    Step,
    across,
    advected,
    ahead,
    behind,
    minmod,
    on_faces,
    pair,
    passes,
)
from solvers.top_down.floor import GROUND, ROUGHNESS, ROUGHNESS_BITS, Floor
from solvers.units import RATE_BITS

CURRENT = tuple(Plane(f"current.{face}", -UNIT, UNIT, face=face) for face in DIRECTIONS)

_FILM = 0.001  # m. Less does not flow.
_LEAST_SLOPE = 5e-5  # that moves any liquid, so that a lake comes exactly to rest
# Waves would outrun a step in deeper liquid, so only so much of it flows. It is the square of
# their speed, in cells a step: 6 m at 15 m/s.
_DEEPEST = 0.26
_DAMPING_BITS = 2  # a face feels the surface as it will be a quarter of a step later
_THICKEST = 0.5  # m2/s, times 3, for a liquid that does not run at all. Real lava has a tenth.
_DEPTH_BITS = 16  # friction counts depth in 2^-16 m,
_LOSS_BITS = 20  # and what it takes in a step in 2^-20 of what it leaves


class Steering(NamedTuple):
    """A network's corrections, each for the lower faces and then the right ones."""

    spill: Sequence[Array]  # to the quanta that cross
    pull: Sequence[Array]  # to the velocity
    planes: dict[str, Array]  # the next values of its own


Steer = Callable[[Ops, Cells, Planes, Floor], Steering]


def process(floor: Floor) -> Process:
    """The liquid, and the ground that it runs over."""
    return Process("liquid", (*CURRENT, GROUND, ROUGHNESS), moves=("liquid",), joint=Flow(floor))


def bed_of(cells: Cells, planes: Planes) -> Array:
    """The height of the ground, and of the powder on it."""
    return planes[GROUND.name] + cells.powder


def fall(ops: Ops, bed: Array, depth: Array, step: Step, floor: Floor) -> Array:
    """How far the surface falls across a face. Past 45°, a cliff is no steeper."""
    most = ops.maximum(depth, ahead(ops, depth, step)) + floor.quanta(floor.cell_size)
    return clip(ops, bed + depth - ahead(ops, bed + depth, step), -most, most)


def deepest(floor: Floor) -> int:
    """The most quanta of depth that flow."""
    return min(round(_DEEPEST * UNIT / floor.gravity), units.MAX_FILL)


@dataclass(frozen=True)
class Flow:
    """The rule, by itself or with a network to correct it."""

    floor: Floor
    steer: Steer | None = None

    def __call__(self, ops: Ops, cells: Cells, planes: Planes, properties: Properties) -> Changes:
        floor, zero, depth = self.floor, cells.fill * 0, cells.liquid
        bed, velocities = bed_of(cells, planes), pair(planes, CURRENT)
        steering = Steering([zero] * 2, [zero] * 2, {})
        if self.steer:
            steering = self.steer(ops, cells, planes, floor)
        changes: dict[Any, Array] = dict(steering.planes)
        flows = []
        for face, velocity, spill, step in zip(
            faces_of(ops, cells, planes), velocities, steering.spill, STEPS, strict=True
        ):
            over = _over_sill(ops, bed, depth, step)
            flow = ops.scale(self._depth_at(ops, cells, bed, velocity, step), velocity, UNIT_BITS)
            flows.append(ops.where(passes(ops, cells, step), clip(ops, flow + spill, *over), 0))
            parts = stream(ops, flows[-1], *shares(face, properties.liquids))
            changes |= on_faces(ops, face, abs(flows[-1]) > 0, parts)

        after = ops.maximum(depth - divergence(ops, flows), 0)
        soon = ops.maximum(after + ops.scale(after - depth, 1, _DAMPING_BITS), 0)
        friction = _friction(ops, cells, after, planes[ROUGHNESS.name], floor)
        moved, film = advected(ops, velocities, flows, depth), floor.quanta(_FILM)

        def sped(axis: int) -> list[Array]:
            step, gravity = STEPS[axis], round(floor.gravity * 2**16)
            push = ops.scale(fall(ops, bed, soon, step, floor), gravity, 16) + steering.pull[axis]
            velocity = clip(ops, moved[axis][0] + push, -UNIT, UNIT)
            other = across(ops, velocities[1 - axis], step)
            velocity = self._slowed(ops, velocity, other, friction, step)
            back, onward = _over_sill(ops, bed, after, step)
            return [ops.where(ops.where(velocity > 0, onward, -back) > film, velocity, 0)]

        for axis, (plane, step) in enumerate(zip(CURRENT, STEPS, strict=True)):
            wet = (ops.maximum(after, ahead(ops, after, step)) > film) & passes(ops, cells, step)
            (changes[plane.name],) = ops.when(wet, partial(sped, axis), [zero])
        return changes

    def _depth_at(self, ops: Ops, cells: Cells, bed: Array, velocity: Array, step: Step) -> Array:
        """The donor's, over the higher bed of the two, and leaning a little to the receiver's."""
        depth, forward = cells.liquid, velocity > 0
        back, onward = _over_sill(ops, bed, depth, step)
        rise = ops.where(passes(ops, cells, step), -back - onward, 0)
        before = ops.where(forward, behind(ops, rise, step), -ahead(ops, rise, step))
        lean = minmod(ops, ops.where(forward, rise, -rise), before)
        lean = ops.scale(lean, UNIT - abs(velocity), UNIT_BITS + 1)
        return ops.minimum(ops.where(forward, onward, -back) + lean, deepest(self.floor))

    def _slowed(
        self, ops: Ops, velocity: Array, other: Array, friction: Sequence[Array], step: Step
    ) -> Array:
        """Friction is taken at the end of the step, so that it can never turn a flow round."""
        floor, own = self.floor, abs(velocity)
        speed = ops.root(ops.wide(own) * own + ops.wide(other) * other)
        thick, rough = (ops.where(velocity > 0, x, ahead(ops, x, step)) for x in friction)
        loss = (1 << _LOSS_BITS) + thick + ops.scale(rough, speed, UNIT_BITS + 1)
        velocity = ops.divide(ops.wide(velocity) * (1 << _LOSS_BITS), loss)
        least = round(max(_LEAST_SLOPE * floor.cell_size / floor.metres, 4) * floor.gravity) + 1
        least = dead_zone(ops, least)
        return velocity - clip(ops, velocity, -least, least)


def _over_sill(ops: Ops, bed: Array, depth: Array, step: Step) -> tuple[Array, Array]:
    """The liquid above the higher of a face's two beds: less that beyond it, and its owner's."""
    rise = ahead(ops, bed, step) - bed
    beyond = ops.maximum(ahead(ops, depth, step) + ops.minimum(rise, 0), 0)
    return -beyond, ops.maximum(depth - ops.maximum(rise, 0), 0)


def _friction(ops: Ops, cells: Cells, depth: Array, roughness: Array, floor: Floor) -> list[Array]:
    """What viscosity takes in a step, and twice what the ground takes at one cell a step."""
    one, most = 1 << _DEPTH_BITS, 1 << 28
    metres = ops.scale(depth, round(floor.headroom * 2**12), units.FULL_BITS + 12 - _DEPTH_BITS)
    metres = ops.maximum(metres, round(_FILM * one))

    def over(x: Array, y: Array) -> Array:
        """x / y, where y counts as depth does."""
        return ops.divide(ops.wide(ops.minimum(x, ops.minimum(y, one) * (most // one))) * one, y)

    # From 5 cm to 6 m, this mean of the square root and the fourth is the cube root within 6%.
    half = ops.root(ops.wide(metres) * one)
    third = ops.scale(half + 2 * ops.root(ops.wide(half) * one), one // 3, _DEPTH_BITS)
    factor = 2 * units.GRAVITY * floor.cell_size * 2**_LOSS_BITS
    rough = ops.scale(roughness * roughness, round(factor / 2**8), 2 * ROUGHNESS_BITS - 8)
    thick = ops.scale(cells.viscosity, cells.viscosity, RATE_BITS)
    thick = ops.scale(thick, round(3 * _THICKEST * floor.seconds * 2**_LOSS_BITS), RATE_BITS)
    (thick,) = ops.shortcut(thick > 0, lambda: [over(over(thick, metres), metres)], [thick * 0])
    return [thick, over(over(rough, third), metres)]
