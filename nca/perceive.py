"""What the NCA sees at a face, and what it has to work with there.

*Features* are the network's inputs: coarse numbers from −1 to 1. *Drives* are exact quantities,
such as the difference in fill, and the network's outputs are gates on them. So a flow is as precise
as the state, though the network has only 11 bits, and nothing moves where nothing is out of
balance. Both are defined in `solvers.perception` and in each process's own file.
"""

from typing import NamedTuple

from nca.heads import Head
from solvers.faces import DIRECTIONS, Face, Flows, shares
from solvers.ops import Array, Ops
from solvers.perception.curves import INPUT_TOP, linear
from solvers.perception.features import DIFFERENCES, OWN, VIEWS
from solvers.perception.sight import Sight, neighbours
from solvers.process import HEAT
from solvers.properties import Properties


class Percept(NamedTuple):
    """All that a head's gates act on, at each face."""

    drives: list[Array]
    trades: list[Flows]
    hidden: list[Array]
    held: list[Array]  # how much there is to move, in `a` and in `b`; nothing, for heat
    shares: list[Flows]  # of each channel in the phase, on both sides
    displaced: list[Flows]  # the same, for the phase that is in its way
    key: int | None  # of its one flow; None for that of a whole phase


def sights(ops: Ops, head: Head, face: Face, properties: Properties) -> list[Sight]:
    """One for each time that a head runs: for each channel, or else once."""
    moved = head.declared.moves[0]
    channels = (
        properties.phases()[moved] if head.per_channel else head.declared.moved(properties)[:1]
    )
    found = [Sight(ops, face, properties, head.perception, channel) for channel in channels]
    for s in found if head.lead else []:
        lead = s.difference(head.lead)
        if "share" in head.views:
            lead = ops.where(lead == 0, s.own - face.b.amounts[s.channel], lead)
        # Where both cells have the same, a mirror cannot tell one way from the other.
        s.turn(lead, tie=0 if head.symmetric else 1)
    return found


def percept(head: Head, s: Sight) -> Percept:
    """The drives, as flows from `a` into `b` or as conductances, and what limits them."""
    face, offered = s.face, head.perception
    drives = [offered.drives[name].value(s) for name in head.drives]
    hidden = [face.planes[name] for name in head.plane_names]
    if s.channel == HEAT:
        return Percept(drives, [], [], [], [], [], HEAT)
    if head.per_channel:
        hidden = [s.signed(s.part(s.signed(x))) for x in hidden]
        held = [s.own, face.b.amounts[s.channel]]
        return Percept([s.signed(x) for x in drives], [], hidden, held, [], [], s.channel)
    trades = [offered.trades[name].value(s) for name in head.trades]
    held = [s.total, getattr(face.b, offered.amount)]
    own, *others = [shares(face, s.properties.phases()[name]) for name in head.declared.moves]
    return Percept(drives, trades, hidden, held, list(own), list(others[0] if others else []), None)


def features(head: Head, s: Sight) -> list[Array]:
    """The network's inputs, in the order of `Head`'s fields, and last which way it faces."""
    ops, amount = s.ops, head.perception.amount
    # A wall reads as 0, as does what lies beyond the map.
    wanted = dict.fromkeys(head.views + head.around) if head.view else {}
    planes = {
        x: ops.where(head.perception.enters(s.cells), VIEWS[x](s, s.cells), 0) for x in wanted
    }
    values = [x for name in head.views for x in _pair(head, s, name, planes.get(name))]
    for field, curve in [DIFFERENCES[name] for name in head.differences]:
        values.append(s.signed(curve(s, s.difference(field or amount))))
    for name in head.own:
        values += [OWN[name](s)] if name in OWN else _hidden(head, s)
    values += _around(head, s, planes) + _kinds(head, s)
    return [*values, s.sign * INPUT_TOP] if head.lead and not head.symmetric else values


def _acts_on_ties(head: Head) -> bool:
    """Whether it may move something across a face that it sees from neither side."""
    return head.symmetric and (head.hidden > 0 or not head.per_channel)


def _ordered(head: Head, s: Sight, in_a: Array, in_b: Array) -> list[Array]:
    """The near value and then the far one. Where neither cell is nearer, the larger comes first."""
    if s.ahead is None:
        return [in_a, in_b]
    near = s.ops.where(s.ahead, in_a, in_b)
    if _acts_on_ties(head):
        near = s.ops.where(s.sign == 0, s.ops.maximum(in_a, in_b), near)
    return [near, in_a + in_b - near]


def _pair(head: Head, s: Sight, name: str, plane: Array) -> list[Array]:
    if plane is None:
        return _ordered(head, s, VIEWS[name](s, s.face.a), VIEWS[name](s, s.face.b))
    return _ordered(head, s, plane, s.ops.shift(plane, *DIRECTIONS[head.direction]))


def _hidden(head: Head, s: Sight) -> list[Array]:
    kept = [s.face.planes[name] for name in head.plane_names]
    return [s.signed(linear(s.ops, x, s.perception.hidden_bits)) for x in kept]


def _around(head: Head, s: Sight, planes: dict[str, Array]) -> list[Array]:
    """Each cell in the wider view, and how it differs from the nearer of the face's two."""
    ops, cells = s.ops, {}
    for along, across in neighbours(head.view):
        field, curve = DIFFERENCES[head.differences[0]]
        plane = getattr(s.cells, field or s.perception.amount)
        step = curve(s, s.at(plane, int(along > 0)) - s.at(plane, along, across))
        shown = [s.at(planes[name], along, across) for name in head.around]
        cells[along, across] = [*shown, ops.where(s.passable(along, across), step, 0)]
    values = []
    for (along, across), shown in cells.items():
        if across and head.mirrored and head.direction == "down":
            choose = ops.minimum if across < 0 else ops.maximum
            shown = [choose(x, y) for x, y in zip(shown, cells[along, -across], strict=True)]
        values += shown
    return [ops.where(s.sign == 0, 0, x) for x in values] if _acts_on_ties(head) else values


def _kinds(head: Head, s: Sight) -> list[Array]:
    if not head.kinds:
        return []
    if head.per_channel:
        tags = [s.total * 0 + s.properties.channels[s.channel].density]
    else:
        tags = _ordered(head, s, s.face.a.conductivity, s.face.b.conductivity)
    return [s.ops.where(tag > edge, INPUT_TOP, 0) for tag in tags for edge in head.kinds]
