"""Powders fall, sink through liquids, and slide until they stand at their angle of repose."""

from solvers.faces import Face, Flows, shares, stream
from solvers.ops import Array, Ops, clip
from solvers.properties import Properties
from solvers.rule.constants import Constants, times
from solvers.units import FULL, FULL_BITS, ONE, RATE_BITS, TRACE, rate


def flows(ops: Ops, face: Face, properties: Properties, constants: Constants) -> Flows:
    """Each powder's flow, and that of the liquid which it pushes back."""
    flow = _fall(ops, face, constants) if face.down else _slide(ops, face, constants)
    displaced = ops.scale(flow, ops.where(flow > 0, face.b.wetness, face.a.wetness), RATE_BITS)
    return {
        **stream(ops, flow, *shares(face, properties.powders)),
        **stream(ops, -displaced, *shares(face, properties.liquids)),
    }


def _fall(ops: Ops, face: Face, constants: Constants) -> Array:
    a, b = face.a, face.b
    fits = ops.where(a.powder > 0, ops.minimum(a.powder + TRACE, b.pore), 0)
    drag = times(ops, b.wetness, constants.powder_fall - constants.powder_sink)
    return ops.scale(fits, rate(constants.powder_fall) - drag, RATE_BITS)


def _slide(ops: Ops, face: Face, constants: Constants) -> Array:
    """Heights are taken over three rows. The face's own two cells would only ever give 45°."""
    a, b = face.a, face.b
    forward = a.heap > b.heap

    def donor(near: Array, far: Array) -> Array:
        return ops.where(forward, near, far)

    too_steep = clip(ops, abs(a.heap - b.heap) - donor(a.repose, b.repose) * (FULL // ONE), 0, FULL)
    support = ops.maximum(FULL - 2 * donor(a.pore_below, b.pore_below), 0)
    fits = donor(ops.minimum(a.powder, b.pore), -ops.minimum(b.powder, a.pore))
    loose = ops.scale(ops.scale(fits, too_steep, FULL_BITS), support, FULL_BITS)
    return times(ops, loose, constants.slide)
