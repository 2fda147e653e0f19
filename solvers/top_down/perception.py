"""What a network can see round a face of a top-down map, and what it can steer there.

It looks downstream, so both faces of a cell are alike to it. Heights are in the local depth, and
velocities in the speed of its waves, so one network serves every depth and size of cell.
"""

from collections.abc import Callable, Sequence
from functools import reduce

from solvers.cells import Cells
from solvers.ops import Array, Ops, clip
from solvers.perception.curves import INPUT_BITS, INPUT_TOP, linear
from solvers.perception.steered import Values, briskness, freshness
from solvers.staggered import STEPS, UNIT, UNIT_BITS, Planes, ahead, behind, pair, passes
from solvers.top_down.floor import Floor
from solvers.top_down.liquid import CURRENT, bed_of, deepest, fall
from solvers.units import RATE_BITS

# m/s: a network has no say below the first, and all of it past the second
CALM, _BRISK = 0.03, 0.1
_SHALLOWEST = 0.02  # m: the least that heights are measured in
_SCALE_BITS = 20


class Reach:
    """Every face of one direction, with the four cells in line with it and those beside them."""

    def __init__(self, ops: Ops, cells: Cells, planes: Planes, floor: Floor, axis: int) -> None:
        self.ops, self.cells, self.floor, self.axis = ops, cells, floor, axis
        self.step, self.sideways = STEPS[axis], STEPS[1 - axis]
        self.open = [passes(ops, cells, step) for step in STEPS]
        self.velocities, bed = pair(planes, CURRENT), bed_of(cells, planes)
        self.falls = [
            ops.where(is_open, fall(ops, bed, cells.liquid, step, floor), 0)
            for is_open, step in zip(self.open, STEPS, strict=True)
        ]
        own, fresh = self.velocities[axis], freshness(ops, planes)
        fresh = ops.minimum(fresh, ahead(ops, fresh, self.step))
        self.say = ops.minimum(briskness(ops, abs(own), CALM, _BRISK, floor), fresh)
        self.forward, self.sign = own > 0, ops.where(own > 0, 1, -1)

        near = self.of_cells(cells.liquid)
        behind_it, _, ahead_of_it = self.of_faces(ops.where(self.open[axis], 1, 0))
        self.depths = [near[0] * behind_it, *near[1:3], near[3] * ahead_of_it]
        depth = reduce(ops.maximum, self.depths)
        self.depth = clip(ops, depth, floor.quanta(_SHALLOWEST), deepest(floor))
        self.wave = ops.root(ops.wide(self.depth) * round(floor.gravity * UNIT))
        whole = ops.wide(depth * 0 + (1 << _SCALE_BITS))
        self._per_depth = ops.divide(whole * (1 << 18), self.depth)
        self._per_wave = ops.divide(whole * UNIT, self.wave)

    def of_cells(self, x: Array) -> list[Array]:
        """Before the donor, in it, in the receiver, and beyond that."""
        dy, dx = self.step
        line = [self.ops.shift(x, n * dy, n * dx) if n else x for n in (-1, 0, 1, 2)]
        return self._downstream(line)

    def of_faces(self, x: Array) -> list[Array]:
        """On the face upstream, on this one, and on that downstream."""
        return self._downstream([behind(self.ops, x, self.step), x, ahead(self.ops, x, self.step)])

    def flanks(self, x: Array, outward: bool = False) -> Values:
        """For the donor and the receiver, a value on the two faces at its sides."""
        one, other = x, behind(self.ops, x, self.sideways)
        other = -other if outward else other
        even, odd = (self.of_cells(y)[1:3] for y in (one + other, one - other))
        return Values(even, odd)

    def height(self, x: Array, bits: int = 0) -> Array:
        """A feature that is 1 for 2^bits times the depth."""
        scaled = self.ops.scale(x, self._per_depth, _SCALE_BITS + 18 - INPUT_BITS + bits)
        return clip(self.ops, scaled, -INPUT_TOP, INPUT_TOP)

    def speed(self, x: Array, bits: int = 0) -> Array:
        """A feature that is 1 for 2^bits times the waves' speed."""
        scaled = self.ops.scale(x, self._per_wave, _SCALE_BITS + UNIT_BITS - INPUT_BITS + bits)
        return clip(self.ops, scaled, -INPUT_TOP, INPUT_TOP)

    def _downstream(self, line: Sequence[Array]) -> list[Array]:
        return [self.ops.where(self.forward, x, y) for x, y in zip(line, line[::-1], strict=True)]


def _each(change: Callable[[Array], Array], values: Values) -> Values:
    return Values(*[[change(x) for x in part] for part in values])


def _surface(s: Reach) -> Values:
    """How far it falls across the three faces in line, and out of the four at the sides."""
    along = [s.height(x * s.sign, -1) for x in s.of_faces(s.falls[s.axis])]
    even, odd = _each(s.height, s.flanks(s.falls[1 - s.axis], outward=True))
    return Values([*along, *even], odd)


def _walls(s: Reach) -> Values:
    along, sideways = (
        s.ops.where(s.open[i], 1 << (INPUT_BITS - 1), 0) for i in (s.axis, 1 - s.axis)
    )
    even, odd = s.flanks(sideways)
    return Values([*s.of_faces(along)[::2], *even], odd)


def _flow(s: Reach) -> Values:
    """Its own velocity, how much faster the faces round it are, and what crosses its flanks."""
    ops, own = s.ops, s.velocities[s.axis]
    before, _, after = s.of_faces(own)
    one, other = ahead(ops, own, s.sideways), behind(ops, own, s.sideways)
    gaps = [s.speed(x * s.sign, -1) for x in (before - own, after - own, one + other - 2 * own)]
    even, odd = _each(s.speed, s.flanks(s.velocities[1 - s.axis], outward=True))
    return Values([s.speed(abs(own)), *gaps, *even], [s.speed((one - other) * s.sign), *odd])


def _matter(s: Reach) -> Values:
    """How far a wave goes in a step, and how thick the liquid is."""
    thick = s.of_cells(s.cells.viscosity)[1]
    return Values([linear(s.ops, s.wave, UNIT_BITS - 2), linear(s.ops, thick, RATE_BITS)], [])


# By name: how many features there are, and what makes them.
FEATURES: dict[str, tuple[int, Callable[[Reach], Values]]] = {
    "depth": (4, lambda s: Values([s.height(x) for x in s.depths], [])),
    "surface": (7, _surface),
    "walls": (6, _walls),
    "flow": (9, _flow),
    "matter": (2, _matter),
}

# What a fully open gate adds, downstream, in the units of `liquid.Steering`.
DRIVES: dict[str, Callable[[Reach], Array]] = {
    "spill": lambda s: s.ops.scale(s.depth, s.wave, UNIT_BITS + 1),
    "pull": lambda s: s.ops.scale(s.wave, s.wave + abs(s.velocities[s.axis]), UNIT_BITS + 1),
}


def fastest(ops: Ops, planes: Planes) -> Array:
    """The liquid's speed at each cell's fastest face."""
    faces = zip(map(abs, pair(planes, CURRENT)), STEPS, strict=True)
    return ops.maximum(*[ops.maximum(x, behind(ops, x, step)) for x, step in faces])
