"""What the NCA sees at a face, and what it has to work with there.

*Features* are the network's inputs: coarse numbers from −1 to 1. *Drives* are exact quantities,
such as the difference in fill, and the network's outputs are gates on them. So a flow is as precise
as the state, though the network has only 11 bits, and nothing moves where nothing is out of
balance.
"""

from collections.abc import Callable
from typing import NamedTuple

from solvers import faces
from solvers.cells import Cells
from solvers.faces import Face, Flows
from solvers.ops import Array, Ops, clip
from solvers.properties import Properties
from solvers.units import FULL_BITS, GAS_BITS, RATE_BITS, TEMPERATURE_BITS, TRACE

INPUT_BITS = 10  # a feature counts in 2^-10
INPUT_TOP = 1 << INPUT_BITS

# What the network may see of both cells: a field of `Cells`, and the bits that read as 1.
VIEWS = {
    "fill": FULL_BITS,
    "powder": FULL_BITS,
    "liquid": FULL_BITS,
    "gas": GAS_BITS + 1,
    "room_below": FULL_BITS,
    "pore_below": FULL_BITS,
    "viscosity": RATE_BITS,
    "wetness": RATE_BITS,
    "repose": RATE_BITS + 1,
}
# What it may see as a difference across the face. Absolute values would not carry over to lakes
# that are deeper, or worlds that are hotter, than any in training.
DIFFERENCES = {"excess": FULL_BITS - 2, "heap": FULL_BITS + 1, "temperature": TEMPERATURE_BITS + 1}
# What it may see of the face itself: its hidden value, and the lower conductivity over the higher.
OWN = ("hidden", "conductivity_ratio")
_HIDDEN_BITS = {"liquid": FULL_BITS - 1, "gas": GAS_BITS}
# A side face is seen from the cell with more of this, so a mirrored face looks exactly the same.
_LEADS = {"powder": "heap", "liquid": "fill", "gas": "gas", "heat": "temperature"}


class Drive(NamedTuple):
    """A quantity to gate. A fully open gate passes 2^-bits of it."""

    process: str
    value: Callable[[Ops, Face, Properties], Array]
    bits: int = 0
    sideways: bool = True  # whether it changes sign in a mirror, as a flow must


def _fits(ops: Ops, face: Face, _: Properties) -> Array:
    a, b = face.a, face.b
    if face.down:
        return ops.where(a.powder > 0, ops.minimum(a.powder + TRACE, b.pore), 0)
    back = ops.where(a.heap < b.heap, -ops.minimum(b.powder, a.pore), 0)
    return ops.where(a.heap > b.heap, ops.minimum(a.powder, b.pore), back)


def _weaker(ops: Ops, face: Face, properties: Properties) -> Array:
    conductivity = ops.minimum(face.a.conductivity, face.b.conductivity)
    return faces.conductance(ops, 2 * conductivity, properties.heat_speed)


DRIVES = {
    "fits": Drive("powder", _fits),
    "excess": Drive("liquid", lambda ops, f, _: f.a.excess - f.b.excess, 1),
    "level": Drive(
        "liquid", lambda ops, f, _: clip(ops, f.a.fill - f.b.fill, -f.b.liquid, f.a.liquid), 1
    ),
    "weight": Drive("liquid", lambda ops, f, _: f.a.weight, 9, sideways=False),
    "room": Drive(
        "liquid", lambda ops, f, _: ops.minimum(f.a.liquid + TRACE, f.b.room), sideways=False
    ),
    "imbalance": Drive("gas", lambda ops, f, _: faces.gas_imbalance(ops, f)),
    "weaker": Drive("heat", _weaker),
    "stirring": Drive(
        "heat", lambda ops, f, _: faces.stirring(ops, f.a.gas_capacity, f.b.gas_capacity)
    ),
}
# Exchanges that leave the two amounts as they are. A fully open gate trades a quarter.
TRADES = ("mixing", "layering")
TRADE_BITS = 2


