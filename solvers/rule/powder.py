"""Powders fall, sink through liquids, and slide until they stand at their angle of repose."""

from solvers.faces import Face, shares, stream
from solvers.material import ADMITS
from solvers.ops import Array, Ops, clip
from solvers.perception.drives import channel_drives
from solvers.perception.sight import Drive, Perception
from solvers.process import Changes, Process
from solvers.properties import Properties
from solvers.rule.constants import DEFAULT, Constants, times
from solvers.units import FULL, FULL_BITS, ONE, RATE_BITS, TRACE, rate


def flows(ops: Ops, face: Face, properties: Properties, constants: Constants = DEFAULT) -> Changes:
    """Each powder's flow, and that of the liquid which it pushes back."""
    flow = _fall(ops, face, constants) if face.down else slide(ops, face, constants.slide)
    displaced = ops.scale(flow, ops.where(flow > 0, face.b.wetness, face.a.wetness), RATE_BITS)
    return {
        **stream(ops, flow, *shares(face, properties.powders)),
        **stream(ops, -displaced, *shares(face, properties.liquids)),
    }


def _fall(ops: Ops, face: Face, constants: Constants) -> Array:
    drag = times(ops, face.b.wetness, constants.powder_fall - constants.powder_sink)
    return ops.scale(_fits(ops, face), rate(constants.powder_fall) - drag, RATE_BITS)


def slide(ops: Ops, face: Face, share: float) -> Array:
    """What slides off a slope that is too steep.

    Heights are taken over three rows. The face's own two cells would only ever give 45°.
    """
    a, b = face.a, face.b
    forward = a.heap > b.heap

    def donor(near: Array, far: Array) -> Array:
        return ops.where(forward, near, far)

    too_steep = clip(ops, abs(a.heap - b.heap) - donor(a.repose, b.repose) * (FULL // ONE), 0, FULL)
    support = ops.maximum(FULL - 2 * donor(a.pore_below, b.pore_below), 0)
    fits = donor(ops.minimum(a.powder, b.pore), -ops.minimum(b.powder, a.pore))
    loose = ops.scale(ops.scale(fits, too_steep, FULL_BITS), support, FULL_BITS)
    return times(ops, loose, share)


def _fits(ops: Ops, face: Face) -> Array:
    """As much as the lower cell has room for, or the one with the lower heap."""
    a, b = face.a, face.b
    if face.down:
        return ops.where(a.powder > 0, ops.minimum(a.powder + TRACE, b.pore), 0)
    back = ops.where(a.heap < b.heap, -ops.minimum(b.powder, a.pore), 0)
    return ops.where(a.heap > b.heap, ops.minimum(a.powder, b.pore), back)


PROCESS = Process(
    "powder",
    flows=flows,
    moves=("powder", "liquid"),
    where=lambda face: face.carries("powder"),
    settles=True,
    perception=Perception(
        amount="powder",
        bits=FULL_BITS,
        lead="heap",
        enters=lambda cells: cells.admits >= ADMITS["powder"],
        drives={
            "fits": Drive(lambda s: _fits(s.ops, s.face)),
            **channel_drives(level="fill", room="pore", full=FULL),
        },
        hidden_bits=FULL_BITS - 1,
    ),
)
