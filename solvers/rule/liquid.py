"""Liquids fall, spread, and rise under pressure.

A liquid is slightly compressible, and its overfill is its pressure. Each face remembers its flow,
which is the liquid's momentum.
"""

from solvers.faces import Face, Flows, added, layering, mixing, shares, stream
from solvers.ops import Array, Ops, clip
from solvers.properties import Properties
from solvers.proposal import MEMORY
from solvers.rule.constants import Constants, times
from solvers.units import FULL, FULL_BITS, ONE, RATE_BITS, TRACE


def flows(
    ops: Ops, face: Face, memory: Array, properties: Properties, constants: Constants
) -> Flows:
    """Each liquid's flow, and the face's next memory."""
    a, b = face.a, face.b
    mobility = _mobility(ops, face)

    def slowed(x: Array) -> Array:
        return ops.scale(x, mobility, RATE_BITS)

    pressure = a.excess - b.excess
    parcel = ops.minimum(a.liquid, b.liquid)
    if face.down:
        pressure = pressure + times(ops, a.weight, constants.gravity)
        push = times(ops, pressure, constants.pressure_gain)
        # Falling stays out of the memory, or a dam break would churn for ever.
        direct = times(ops, ops.minimum(a.liquid + TRACE, b.room), constants.fall)
        parcel = times(ops, parcel, constants.liquid_layering)
        trade = layering(ops, face, properties.liquid_pairs, parcel)
    else:
        step = _surface_step(ops, face)
        push = times(ops, pressure, constants.pressure_gain)
        push = push + times(ops, step, constants.spread_gain)
        direct = slowed(times(ops, step, constants.spread))
        parcel = slowed(times(ops, parcel, constants.liquid_mixing))
        trade = mixing(ops, face, properties.liquids, parcel)

    memory = slowed(times(ops, memory, constants.retention) + push)
    memory = clip(ops, memory, -b.liquid, a.liquid)
    flow = memory + direct + slowed(times(ops, pressure, constants.pressure_damping))
    return {**added(stream(ops, flow, *shares(face, properties.liquids)), trade), MEMORY: memory}


def _mobility(ops: Ops, face: Face) -> Array:
    """Thick liquids are slow, and powder halves the rest, or wet sand would hold a checkerboard."""
    fluidity = ONE - ops.maximum(face.a.viscosity, face.b.viscosity)
    packed = ops.minimum(ops.maximum(face.a.powder, face.b.powder), FULL)
    return ops.scale(fluidity, 2 * FULL - packed, FULL_BITS + 1)


def _surface_step(ops: Ops, face: Face) -> Array:
    """The difference in fill. Falling liquid does not spread: it fades out as the support goes."""
    a, b = face.a, face.b
    step = clip(ops, a.fill - b.fill, -b.liquid, a.liquid)
    support = ops.maximum(FULL - 2 * ops.where(step > 0, a.room_below, b.room_below), 0)
    return ops.scale(step, support, FULL_BITS)