class Head(NamedTuple):
    """One process on one direction of face: what its network sees and gates, and its size."""

    process: str
    direction: str
    views: tuple[str, ...]
    differences: tuple[str, ...]
    own: tuple[str, ...]
    drives: tuple[str, ...]
    trades: tuple[str, ...]
    widths: tuple[int, ...]  # of the hidden layers

    @property
    def name(self) -> str:
        """Such as `liquid_down`."""
        return f"{self.process}_{self.direction}"

    @property
    def inputs(self) -> int:
        """How many features the network takes."""
        return 2 * len(self.views) + len(self.differences) + len(self.own)

    @property
    def outputs(self) -> int:
        """How many gates it gives. `nca.update` says what each does."""
        if self.process == "heat":
            return len(self.drives)
        if self.process == "powder":
            return len(self.drives) + 1
        return 2 * len(self.drives) + 1 + len(self.trades)


class Percept(NamedTuple):
    """All that a head needs at each face. No part of it looks at another face."""

    features: list[Array]
    drives: list[Array]
    trades: list[Flows]
    hidden: Array
    held: tuple[Array, Array]  # the phase's amount in a and in b
    shares: tuple[Flows, Flows]
    displaced: tuple[Flows, Flows]  # for powder, the shares of the liquid in its way


def perceive(ops: Ops, head: Head, face: Face, hidden: Array, properties: Properties) -> Percept:
    """Look at every face of one direction."""
    a, b = face.a, face.b
    drives = [DRIVES[name].value(ops, face, properties) for name in head.drives]
    features = _features(ops, head, face, hidden)
    if head.process == "heat":
        return Percept(features, drives, [], None, (None, None), ({}, {}), ({}, {}))

    phase, pairs = {
        "powder": (properties.powders, ()),
        "liquid": (properties.liquids, properties.liquid_pairs),
        "gas": (properties.gases, properties.gas_pairs),
    }[head.process]
    held = getattr(a, head.process), getattr(b, head.process)
    parcel = ops.minimum(*held)
    trades = [
        faces.mixing(ops, face, phase, parcel)
        if name == "mixing"
        else faces.layering(ops, face, pairs, parcel)
        for name in head.trades
    ]
    displaced = faces.shares(face, properties.liquids if head.process == "powder" else ())
    return Percept(features, drives, trades, hidden, held, faces.shares(face, phase), displaced)


def _features(ops: Ops, head: Head, face: Face, hidden: Array) -> list[Array]:
    a, b = face.a, face.b
    lead = _difference(face, _LEADS[head.process])
    ahead, behind = lead > 0, lead < 0

    def pair(name: str) -> list[Array]:
        def seen(cells: Cells) -> Array:
            return ops.minimum(
                ops.scale(getattr(cells, name), 1, VIEWS[name] - INPUT_BITS), INPUT_TOP
            )

        x, y = seen(a), seen(b)
        if face.down:
            return [x, y]
        first = ops.where(ahead, x, ops.where(behind, y, ops.maximum(x, y)))
        return [first, x + y - first]

    def signed(x: Array, bits: int) -> Array:
        x = clip(ops, ops.scale(x, 1, bits - INPUT_BITS), -INPUT_TOP, INPUT_TOP)
        return x if face.down else ops.where(ahead, x, ops.where(behind, -x, 0))

    def own(name: str) -> Array:
        if name == "hidden":
            return signed(hidden, _HIDDEN_BITS[head.process])
        lesser = ops.wide(ops.minimum(a.conductivity, b.conductivity)) * INPUT_TOP
        return ops.divide(lesser, ops.maximum(ops.maximum(a.conductivity, b.conductivity), 1))

    return [
        *[x for name in head.views for x in pair(name)],
        *[signed(_difference(face, name), DIFFERENCES[name]) for name in head.differences],
        *[own(name) for name in head.own],
    ]


def _difference(face: Face, name: str) -> Array:
    return getattr(face.a, name) - getattr(face.b, name)
