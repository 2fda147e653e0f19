"""The drives and trades that any process which moves matter can offer, beside its own."""

from collections.abc import Callable

from solvers import faces
from solvers.ops import Array, clip
from solvers.perception.sight import Drive, Sight
from solvers.properties import Pair, Properties
from solvers.units import SHARE_BITS, WHOLE

MAX_VIEW = 3  # with the residual pass, this is as far as a kernel reaches
_TRADE_BITS = 2  # a fully open gate trades a quarter

_Value = Callable[[Sight], Array]


def channel_drives(level: str, room: str, full: int | None) -> dict[str, Drive]:
    """Drives on one channel, with which a network can give each material a behaviour of its own.

    `level` and `room` name fields of `Cells`: how high the phase stands, and how much more of it
    fits. `full` is as much of it as can weigh on a face.
    """

    def levelling(s: Sight) -> Array:
        near, far = s.pair(s.total)
        return s.part(clip(s.ops, s.gap(getattr(s.cells, level)), -far, near))

    def fitting(s: Sight) -> Array:
        return s.part(s.ops.minimum(s.at(s.total, 0), s.at(getattr(s.cells, room), 1)))

    values: dict[str, _Value] = {
        "level_share": levelling,
        "excess_share": lambda s: s.part(s.gap(s.cells.excess)),
        "room_share": fitting,
        "held": lambda s: s.at(s.own, 0),
        "drawn": lambda s: -s.at(s.own, 1),
        "push": _nudge(0, full),
        "pull": _nudge(1, full),
        "own": lambda s: s.gap(s.own),
        "blend": lambda s: s.ops.scale(s.ops.minimum(*s.pair(s.total)), s.gap(s.share), SHARE_BITS),
        "sink": _swap(0),
        "rise": _swap(1),
        **{f"along_{k}": _along(k) for k in range(1, MAX_VIEW + 1)},
        **{f"beside_{k}": _beside(k) for k in range(1, MAX_VIEW + 1)},
    }
    return {name: Drive(value, per_channel=True) for name, value in values.items()}


def trades(phase: str, pairs: Callable[[Properties], tuple[Pair, ...]]) -> dict[str, Drive]:
    """Two cells swap equal parcels of a phase: all of them, or what lies upside down."""

    def parcel(s: Sight) -> Array:
        return s.ops.minimum(getattr(s.face.a, phase), getattr(s.face.b, phase))

    def mixing(s: Sight) -> faces.Flows:
        return faces.mixing(s.ops, s.face, s.properties.phases()[phase], parcel(s))

    def layering(s: Sight) -> faces.Flows:
        return faces.layering(s.ops, s.face, pairs(s.properties), parcel(s))

    return {
        "mixing": Drive(mixing, _TRADE_BITS),
        "layering": Drive(layering, _TRADE_BITS, sideways=False),
    }


def _nudge(side: int, full: int | None) -> _Value:
    """A sixteenth of what one cell holds: enough for weight or buoyancy, and precise."""

    def drive(s: Sight) -> Array:
        held = s.total if full is None else s.ops.minimum(s.total, full)
        return s.part(s.ops.scale(s.at(held, side), 1, 4) * (1 - 2 * side))

    return drive


def _swap(side: int) -> _Value:
    """The channel's amount in one cell, as far as the other cell holds something else."""

    def drive(s: Sight) -> Array:
        other = s.at(s.ops.where(s.total > 0, WHOLE - s.share, 0), 1 - side)
        return s.ops.scale(s.at(s.own, side), other, SHARE_BITS) * (1 - 2 * side)

    return drive


def _along(distance: int) -> _Value:
    """The difference between two cells farther along, if nothing stands between them."""

    def drive(s: Sight) -> Array:
        gap = s.at(s.own, -distance) - s.at(s.own, 1 + distance)
        for k in range(1, distance + 1):
            gap = s.ops.where(s.passable(-k, 0) & s.passable(1 + k, 0), gap, 0)
        return gap

    return drive


def _beside(distance: int) -> _Value:
    """The differences across the two faces that lie parallel to this one."""

    def across(s: Sight, way: int) -> Array:
        gap = s.at(s.own, 0, way * distance) - s.at(s.own, 1, way * distance)
        for k in range(1, distance + 1):
            gap = s.ops.where(s.passable(0, way * k) & s.passable(1, way * k), gap, 0)
        return gap

    return lambda s: across(s, -1) + across(s, 1)
