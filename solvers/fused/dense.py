"""A network's layers as vector instructions, two 16-bit inputs at a time."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
from llvmlite import ir

from solvers.fused.instructions import I32, I64, INTS, LANES, Register, clamp, constant, loop
from solvers.trace.nodes import Node

_ACCUMULATORS = 12  # sums at a time: enough to keep the multipliers busy, and they fit in registers
_UNROLLED = 100  # products. A longer layer is a loop, or it would be too long for the CPU to decode
_HALVES = ir.VectorType(ir.IntType(16), 2 * LANES)

Weight = Callable[[Register], Register]  # from a place in the weights to that word, in every lane


def perceptron(
    code: ir.IRBuilder, node: Node, inputs: Sequence[Register], weight: Weight
) -> list[Register]:
    """Each layer in turn."""
    offset, (*hidden, last) = node.detail
    pairs = [paired(code, *both) for both in _in_twos(inputs)]
    for width, shift, top in hidden:
        sums = _sums(code, pairs, weight, offset, width)
        offset += width * (1 + len(pairs))
        pairs = [_activated(code, *both, shift, top) for both in _in_twos(sums)]
    return layer(code, pairs, weight, offset, *last)


def paired(code: ir.IRBuilder, low: Register, high: Register) -> Register:
    """Two values that fit 16 bits, in one word."""
    return _joined(code, low, code.shl(high, constant(INTS, 16)))


def layer(
    code: ir.IRBuilder,
    pairs: Sequence[Register],
    weight: Weight,
    offset: int,
    width: int,
    shift: int,
    top: int,
) -> list[Register]:
    """Sums that drop `shift` bits and are clamped from 0 to `top`. See `nca.layers.packed`."""
    sums = _sums(code, pairs, weight, offset, width)
    return [clamp(code, code.ashr(x, constant(INTS, shift)), top) for x in sums]


def _in_twos(values: Sequence[Register]) -> Iterator[tuple[Register, Register]]:
    return zip(values[::2], [*values[1::2], constant(INTS, 0)], strict=False)


def _joined(code: ir.IRBuilder, low: Register, high: Register) -> Register:
    """The lower half of one word, and the upper half of another."""
    return code.or_(code.and_(low, constant(INTS, 0xFFFF)), code.and_(high, constant(INTS, -65536)))


def _activated(code: ir.IRBuilder, low: Register, high: Register, shift: int, top: int) -> Register:
    """Two sums as a pair of activations. Shifted, they fit 16 bits, so one clamp serves both."""
    assert 9 <= shift <= 16  # a sum is under 2^24
    halves = code.ashr(low, constant(INTS, shift)), code.shl(high, constant(INTS, 16 - shift))
    return code.bitcast(clamp(code, code.bitcast(_joined(code, *halves), _HALVES), top), INTS)


def _sums(
    code: ir.IRBuilder, pairs: Sequence[Register], weight: Weight, offset: int, width: int
) -> list[Register]:
    def add(sums: list[Register], units: range, x: Register, row: Register) -> None:
        for place, unit in enumerate(units):
            own = weight(code.add(row, I64(offset + width + unit)))
            sums[place] = code.add(sums[place], _paired_products(code, x, own))

    if looped := len(pairs) * width > _UNROLLED:
        with code.goto_entry_block():
            stack = code.alloca(INTS, len(pairs))
        for i, both in enumerate(pairs):
            code.store(both, code.gep(stack, [I64(i)]))
    found = []
    for part in np.array_split(range(width), -(-width // _ACCUMULATORS)):
        units = range(part[0], part[-1] + 1)
        sums = [weight(I64(offset + unit)) for unit in units]
        if looped:
            with loop(code, I64(0), I64(len(pairs)), 1, sums, unroll=False) as (row, sums):
                add(sums, units, code.load(code.gep(stack, [row])), code.mul(row, I64(width)))
        else:
            for i, both in enumerate(pairs):
                add(sums, units, both, I64(i * width))
        found += sums
    return found


def _paired_products(code: ir.IRBuilder, x: Register, y: Register) -> Register:
    """For each lane, the sum of the products of its two 16-bit halves. x86 has one instruction."""
    whole = ir.VectorType(I32, 2 * LANES)
    products = code.mul(*(code.sext(code.bitcast(v, _HALVES), whole) for v in (x, y)))
    lanes = (ir.Constant(INTS, list(range(first, 2 * LANES, 2))) for first in (0, 1))
    return code.add(*(code.shuffle_vector(products, products, chosen) for chosen in lanes))
