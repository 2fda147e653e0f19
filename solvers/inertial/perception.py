"""What a network can see of the 3×3 cells round a cell, and what it can steer on its four faces.

Each feature is *even* or *odd*: in a mirror it stays the same, or changes its sign. All are
properties, such as how much of a cell is dense and how fast it moves, and none names a material.
"""

from collections.abc import Callable, Sequence
from functools import reduce

from solvers.cells import Cells
from solvers.inertial.contents import MASS_BITS
from solvers.inertial.grid import Grid
from solvers.inertial.planes import SWEPT
from solvers.inertial.swollen import Swollen
from solvers.material import ADMITS
from solvers.ops import Array, Ops, clip, total
from solvers.perception.curves import INPUT_BITS, linear
from solvers.perception.steered import Values, briskness, freshness, joined, stirred
from solvers.staggered import STEPS, UNIT, UNIT_BITS, Planes, Step, ahead, behind, pair
from solvers.units import FULL, FULL_BITS, ONE, RATE_BITS

WAYS: tuple[Step, ...] = ((-1, 0), (1, 0), (0, -1), (0, 1))  # up, down, left and right
# m/s: a network has no say below the first, and all of it past the second
_CALM, _BRISK = 0.5, 1.25
_WET_BITS = UNIT_BITS - RATE_BITS - 3  # a face counts in full beside a cell that is an eighth dense
_STEEPEST = 4  # a difference in pressure of so many cells of water reads as 1


class Surroundings:
    """Every cell, between the two stages of a step."""

    def __init__(self, ops: Ops, cells: Cells, planes: Planes, own: Swollen, grid: Grid) -> None:
        self.ops, self.cells, self.planes, self.own, self.grid = ops, cells, planes, own, grid
        self.passable = cells.admits >= ADMITS["liquid"]
        self.wet = ops.where(self.passable, own.wet, 0)
        down, side = pair(planes, SWEPT)
        # What leaves through each of `WAYS`.
        self.outward = [-behind(ops, down, STEPS[0]), down, -behind(ops, side, STEPS[1]), side]
        # How much each face counts, in 2^-16. Gas alone never does: it could be stirred for ever.
        wets = [ops.scale(ops.maximum(x, self.wet), 1, _WET_BITS) for x in self.beside(self.wet)]
        self.weights = [ops.minimum(x, ONE) for x in wets]
        faces = zip(self.outward, self.weights, strict=True)
        self.speed = reduce(ops.maximum, [ops.scale(abs(x), by, RATE_BITS) for x, by in faces])
        self._moving = self.passable & (self.speed > grid.velocity(_CALM))
        self._fresh = freshness(ops, planes)

    def lively(self) -> Array:
        """Where a network has any say. Elsewhere the world can come exactly to rest."""
        return self._moving & (self._fresh > 0)

    def say(self) -> Array:
        """How much, in 2^-16."""
        return self.ops.minimum(
            briskness(self.ops, self.speed, _CALM, _BRISK, self.grid), self._fresh
        )

    def stirred(self) -> Array:
        """The next value of that plane."""
        return stirred(self.ops, self.planes, self.speed, _CALM, self.grid)

    def beside(self, x: Array) -> list[Array]:
        """The values in the four neighbours."""
        return [self.ops.shift(x, *way) for way in WAYS]

    def brought(self, x: Array) -> Array:
        """How the flows into a cell would change a small number that matter carries along."""
        ops = self.ops
        inward = [
            ops.scale(ops.maximum(-flow, 0), 1, UNIT_BITS - INPUT_BITS) for flow in self.outward
        ]
        gains = [flow * (theirs - x) for flow, theirs in zip(inward, self.beside(x), strict=True)]
        return ops.scale(total(gains, None), 1, INPUT_BITS)


def _halved(ops: Ops, x: Array) -> Array:
    return ops.scale(x, 1, 1)


