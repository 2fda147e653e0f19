"""Pressure and gravity speed the faces up, while each cell's walls move with its matter.

Nothing crosses a face here. Each cell only swells or shrinks by what its faces sweep, so a substep
is a few sums, and all of them fit in one kernel.
"""

from dataclasses import dataclass
from typing import NamedTuple

from solvers.cells import Cells
from solvers.inertial import contents
from solvers.inertial.contents import MASS_BITS, MODULUS_BITS, WEIGHT_BITS
from solvers.inertial.grid import (
    QUANTUM,
    STIFFNESS_BITS,
    SUBSTEP_BITS,
    SUBSTEPS,
    UNIT,
    UNIT_BITS,
    Grid,
)
from solvers.inertial.planes import (
    STEPS,
    SWEPT,
    TOP_SPEED,
    VELOCITY,
    Planes,
    Step,
    ahead,
    named,
    pair,
)
from solvers.material import ADMITS
from solvers.ops import Array, Ops, clip
from solvers.process import Changes, Plane, Process
from solvers.properties import Properties
from solvers.residual import divergence
from solvers.units import FULL, FULL_BITS, MAX_PLANE, RATE_BITS, TEMPERATURE_BITS

PRESSURE = Plane("pressure", 0, MAX_PLANE)
WEIGHT = Plane("weight", 0, MAX_PLANE)  # of the liquid and loose powder, a step ago
# In a cell on an open edge: 1 more than the pressure beyond it, which nothing can change.
OUTSIDE = Plane("outside", 0, MAX_PLANE)
WIND = Plane("wind", 0, UNIT)  # if it is not 0, the most that flows out of such a cell, or into it
MOST_LASTING = 12 * UNIT  # the bottom of a lake 1,100 m deep
LEAST_PORE = FULL >> 5  # settled powder that leaves less than this of a cell seals it

_MOBILITY_BITS = 12
_LEAST_INERTIA = 1 << (MASS_BITS - 10)
_DAMPING_BITS = 2  # a cell feels the volume that it will have a quarter of a substep later
# A face does not move for less than this force, in gas and in water. It outweighs all rounding.
_GAS_FRICTION, _WATER_FRICTION = 1, 16
_FLICKER = 2  # a smaller change in pressure is rounding, which could go back and forth for ever
_EXPANSION = 4e-4  # of any liquid, in 1/K: water's at 315 K. Only its weight feels it.
_EXPANDS_WITHIN = 100.0  # K of a room's temperature
_FALLING_BITS = UNIT_BITS - 4  # liquid that falls at twice this speed rests on nothing
# Cells of water. A thinner film weighs nothing, as the air that it stirred could never move it.
_FILM = 0.004
_LASTING_BITS = 10  # the lasting pressure follows the real one within 2^10 steps,
_LASTING_SLACK = 1 << 14  # to within this,
_RELEASE, _RELEASE_BITS = UNIT // 6, 3  # and within 2^3 steps if water would swell by over 1%
# It rises as though the gap were no more than this. Where it differed much from cell to cell,
# liquid would swell and shrink as it went round, and drive itself.
_STEADILY = UNIT // 8


class _Fluid(NamedTuple):
    """The part of a cell that can move, as though it filled the cell."""

    pore: Array  # its true share of the cell, in quanta
    sieved: Array  # and the share that no powder takes, settled or loose
    inertia: Array
    dense_weight: Array  # as the pressure under it
    gas_weight: Array
    room: Array  # the share that is gas, in quanta


class _Gate(NamedTuple):
    """What a face's substeps need."""

    weight: Array
    mobility: Array  # the open share of it, over its inertia
    friction: Array
    low: Array  # its least and greatest velocity
    high: Array


def lasting_plane(grid: Grid) -> Plane:
    """The pressure at which liquid has its nominal volume. With it, deep lakes do not shrink."""
    return Plane("lasting", 0, MOST_LASTING, grid.atmosphere)


def process(grid: Grid) -> Process:
    """The first stage of a step."""
    planes = (*VELOCITY, *SWEPT, PRESSURE, WEIGHT, lasting_plane(grid), OUTSIDE, WIND)
    return Process("pressure", planes, joint=_Rule(grid), stage=-1)


