"""What the networks that correct a rule share: their features, and when they have a say."""

from collections.abc import Sequence
from typing import NamedTuple

from solvers.ops import Array, Ops, clip, total
from solvers.process import Plane
from solvers.staggered import Lattice, Planes
from solvers.units import ONE, RATE_BITS

# Nothing stops a network from doing work, so it could drive a current for ever. So a cell counts
# how long it has been stirred, and a network's say there fades in the third quarter of that time.
STIRRED = Plane("stirred", 0, ONE)
_LONGEST = 60.0  # s. The count runs down as fast, but only where all is nearly still.


class Values(NamedTuple):
    """Features. In a mirror the even ones stay the same, and the odd ones change their sign."""

    even: Sequence[Array]
    odd: Sequence[Array]


def joined(parts: Sequence[Values]) -> Values:
    """All of them, in their order."""
    return Values([x for part in parts for x in part.even], [x for part in parts for x in part.odd])


def handedness(ops: Ops, seen: Values, zero: Array) -> Array:
    """A network sees from the side on which the odd features add up to more, so a mirror changes
    nothing. Where they cancel, this is 0, and it neither sees nor does anything sideways.
    """
    lead = total(seen.odd, zero)
    return ops.where(lead > 0, 1, ops.where(lead < 0, -1, 0))


def briskness(ops: Ops, speed: Array, calm: float, brisk: float, lattice: Lattice) -> Array:
    """From 0 at the first of two speeds in m/s, to 2^16 at the second."""
    least, span = lattice.velocity(calm), lattice.velocity(brisk - calm)
    return ops.scale(clip(ops, speed - least, 0, span), ONE * ONE // span, RATE_BITS)


def freshness(ops: Ops, planes: Planes) -> Array:
    """The most say that a network may have in each cell, in 2^-16."""
    return clip(ops, 3 * ONE - 4 * planes[STIRRED.name], 0, ONE)


def stirred(ops: Ops, planes: Planes, speed: Array, calm: float, lattice: Lattice) -> Array:
    """The next value of that plane. A network has a say past a speed of `calm` m/s."""
    step, least = round(ONE * lattice.seconds / _LONGEST), lattice.velocity(calm)
    change = ops.where(speed > least, step, ops.where(speed < least // 8, -step, 0))
    return clip(ops, planes[STIRRED.name] + change, 0, ONE)
