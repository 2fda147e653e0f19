"""The registry of features: a network's inputs, which are coarse numbers from −1 to 1.

Any process can use any of them, and each name has one meaning.
"""

from collections.abc import Callable
from typing import NamedTuple

from solvers.cells import Cells
from solvers.faces import conductance
from solvers.ops import Array
from solvers.perception.curves import INPUT_BITS, INPUT_TOP, linear, logarithm, saturating
from solvers.perception.sight import Sight
from solvers.units import FULL, FULL_BITS, GAS_BITS, KELVIN, RATE_BITS, SHARE_BITS, TEMPERATURE_BITS

View = Callable[[Sight, Cells], Array]


def _fraction(name: str, bits: int) -> View:
    """A field of `Cells` that is never negative, of which 2^bits reads as 1."""
    return lambda s, c: s.ops.minimum(
        s.ops.scale(getattr(c, name), 1, bits - INPUT_BITS), INPUT_TOP
    )


def _amount(finer: int) -> View:
    """What the process evens out, on a curve that is sharp below 2^-finer of a usual amount."""

    def view(s: Sight, c: Cells) -> Array:
        return saturating(s.ops, getattr(c, s.perception.amount), 1 << (s.perception.bits - finer))

    return view


def _log(s: Sight, wide: Array, bits: int) -> Array:
    return logarithm(s.ops, s.ops.narrow(s.ops.scale(wide, 1, bits)))


# Of one cell.
VIEWS: dict[str, View] = {
    "fill": _fraction("fill", FULL_BITS),
    "powder": _fraction("powder", FULL_BITS),
    "liquid": _fraction("liquid", FULL_BITS),
    "gas": _fraction("gas", GAS_BITS + 1),
    "room_below": _fraction("room_below", FULL_BITS),
    "pore_below": _fraction("pore_below", FULL_BITS),
    "viscosity": _fraction("viscosity", RATE_BITS),
    "wetness": _fraction("wetness", RATE_BITS),
    "repose": _fraction("repose", RATE_BITS + 1),
    "warmth": _fraction("temperature", TEMPERATURE_BITS + 12),
    "brim": lambda s, c: linear(s.ops, c.powder + c.liquid - FULL, FULL_BITS - 3),
    "open": lambda s, c: s.ops.where(s.perception.enters(c), INPUT_TOP, 0),
    "amount": _amount(0),
    "trace": _amount(6),
    "share": lambda s, c: linear(s.ops, c.shares[s.channel], SHARE_BITS),
    "conductance": lambda s, c: _log(
        s, conductance(s.ops, c.conductivity, s.properties.heat_speed), 6
    ),
    "capacity": lambda s, c: _log(s, c.capacity, 20),
}


class Difference(NamedTuple):
    """Between two cells. Unlike a view, it carries over to lakes deeper than any in training."""

    field: str  # of `Cells`; "" for what the process evens out
    curve: Callable[[Sight, Array], Array]  # an odd function


DIFFERENCES = {
    "excess": Difference("excess", lambda s, x: linear(s.ops, x, FULL_BITS - 2)),
    "heap": Difference("heap", lambda s, x: linear(s.ops, x, FULL_BITS + 1)),
    "amount": Difference("", lambda s, x: linear(s.ops, x, s.perception.bits - 3)),
    "trace": Difference("", lambda s, x: saturating(s.ops, x, 1 << (s.perception.bits - 7))),
    "temperature": Difference("temperature", lambda s, x: linear(s.ops, x, TEMPERATURE_BITS + 1)),
    "temperature_coarse": Difference("temperature", lambda s, x: saturating(s.ops, x, 8 * KELVIN)),
    "temperature_fine": Difference("temperature", lambda s, x: saturating(s.ops, x, KELVIN // 2)),
}


def _conductivity_ratio(s: Sight) -> Array:
    """The lower over the higher."""
    ops, pair = s.ops, (s.face.a.conductivity, s.face.b.conductivity)
    return ops.divide(ops.wide(ops.minimum(*pair)) * INPUT_TOP, ops.maximum(ops.maximum(*pair), 1))


# Of the face itself, and the same from either side.
OWN: dict[str, Callable[[Sight], Array]] = {"conductivity_ratio": _conductivity_ratio}
