"""A sparse network of exact integers: a few units, each of which weighs a few earlier values.

Nothing in it is rounded to 11 bits, so it can hold a sharp threshold or a rate to six figures. Its
weights are compiled into the kernel, where a weight that is not there costs nothing.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

from solvers.errors import Error
from solvers.ops import Array, Ops, clip, total
from solvers.settings import between

UNIT_BITS = 22  # a ramp's top, and about the largest value that a unit had in training
UNIT_TOP = 1 << 26  # a hinge, and each factor of a product, is held within this
EXACT = 1 << 53  # every sum is proved to stay under this
MAX_SHIFT = 40
MAX_UNITS = 256

Kind = Literal["hinge", "ramp", "product", "sum"]
BOUNDS = {"hinge": UNIT_TOP, "ramp": 1 << UNIT_BITS, "product": UNIT_TOP**2 >> UNIT_BITS}


@dataclass(frozen=True)
class Sum:
    """Σ weight × source / 2^shift. The sources count the net's inputs, and then its units."""

    sources: tuple[Annotated[int, between(0, 1 << 16)], ...]
    weights: tuple[Annotated[int, between(-EXACT, EXACT)], ...]
    shift: Annotated[int, between(0, MAX_SHIFT)]


@dataclass(frozen=True)
class Unit:
    """A hinge is its sum where that is positive, and a ramp is that up to 1. A product has two."""

    kind: Kind
    sums: tuple[Sum, ...]


@dataclass(frozen=True)
class Net:
    """What one field's flow through a face is, or its change in a cell."""

    field: str
    place: Literal["face", "cell"]
    inputs: tuple[str, ...]  # by the names in `nca.rules.readings`
    units: tuple[Unit, ...]  # the last is the result: a plain sum
    # With a user's own module, every unit is a sum. The module sees them, and gates them.
    gated: Annotated[int, between(0, 1 << 40)] = 0  # what an open gate on a sum of 1 then gives

    @property
    def size(self) -> int:
        """How many weights it has."""
        return sum([len(x.weights) for unit in self.units for x in unit.sums])


def check_net(net: Net, bounds: Sequence[int]) -> None:
    """Refuse a net that is malformed, or that inputs within these bounds could overflow."""
    kinds, bounds = [unit.kind for unit in net.units], list(bounds)
    if not 0 < len(kinds) <= MAX_UNITS or kinds[-1] != "sum":
        raise Error(f"a net has up to {MAX_UNITS} units, and ends in a sum")
    if kinds.count("sum") != (len(kinds) if net.gated else 1):
        raise Error("a net has a sum in the wrong place")
    for unit in net.units:
        if len(unit.sums) != 1 + (unit.kind == "product"):
            raise Error(f"a {unit.kind} has the wrong number of sums")
        for x in unit.sums:
            if len(x.sources) != len(x.weights) or max(x.sources, default=0) >= len(bounds):
                raise Error("a unit must have one weight for each source, and read no later unit")
            if sum(abs(w) * bounds[i] for i, w in zip(x.sources, x.weights, strict=True)) >= EXACT:
                raise Error("its weights are too large to give exact sums")
        bounds += [BOUNDS[unit.kind]] if unit.kind in BOUNDS else []


def sums_of(ops: Ops, net: Net, read: Callable[[str], Array], zero: Array) -> list[Array]:
    """Its plain sums, as wide values. An input may be a plain integer, which then folds away."""
    values, sums = [read(name) for name in net.inputs], []
    for unit in net.units:
        first, *others = [_sum(ops, x, values) for x in unit.sums]
        if unit.kind == "sum":
            sums.append(ops.wide(zero) + first if isinstance(first, int) else ops.wide(first))
        elif unit.kind == "product":
            x, y = [_held(ops, x, -UNIT_TOP, UNIT_TOP) for x in (first, *others)]
            values.append(_product(ops, x, y, UNIT_BITS))
        else:
            values.append(_held(ops, first, 0, BOUNDS[unit.kind]))
    return sums


def _sum(ops: Ops, x: Sum, values: Sequence[Array]) -> Array:
    pairs = [(values[i], weight) for i, weight in zip(x.sources, x.weights, strict=True)]
    fixed = sum([value * weight for value, weight in pairs if isinstance(value, int)])
    pairs = [(value, weight) for value, weight in pairs if not isinstance(value, int)]
    if not pairs:
        return _product(ops, fixed, 1, x.shift)
    if len(pairs) == 1 and not fixed:
        return _product(ops, *pairs[0], x.shift)
    terms = [ops.wide(value) * weight for value, weight in pairs]
    return _product(ops, total([*terms, *[fixed] * bool(fixed)], 0), 1, x.shift)


def _product(ops: Ops, x: Array, y: Array, bits: int) -> Array:
    """x × y / 2^bits, rounded toward zero, in as few operations as they allow."""
    x, y = (y, x) if isinstance(x, int) else (x, y)
    if not isinstance(y, int):
        return ops.scale(ops.wide(x) * ops.wide(y), 1, bits)
    if isinstance(x, int):
        return x * y >> bits if x * y >= 0 else -(-x * y >> bits)
    if y in (0, 1 << bits):
        return x if y else 0
    return ops.scale(ops.wide(x), y, bits)


def _held(ops: Ops, x: Array, low: int, high: int) -> Array:
    return min(max(x, low), high) if isinstance(x, int) else clip(ops, x, low, high)
