"""Liquids fall, spread, and rise under pressure.

A liquid is slightly compressible, and its overfill is its pressure. Each face remembers its flow,
which is the liquid's momentum.
"""

from solvers.faces import Face, added, layering, mixing, shares, stream
from solvers.material import ADMITS
from solvers.ops import Array, Ops, clip
from solvers.perception.drives import channel_drives, trades
from solvers.perception.sight import Drive, Perception
from solvers.process import Changes, Process, face_planes
from solvers.properties import Properties
from solvers.rule.constants import DEFAULT, Constants, times
from solvers.units import FULL, FULL_BITS, ONE, RATE_BITS, TRACE


def flows(ops: Ops, face: Face, properties: Properties, constants: Constants = DEFAULT) -> Changes:
    """Each liquid's flow, and the face's next memory."""
    a, b, plane = face.a, face.b, f"liquid.{face.name}"
    mobility = _mobility(ops, face)

    def slowed(x: Array) -> Array:
        return ops.scale(x, mobility, RATE_BITS)

    pressure = a.excess - b.excess
    parcel = ops.minimum(a.liquid, b.liquid)
    if face.down:
        pressure = pressure + times(ops, a.weight, constants.gravity)
        push = times(ops, pressure, constants.pressure_gain)
        # Falling stays out of the memory, or a dam break would churn for ever.
        direct = times(ops, _room(ops, face), constants.fall)
        parcel = times(ops, parcel, constants.liquid_layering)
        trade = layering(ops, face, properties.liquid_pairs, parcel)
    else:
        step = _surface_step(ops, face)
        push = times(ops, pressure, constants.pressure_gain)
        push = push + times(ops, step, constants.spread_gain)
        direct = slowed(times(ops, step, constants.spread))
        parcel = slowed(times(ops, parcel, constants.liquid_mixing))
        trade = mixing(ops, face, properties.liquids, parcel)

    memory = slowed(times(ops, face.planes[plane], constants.retention) + push)
    memory = clip(ops, memory, -b.liquid, a.liquid)
    flow = memory + direct + slowed(times(ops, pressure, constants.pressure_damping))
    return added(stream(ops, flow, *shares(face, properties.liquids)), trade) | {plane: memory}


def _mobility(ops: Ops, face: Face) -> Array:
    """Thick liquids are slow, and powder halves the rest, or wet sand would hold a checkerboard."""
    fluidity = ONE - ops.maximum(face.a.viscosity, face.b.viscosity)
    packed = ops.minimum(ops.maximum(face.a.powder, face.b.powder), FULL)
    return ops.scale(fluidity, 2 * FULL - packed, FULL_BITS + 1)


def _surface_step(ops: Ops, face: Face) -> Array:
    """The difference in fill. Falling liquid does not spread: it fades out as the support goes."""
    a, b = face.a, face.b
    step = _level(ops, face)
    support = ops.maximum(FULL - 2 * ops.where(step > 0, a.room_below, b.room_below), 0)
    return ops.scale(step, support, FULL_BITS)


def _level(ops: Ops, face: Face) -> Array:
    """The difference in fill, as far as liquid could even it out."""
    return clip(ops, face.a.fill - face.b.fill, -face.b.liquid, face.a.liquid)


def _room(ops: Ops, face: Face) -> Array:
    """As much as fits below."""
    return ops.minimum(face.a.liquid + TRACE, face.b.room)


PROCESS = Process(
    "liquid",
    planes=face_planes("liquid"),
    flows=flows,
    moves=("liquid",),
    where=lambda face: face.carries("liquid"),
    settles=True,
    perception=Perception(
        amount="liquid",
        bits=FULL_BITS,
        lead="fill",
        enters=lambda cells: cells.admits >= ADMITS["liquid"],
        drives={
            "excess": Drive(lambda s: s.difference("excess"), bits=1),
            "level": Drive(lambda s: _level(s.ops, s.face), bits=1),
            "weight": Drive(lambda s: s.face.a.weight, bits=9, sideways=False),
            "room": Drive(lambda s: _room(s.ops, s.face), sideways=False),
            **channel_drives(level="fill", room="room", full=FULL),
        },
        trades=trades("liquid", lambda properties: properties.liquid_pairs),
        hidden_bits=FULL_BITS - 1,
    ),
)
