"""A network's layers as vector instructions, two 16-bit inputs at a time."""

from collections.abc import Callable, Sequence

import numpy as np
from llvmlite import ir

from solvers.fused.instructions import I32, I64, INTS, LANES, Register, clamp, constant, loop
from solvers.trace.nodes import Node

_ACCUMULATORS = 12  # sums at a time: enough to keep the multipliers busy, and they fit in registers

Weight = Callable[[Register], Register]  # from a place in the weights to that word, in every lane


def perceptron(
    code: ir.IRBuilder, node: Node, inputs: Sequence[Register], weight: Weight
) -> list[Register]:
    """Each layer in turn."""
    (offset, layers), values = node.detail, list(inputs)
    for width, shift, top in layers:
        values.append(constant(INTS, 0))
        pairs = [paired(code, *both) for both in zip(values[::2], values[1::2], strict=False)]
        values = layer(code, pairs, weight, offset, width, shift, top)
        offset += width * (1 + len(pairs))
    return values


def paired(code: ir.IRBuilder, low: Register, high: Register) -> Register:
    """Two values that fit 16 bits, in one word."""
    return code.or_(code.and_(low, constant(INTS, 0xFFFF)), code.shl(high, constant(INTS, 16)))


def layer(
    code: ir.IRBuilder,
    pairs: Sequence[Register],
    weight: Weight,
    offset: int,
    width: int,
    shift: int,
    top: int,
) -> list[Register]:
    """Sums that drop `shift` bits and are clamped from 0 to `top`. See `nca.layers.packed`.

    It is a true loop over the inputs: unrolled, it would be too long for the CPU to decode.
    """
    with code.goto_entry_block():
        stack = code.alloca(INTS, len(pairs))
    for i, both in enumerate(pairs):
        code.store(both, code.gep(stack, [I64(i)]))
    outputs = []
    for units in np.array_split(range(width), -(-width // _ACCUMULATORS)):
        biases = [weight(I64(offset + int(unit))) for unit in units]
        with loop(code, I64(0), I64(len(pairs)), 1, biases, unroll=False) as (i, sums):
            x, row = code.load(code.gep(stack, [i])), code.mul(i, I64(width))
            for place, unit in enumerate(units):
                own = weight(code.add(row, I64(offset + width + int(unit))))
                sums[place] = code.add(sums[place], _paired_products(code, x, own))
        outputs += [clamp(code, code.ashr(x, constant(INTS, shift)), top) for x in sums]
    return outputs


def _paired_products(code: ir.IRBuilder, x: Register, y: Register) -> Register:
    """For each lane, the sum of the products of its two 16-bit halves. x86 has one instruction."""
    halves, whole = ir.VectorType(ir.IntType(16), 2 * LANES), ir.VectorType(I32, 2 * LANES)
    products = code.mul(*(code.sext(code.bitcast(v, halves), whole) for v in (x, y)))
    lanes = (ir.Constant(INTS, list(range(first, 2 * LANES, 2))) for first in (0, 1))
    return code.add(*(code.shuffle_vector(products, products, chosen) for chosen in lanes))
