"""The cells round a face, as a network looks at them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from solvers.cells import Cells
from solvers.faces import Face
from solvers.ops import Array, Ops
from solvers.properties import Properties
from solvers.units import SHARE_BITS


class Drive(NamedTuple):
    """An exact quantity that could move matter or heat. A network's output is a gate on it."""

    # A flow from `a` into `b`, a conductance, or for a trade a flow for each channel.
    value: Callable[["Sight"], Array]
    bits: int = 0  # a fully open gate passes 2^-bits of it
    sideways: bool = True  # whether it changes sign in a mirror, as a flow through a side must
    # Whether it moves one channel, away from the cell that the face is seen from.
    per_channel: bool = False
    exponential: bool = False  # whether its gate is an exponent, to span many powers of ten


@dataclass(frozen=True, eq=False)
class Perception:
    """A process's declaration of what a network that learns it has to work with."""

    amount: str  # the field of `Cells` that it evens out
    bits: int  # 2^bits of that is a usual amount
    lead: str  # a side face is seen from the cell with more of this, so a mirror changes nothing
    enters: Callable[[Cells], Array]  # the cells that it can enter
    drives: Mapping[str, Drive]
    # Exchanges that leave the amount in both cells as it is.
    trades: Mapping[str, Drive] = field(default_factory=dict)
    hidden_bits: int = 0  # a hidden value of 2^this reads as 1; 0 if it can keep none


def neighbours(view: int) -> list[tuple[int, int]]:
    """(along, across) of the cells round a face, whose own two are at (0, 0) and (1, 0)."""
    return [
        (along, across)
        for along in range(-view, view + 2)
        for across in range(-view, view + 1)
        if 0 < max(-along, along - 1) + abs(across) <= view
    ]


class Sight:
    """Every face of one direction, for one process, and perhaps for one of its channels."""

    def __init__(
        self, ops: Ops, face: Face, properties: Properties, perception: Perception, channel: int
    ) -> None:
        self.ops, self.face, self.properties = ops, face, properties
        self.perception, self.channel, self.cells = perception, channel, face.a
        self.total = getattr(face.a, perception.amount)
        self.ahead: Array = None  # once it is turned: where the face is seen from `a`
        self.sign: Array = None  # and 1 there, −1 where it is seen from `b`, 0 where from neither

    def turn(self, lead: Array, tie: int) -> None:
        """See each face from `a` where `lead` is positive, and from `b` where it is negative."""
        self.ahead = lead >= 0
        self.sign = self.ops.where(lead > 0, 1, self.ops.where(lead < 0, -1, tie))

    @property
    def own(self) -> Array:
        """The channel's amount."""
        return self.cells.amounts[self.channel]

    @property
    def share(self) -> Array:
        """The channel's share of its phase."""
        return self.cells.shares[self.channel]

    def difference(self, name: str) -> Array:
        """A field of `Cells` in `a`, less that in `b`."""
        return getattr(self.face.a, name) - getattr(self.face.b, name)

    def signed(self, x: Array) -> Array:
        """A flow from `a` into `b` as one away from the viewer, or the reverse."""
        return x if self.sign is None else x * self.sign

    def at(self, plane: Array, along: int, across: int = 0) -> Array:
        """A plane's value, counted from the cell that the face is seen from."""
        seen = self._shifted(plane, along, across)
        if self.ahead is None:
            return seen
        return self.ops.where(self.ahead, seen, self._shifted(plane, 1 - along, across))

    def pair(self, plane: Array) -> tuple[Array, Array]:
        """A plane's value in the near cell and in the far one."""
        return self.at(plane, 0), self.at(plane, 1)

    def gap(self, plane: Array) -> Array:
        """The near value less the far one."""
        return self.at(plane, 0) - self.at(plane, 1)

    def passable(self, along: int, across: int) -> Array:
        """Whether the process can enter a cell."""
        return self.at(self.ops.where(self.perception.enters(self.cells), 1, 0), along, across) > 0

    def part(self, flow: Array) -> Array:
        """The channel's part in a flow of its whole phase, which runs away from the viewer."""
        return self.ops.scale(flow, self.ops.where(flow > 0, *self.pair(self.share)), SHARE_BITS)

    def _shifted(self, plane: Array, along: int, across: int) -> Array:
        step = (along, across) if self.face.down else (across, along)
        return self.ops.shift(plane, *step) if any(step) else plane