@dataclass(frozen=True)
class _Rule:
    grid: Grid

    def __call__(self, ops: Ops, cells: Cells, planes: Planes, properties: Properties) -> Changes:
        velocities, outside = pair(planes, VELOCITY), planes["outside"] > 0
        work, dense = contents.gas_work(ops, cells, self.grid), contents.dense_volume(cells)
        exact, modulus, doubt = contents.balance(ops, cells, work, planes["lasting"], self.grid)
        fluid = _fluid(
            ops, cells, planes, properties, ops.maximum(work, planes["outside"]), self.grid
        )
        # Weight is taken a little ahead in time. As it was when the step began, ripples would grow.
        weight = fluid.dense_weight
        trend = ops.where(planes["weight"] > 0, ops.scale(weight - planes["weight"], 3, 2), 0)
        fluid = fluid._replace(dense_weight=ops.maximum(weight + trend, 0))
        gates = [_gate(ops, cells, planes, fluid, step) for step in STEPS]

        # Flows of less than a quantum move nothing. The pressure keeps count of them, and is only
        # put right once they add up to a few. So rounding stirs nothing up, and a world can rest.
        start = ops.where(abs(planes["pressure"] - exact) > doubt, exact, planes["pressure"])
        start = ops.where(outside, planes["outside"] - 1, start)
        modulus = ops.where(outside, 0, modulus)
        swelling = ops.scale(
            ops.minimum(dense, UNIT), planes["lasting"], UNIT_BITS + STIFFNESS_BITS
        )
        free = UNIT - dense - swelling  # the room that the dense matter leaves at no pressure
        # An overfilled cell is stiffer than that line is steep, so the line is kept out of its way.
        free = free + ops.scale(ops.maximum(dense - UNIT, 0), 1, 1)
        slack = ops.where(
            outside, 2 * UNIT, ops.maximum(free, -2 * UNIT) + contents.ROUNDING * QUANTUM
        )
        slack = slack * (1 << STIFFNESS_BITS)
        # In a vacuum, liquid that lies still bears its own weight, though it fills no cell.
        still = clip(ops, (2 << _FALLING_BITS) - velocities[0], 0, 1 << _FALLING_BITS)
        floor = ops.scale(fluid.dense_weight, still, _FALLING_BITS + 1)

        def pressure_at(growth: Array) -> Array:
            """The largest of three lines under the true curve. `growth` counts in 2^-27."""
            growth = clip(ops, growth, -SUBSTEPS * UNIT, SUBSTEPS * UNIT)
            soft = start - ops.scale(growth, modulus, MODULUS_BITS + SUBSTEP_BITS)
            hard = growth * -(1 << (STIFFNESS_BITS - SUBSTEP_BITS)) - slack
            return ops.maximum(ops.maximum(soft, hard), floor)

        zero = cells.fill * 0
        swept, growth, pressure = [zero, zero], zero, ops.maximum(start, floor)
        for _ in range(SUBSTEPS):
            faces = zip(velocities, gates, STEPS, strict=True)
            velocities = [_pushed(ops, old, gate, pressure, step) for old, gate, step in faces]
            swept = [x + velocity for x, velocity in zip(swept, velocities, strict=True)]
            before, growth = growth, divergence(ops, swept)
            pressure = pressure_at(growth + ops.scale(growth - before, 1, _DAMPING_BITS))
        end = pressure_at(growth)
        end = ops.where(abs(end - start) > _FLICKER, end, start)
        held = (cells.admits > 0) & (fluid.pore > 0)
        return {
            **named(VELOCITY, velocities),
            **named(SWEPT, [ops.scale(x, 1, SUBSTEP_BITS) for x in swept]),
            "pressure": ops.where(cells.admits > 0, end, 0),
            "weight": weight,
            "lasting": ops.where(held, _lasting(ops, planes["lasting"], start), planes["lasting"]),
        }


def _pushed(ops: Ops, velocity: Array, gate: _Gate, pressure: Array, step: Step) -> Array:
    force = gate.weight + pressure - ahead(ops, pressure, step)
    velocity = velocity + ops.scale(force, gate.mobility, _MOBILITY_BITS + SUBSTEP_BITS)
    velocity = velocity - clip(ops, velocity, -gate.friction, gate.friction)
    return clip(ops, velocity, gate.low, gate.high)


def _lasting(ops: Ops, lasting: Array, pressure: Array) -> Array:
    gap = pressure - lasting
    beyond = ops.minimum(gap - clip(ops, gap, -_LASTING_SLACK, _LASTING_SLACK), _STEADILY)
    followed = ops.scale(beyond, 1, _LASTING_BITS)
    return lasting + followed + ops.scale(ops.minimum(gap + _RELEASE, 0), 1, _RELEASE_BITS)


