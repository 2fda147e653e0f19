"""Each traced operation as vector instructions.

Narrow values are int32 lanes. Wide values are integers held in doubles, which is exact below 2^53;
most CPUs can neither multiply nor divide vectors of int64.
"""

from collections.abc import Container, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from llvmlite import ir

from solvers.machine_code import FEATURES
from solvers.trace.facts import exponent_of
from solvers.trace.nodes import BOOL, NARROW, REAL, WIDE, Node

LANES = 16 if "+avx512bw" in FEATURES else 8

I8, I32, I64 = ir.IntType(8), ir.IntType(32), ir.IntType(64)
F32, F64 = ir.FloatType(), ir.DoubleType()
INTS, LONGS = ir.VectorType(I32, LANES), ir.VectorType(I64, LANES)
FLOATS, DOUBLES = ir.VectorType(F32, LANES), ir.VectorType(F64, LANES)
TYPES = {BOOL: ir.VectorType(ir.IntType(1), LANES), NARROW: INTS, WIDE: DOUBLES, REAL: FLOATS}

_EXACT = ("contract", "nsz")  # neither can change the value of an exact integer

Register = Any  # an llvmlite value


def constant(kind: ir.VectorType, value: float) -> Register:
    """The same number in every lane."""
    number = int(value) if isinstance(kind.element, ir.IntType) else float(value)
    return ir.Constant(kind, [ir.Constant(kind.element, number)] * kind.count)


def broadcast(code: ir.IRBuilder, scalar: Register) -> Register:
    """A run-time number in every lane."""
    blank = ir.Constant(ir.VectorType(scalar.type, LANES), ir.Undefined)
    return code.shuffle_vector(code.insert_element(blank, scalar, I32(0)), blank, constant(INTS, 0))


def any_lane(code: ir.IRBuilder, mask: Register) -> Register:
    """Whether the mask holds in any lane."""
    bits = ir.IntType(LANES)
    return code.icmp_unsigned("!=", code.bitcast(mask, bits), bits(0))


def prefetch(code: ir.IRBuilder, pointer: Register, write: bool, level: int = 2) -> None:
    """Ask for a line to be brought into one level of the cache. Any address is safe."""
    kind = ir.FunctionType(ir.VoidType(), [pointer.type, I32, I32, I32])
    function = code.module.globals.get("llvm.prefetch.p0")
    function = function or ir.Function(code.module, kind, "llvm.prefetch.p0")
    code.call(function, [pointer, I32(int(write)), I32(4 - level), I32(1)])


@contextmanager
def loop(
    code: ir.IRBuilder,
    start: Register,
    end: Register,
    step: int,
    carried: Sequence[Register] = (),
    unroll: bool = True,
) -> Iterator[tuple[Register, list[Register]]]:
    """A loop that runs at least once. The body replaces the `carried` values in their list."""
    entry, body = code.block, code.append_basic_block()
    code.branch(body)
    code.position_at_end(body)
    phis = [code.phi(x.type) for x in (start, *carried)]
    values = phis[1:]
    yield phis[0], values
    following, after = code.add(phis[0], I64(step)), code.append_basic_block()
    for phi, first, later in zip(phis, (start, *carried), (following, *values), strict=True):
        phi.add_incoming(first, entry)
        phi.add_incoming(later, code.block)
    branch = code.cbranch(code.icmp_signed("<", following, end), body, after)
    if not unroll:
        hint = code.module.add_metadata(["llvm.loop.unroll.disable"])
        # A loop's metadata must begin with a reference to itself.
        hints = ir.MDValue(code.module, [hint, hint], name=str(len(code.module.metadata)))
        hints.operands = (hints, hint)
        branch.set_metadata("llvm.loop", hints)
    code.position_at_end(after)


def operation(
    code: ir.IRBuilder, node: Node, args: Sequence[Register], unsigned: Container[int] = ()
) -> Register:
    """The value of a node that is plain arithmetic. `unsigned` are the nodes never below zero."""
    wide, signed = node.kind == WIDE, [arg.number not in unsigned for arg in node.args]
    match node.op:
        case "constant":
            return constant(TYPES[node.kind], node.detail)
        case "pick":
            return args[0][node.detail]
        case "add" | "sub" | "mul":
            if wide or node.kind == REAL:
                return getattr(code, f"f{node.op}")(*args, flags=_EXACT)
            return getattr(code, node.op)(*args)
        case "and" | "or":
            return getattr(code, f"{node.op}_")(*args)
        case "compare":
            return _compare(code, node.detail, *args)
        case "minimum" | "maximum":
            return _choose(code, "<" if node.op == "minimum" else ">", *args)
        case "where":
            return code.select(*args)
        case "cast" if wide:
            return code.sitofp(args[0], DOUBLES)
        case "cast":
            # The conversion rounds toward zero itself, so it need not wait for a rounding.
            rounded = isinstance(args[0], ir.CallInstr) and "trunc" in args[0].callee.name
            return code.fptosi(args[0].args[0] if rounded else args[0], INTS)
        case "shrink" if wide:
            factor, bits = node.detail
            return call(code, "trunc", code.fmul(args[0], constant(DOUBLES, factor * 2.0**-bits)))
        case "shrink":
            divide = code.sdiv if signed[0] else code.udiv
            return divide(args[0], constant(INTS, 1 << node.detail[1]))
        case "scale":
            return _scale(code, node, args, signed)
        case "divide":
            return code.fptosi(code.fdiv(*args), INTS)
        case "quotient":
            return code.fdiv(*args)
        case "root" if node.kind == REAL:
            return call(code, "sqrt", *args)
        case "root":
            return code.fptosi(call(code, "sqrt", *args), INTS)
        case "portion":
            return _portion(code, args[0], args[1], args[2], bool(exponent_of(node.args[1])))
    raise NotImplementedError(node.op)