def _block(ops: Ops, x: Array) -> Values:
    """A feature in all nine cells. The cell's own comes first."""
    sums, gaps = (
        _halved(ops, ahead(ops, x, STEPS[1]) + sign * behind(ops, x, STEPS[1])) for sign in (1, -1)
    )

    def column(y: Array) -> list[Array]:
        return [y, behind(ops, y, STEPS[0]), ahead(ops, y, STEPS[0])]

    return Values(column(x) + column(sums), column(gaps))


def _cross(ops: Ops, values: Sequence[Array], bits: int, odd: bool = False) -> Values:
    """A value for each of `WAYS`, of which 2^bits reads as 1."""
    up, down, left, right = values
    same = [linear(ops, up, bits), linear(ops, down, bits), linear(ops, left + right, bits + 1)]
    other = [linear(ops, right - left, bits + 1)]
    return Values(other, same) if odd else Values(same, other)


def _walls(s: Surroundings) -> Values:
    ops = s.ops
    pore = ops.where(s.passable, ops.maximum(FULL - s.planes["bed"], 0), 0)
    return _block(ops, ops.scale(pore, 1, FULL_BITS - INPUT_BITS))


def _shear(s: Surroundings) -> Values:
    """How much faster the four neighbours move, downward and to the right."""
    up, down, left, right = s.outward
    found = [
        _cross(s.ops, [x - twice for x in s.beside(twice)], UNIT_BITS - 1, odd)
        for twice, odd in ((down - up, False), (right - left, True))
    ]
    return joined(found)


def _pressure(s: Surroundings) -> Values:
    """It tells matter that falls freely from matter that rests on something, or hits it."""
    ops, own, gaps = s.ops, s.planes["pressure"], []
    factor = round(2**12 / (_STEEPEST * s.grid.gravity))
    for theirs, admits in zip(s.beside(own), s.beside(s.cells.admits), strict=True):
        gap = ops.where(admits > 0, clip(ops, theirs - own, -UNIT // 8, UNIT // 8), 0)
        gaps.append(ops.scale(gap, factor, 12))
    return _cross(ops, gaps, UNIT_BITS)


def _matter(s: Surroundings) -> Values:
    ops, cells = s.ops, s.cells
    values = (
        (s.own.dense_inertia, MASS_BITS + 1),
        (cells.viscosity, RATE_BITS),
        (cells.powder, FULL_BITS),
    )
    return Values([linear(ops, x, bits) for x, bits in values], [])


def _unlike(s: Surroundings) -> Values:
    """How different each neighbour's mix of liquids and powders is."""
    down, side = (total([abs(x) for x in rise.values()], s.speed * 0) for rise in s.own.rises)
    up, left = behind(s.ops, down, STEPS[0]), behind(s.ops, side, STEPS[1])
    return _cross(s.ops, [up, down, left, side], RATE_BITS + 1)


# By name: how many features there are, and what makes them.
FEATURES: dict[str, tuple[int, Callable[[Surroundings], Values]]] = {
    "wet": (9, lambda s: _block(s.ops, s.ops.scale(s.wet, 1, UNIT_BITS - INPUT_BITS))),
    "walls": (9, _walls),
    "flow": (4, lambda s: _cross(s.ops, s.outward, UNIT_BITS - 1)),
    "shear": (8, _shear),
    "pressure": (4, _pressure),
    "matter": (3, _matter),
    "unlike": (4, _unlike),
}

# What a fully open gate adds on one face, outward, in the units of `transport.Steering`.
DRIVES: dict[str, Callable[[Surroundings], Array]] = {
    "lean": lambda s: s.speed * 0 + ONE,
    "swap": lambda s: s.ops.scale(s.speed, 1, UNIT_BITS - RATE_BITS),
    "sort": lambda s: s.speed * 0 + 2 * ONE,
    "pull": lambda s: s.ops.scale(s.speed, 1, 4) + round(s.grid.gravity * UNIT),
}