def _fluid(
    ops: Ops, cells: Cells, planes: Planes, properties: Properties, work: Array, grid: Grid
) -> _Fluid:
    """Settled powder counts as a wall with upright slots, so that a shore can lie still."""
    zero, bed = cells.fill * 0, ops.minimum(planes["bed"], cells.powder)
    pore = ops.where((cells.admits > 0) & (FULL - bed >= LEAST_PORE), FULL - bed, 0)

    def of_powder() -> list[Array]:
        widened = ops.divide(
            ops.wide(zero + FULL) * (1 << RATE_BITS), ops.maximum(pore, LEAST_PORE)
        )
        return [contents.loose_share(ops, cells, bed), ops.where(bed > 0, widened, 1 << RATE_BITS)]

    loose, widened = ops.shortcut(cells.powder > 0, of_powder, [zero, zero + (1 << RATE_BITS)])

    def weight(mass: Array) -> Array:
        """A mass that counts in 2^-28, as the pressure under it."""
        under = ops.scale(mass, round(grid.gravity * 2**20), 20 + 28 - UNIT_BITS)
        return ops.scale(ops.narrow(under), widened, RATE_BITS)

    powder, liquid, gas = (
        ops.scale(contents.true_mass(ops, cells, properties, phase), 1, WEIGHT_BITS - 28)
        for phase in properties.phases()
    )
    warmth = contents.warmth(ops, cells, _EXPANDS_WITHIN)
    swelling = ops.scale(warmth, round(_EXPANSION * 2**24), TEMPERATURE_BITS + 24 - RATE_BITS)
    dense = ops.scale(liquid * ((1 << RATE_BITS) - swelling) + powder * loose, 1, RATE_BITS)
    inertia = contents.dense_inertia(ops, cells, properties, loose) + contents.gas_inertia(
        ops, work
    )
    # The bed lends a little of its own, or a squeezed one would fling the gas in its slots away.
    inertia = ops.scale(inertia, widened, RATE_BITS) + ops.scale(bed, 1, 3)
    sieved = ops.where(FULL - cells.powder >= LEAST_PORE, FULL - cells.powder, 0)
    dense, film = weight(dense), round(_FILM * grid.gravity * UNIT)
    return _Fluid(
        pore,
        sieved,
        inertia,
        clip(ops, 2 * (dense - film), 0, dense),
        weight(gas),
        FULL - cells.fill,
    )


def _gate(ops: Ops, cells: Cells, planes: Planes, near: _Fluid, step: Step) -> _Gate:
    far = _Fluid(*[ahead(ops, x, step) for x in near])
    outside, wind = ([x, ahead(ops, x, step)] for x in (planes["outside"], planes["wind"]))
    admits = ops.minimum(cells.admits, ahead(ops, cells.admits, step))
    wet = admits >= ADMITS["liquid"]
    opening = ops.where(ops.minimum(*outside) > 0, 0, ops.minimum(near.pore, far.pore))
    clogged = ops.minimum(opening, ops.minimum(near.sieved, far.sieved))
    opening = ops.where(admits >= ADMITS["powder"], opening, clogged)
    inertia = ops.maximum(ops.scale(near.inertia + far.inertia, 1, 1), _LEAST_INERTIA)
    mobility = ops.divide(
        ops.wide(opening) * (1 << (_MOBILITY_BITS + MASS_BITS - FULL_BITS)), inertia
    )

    # Through a tile that passes only gas, the dense matter on either side pushes nothing.
    weight = ops.where(wet, 0, far.dense_weight - near.dense_weight)
    if step[0]:
        weight = weight + near.gas_weight + far.gas_weight
        weight = weight + ops.where(wet, near.dense_weight + far.dense_weight, 0)
    force = ops.scale(inertia, _WATER_FRICTION, MASS_BITS) + _GAS_FRICTION
    friction = ops.scale(force, mobility, _MOBILITY_BITS + SUBSTEP_BITS)

    airy, blown = ops.minimum(near.room, far.room), ops.maximum(*wind)
    most = opening * QUANTUM + ops.minimum(airy, opening) * ((TOP_SPEED - UNIT) // FULL)
    most = ops.where(blown > 0, ops.minimum(blown, most), most)
    high, back = (ops.where(wet, most, ops.minimum(most, x.room * QUANTUM)) for x in (near, far))
    return _Gate(ops.scale(weight, 1, 1), mobility, friction, -back, high)