def wide_from_memory(code: ir.IRBuilder, stored: Register) -> Register:
    """int64 from 0 to 2^52 as doubles: in that range, 2^52 + x has x as its mantissa."""
    offset = constant(DOUBLES, 2.0**52)
    return code.fsub(code.bitcast(code.or_(stored, code.bitcast(offset, LONGS)), DOUBLES), offset)


def wide_to_memory(code: ir.IRBuilder, value: Register) -> Register:
    """The reverse of `wide_from_memory`."""
    shifted = code.bitcast(code.fadd(value, constant(DOUBLES, 2.0**52)), LONGS)
    return code.and_(shifted, constant(LONGS, 2**52 - 1))


def _compare(code: ir.IRBuilder, relation: str, x: Register, y: Register) -> Register:
    whole = isinstance(x.type.element, ir.IntType)
    return (code.icmp_signed if whole else code.fcmp_ordered)(relation, x, y)


def _choose(code: ir.IRBuilder, relation: str, x: Register, y: Register) -> Register:
    return code.select(_compare(code, relation, x, y), x, y)


def clamp(code: ir.IRBuilder, x: Register, top: int) -> Register:
    """x, held from 0 to `top`."""
    return _choose(code, "<", _choose(code, ">", x, constant(x.type, 0)), constant(x.type, top))


def call(code: ir.IRBuilder, name: str, *args: Register) -> Register:
    """One of LLVM's intrinsics on vectors of floats or doubles."""
    kind = args[0].type
    full_name = f"llvm.{name}.v{LANES}{'f64' if kind == DOUBLES else 'f32'}"
    function = code.module.globals.get(full_name) or ir.Function(
        code.module, ir.FunctionType(kind, [kind] * len(args)), full_name
    )
    return code.call(function, args)


def _scale(
    code: ir.IRBuilder, node: Node, args: Sequence[Register], signed: Sequence[bool]
) -> Register:
    """Narrow x × factor / 2^bits, from 64-bit products of the even lanes and of the odd."""
    pairs, zero, bits = ir.VectorType(I64, LANES // 2), constant(INTS, 0), node.detail
    sizes = [
        _choose(code, ">", x, code.sub(zero, x)) if own else x
        for x, own in zip(args, signed, strict=True)
    ]
    if (factor := node.args[1]).op == "constant" and abs(factor.detail) < 1 << bits <= 1 << 32:
        # The results then lie in the products' upper halves, and need no shift.
        sizes[1], bits = constant(INTS, abs(factor.detail) << (32 - bits)), 32
    low, half = constant(pairs, 2**32 - 1), constant(pairs, 32)
    a, b = (code.bitcast(x, pairs) for x in sizes)
    even = code.mul(code.and_(a, low), code.and_(b, low))
    odd = code.mul(code.lshr(a, half), code.lshr(b, half))
    if bits == 32:
        lanes = [(lane | 1) + LANES * (lane % 2) for lane in range(LANES)]
    else:
        even = code.lshr(even, constant(pairs, bits))
        odd = code.shl(odd, constant(pairs, 32 - bits))
        lanes = [lane + LANES * (lane % 2) for lane in range(LANES)]
    size = code.shuffle_vector(*(code.bitcast(x, INTS) for x in (even, odd)), INTS(lanes))
    if not any(signed):
        return size
    sign = code.xor(*args) if all(signed) else args[signed.index(True)]
    return code.select(_compare(code, "<", sign, zero), code.sub(zero, size), size)


def _portion(
    code: ir.IRBuilder, x: Register, part: Register, whole: Register, exact: bool
) -> Register:
    """A guess that is off by one at most, mended by its exact remainder.

    If the product is `exact`, only the division rounds, so the guess is never too small.
    """
    product, one = code.fmul(x, part), constant(DOUBLES, 1)
    guess = call(code, "floor", code.fdiv(product, whole))
    rest = call(code, "fma", code.fneg(guess), whole, product)
    if not exact:
        rest = code.fadd(rest, call(code, "fma", x, part, code.fneg(product)))
        guess = code.select(_compare(code, ">=", rest, whole), code.fadd(guess, one), guess)
    over = _compare(code, "<", rest, constant(DOUBLES, 0))
    return code.select(over, code.fsub(guess, one), guess)
