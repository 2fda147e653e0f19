"""Gases even out their pressure, mix, layer by weight, and bubble up through liquid and powder."""

from solvers.faces import Face, added, layering, mixing, shares, stream
from solvers.material import ADMITS
from solvers.ops import Array, Ops, clip
from solvers.perception.drives import channel_drives, trades
from solvers.perception.sight import Drive, Perception
from solvers.process import Changes, Process, face_planes
from solvers.properties import Properties
from solvers.rule.constants import DEFAULT, Constants, times
from solvers.units import GAS_BITS, MIN_GAS_ROOM, TRACE


def flows(ops: Ops, face: Face, properties: Properties, constants: Constants = DEFAULT) -> Changes:
    """Each gas's flow, and the face's next memory."""
    a, b, plane = face.a, face.b, f"gas.{face.name}"
    wind = times(ops, _imbalance(ops, face), constants.gas_flow)
    wind = clip(ops, wind + times(ops, face.planes[plane], constants.gas_retention), -b.gas, a.gas)
    moved = stream(ops, wind, *shares(face, properties.gases))

    parcel = ops.minimum(a.gas, b.gas)
    stirred = times(ops, parcel, constants.gas_mixing)
    moved = added(moved, mixing(ops, face, properties.gases, stirred))
    if face.down:
        overturned = times(ops, parcel, constants.gas_layering)
        moved = added(moved, layering(ops, face, properties.gas_pairs, overturned))
    return moved | {plane: wind}


def _imbalance(ops: Ops, face: Face) -> Array:
    """The gas that would have to cross for the two pressures to be equal.

    A flooded cell has no room at all for gas from above, so all that it holds is out of balance.
    """
    a, b = face.a, face.b
    difference = ops.wide(a.gas) * b.compliance - ops.wide(b.gas) * a.compliance
    transfer = ops.divide(difference, ops.maximum(a.compliance + b.compliance, 1))
    return ops.where(b.gas_room < MIN_GAS_ROOM, -b.gas - TRACE, transfer) if face.down else transfer


PROCESS = Process(
    "gas",
    planes=face_planes("gas"),
    flows=flows,
    moves=("gas",),
    where=lambda face: face.carries("gas"),
    perception=Perception(
        amount="gas",
        bits=GAS_BITS,
        lead="gas",
        enters=lambda cells: cells.admits >= ADMITS["gas"],
        drives={
            "imbalance": Drive(lambda s: _imbalance(s.ops, s.face)),
            **channel_drives(level="gas", room="room", full=None),
        },
        trades=trades("gas", lambda properties: properties.gas_pairs),
        hidden_bits=GAS_BITS,
    ),
)
