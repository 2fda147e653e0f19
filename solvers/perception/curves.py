"""Smooth curves in integers, so that an 11-bit network can span many powers of ten."""

from solvers.ops import Array, Ops, clip

INPUT_BITS = 10  # a feature counts in 2^-10
INPUT_TOP = 1 << INPUT_BITS
_HALVINGS = (16, 8, 4, 2, 1)
_LOG_TOP_BITS = 30
POWER_BITS = 12  # `power_of_two` takes and gives multiples of 2^-12
# A parabola of this height, in 2^-10, bends a straight line to within 1% of either curve.
_BEND = 353


def linear(ops: Ops, x: Array, bits: int) -> Array:
    """x / 2^bits as a feature, held from −1 to 1."""
    return clip(ops, ops.scale(x, 1, bits - INPUT_BITS), -INPUT_TOP, INPUT_TOP)


def saturating(ops: Ops, x: Array, knee: int) -> Array:
    """x / (|x| + knee) as a feature: sharp near zero, and never past ±1."""
    return ops.divide(ops.wide(x) * INPUT_TOP, abs(x) + knee)


def logarithm(ops: Ops, x: Array) -> Array:
    """log2(x) / 16 − 1 as a feature, for narrow x. It is held from 1 to 2^30."""
    x = clip(ops, x, 1, (1 << _LOG_TOP_BITS) - 64)
    whole: Array = (_LOG_TOP_BITS - 1) * INPUT_TOP
    for bits in _HALVINGS:
        small = x < 1 << (_LOG_TOP_BITS - bits)
        x, whole = x * ops.where(small, 1 << bits, 1), whole - ops.where(small, bits * INPUT_TOP, 0)
    part = ops.scale(x, INPUT_TOP, _LOG_TOP_BITS - 1) - INPUT_TOP
    bend = ops.scale(part * (INPUT_TOP - part), _BEND, 20)
    return ops.scale(whole + part + bend, 1, 4) - INPUT_TOP


def power_of_two(ops: Ops, x: Array) -> Array:
    """2^x, wide, for x from 0 to under 31."""
    one = 1 << POWER_BITS
    whole: Array = 1
    for bits in _HALVINGS:
        large = x >= bits * one
        x, whole = x - ops.where(large, bits * one, 0), whole * ops.where(large, 1 << bits, 1)
    return ops.wide(one + x - ops.scale(x * (one - x), _BEND, 10 + POWER_BITS)) * whole
