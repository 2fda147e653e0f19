"""Gases even out their pressure, mix, layer by weight, and bubble up through liquid and powder."""

from solvers.faces import Face, Flows, added, gas_imbalance, layering, mixing, shares, stream
from solvers.ops import Array, Ops, clip
from solvers.properties import Properties
from solvers.proposal import MEMORY
from solvers.rule.constants import Constants, times


def flows(
    ops: Ops, face: Face, memory: Array, properties: Properties, constants: Constants
) -> Flows:
    """Each gas's flow, and the face's next memory."""
    a, b = face.a, face.b
    wind = times(ops, gas_imbalance(ops, face), constants.gas_flow)
    wind = clip(ops, wind + times(ops, memory, constants.gas_retention), -b.gas, a.gas)
    moved = stream(ops, wind, *shares(face, properties.gases))

    parcel = ops.minimum(a.gas, b.gas)
    stirred = times(ops, parcel, constants.gas_mixing)
    moved = added(moved, mixing(ops, face, properties.gases, stirred))
    if face.down:
        overturned = times(ops, parcel, constants.gas_layering)
        moved = added(moved, layering(ops, face, properties.gas_pairs, overturned))
    return {**moved, MEMORY: wind}
