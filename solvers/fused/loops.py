"""The loops of a kernel, which advances one rectangular window of one world by one tick.

A kernel takes one int64 table: the values in `HEADER`, the address of each plane that it reads, and
the address of each that it writes. The planes that it writes are the last ones that it reads,
and the very last of each is wide.
"""

from collections import ChainMap
from collections.abc import Container

from llvmlite import ir

from solvers.fused import dense
from solvers.fused import instructions as vector
from solvers.fused.instructions import I8, I32, I64, INTS, LANES, LONGS, TYPES, Register
from solvers.trace.nodes import BOOL, WIDE, Node
from solvers.trace.schedule import LEAVES, Schedule, Stage
from solvers.units import TILE_HEIGHT, TILE_WIDTH

HEADER = (
    *("top", "bottom", "left", "right"),  # the window; its columns are whole vectors
    "scratch",  # the address of this thread's rings
    # Addresses of a byte for each tile. The kernel sets the first where anything changed, and the
    # second where liquid or powder was not at rest. Where the third is 0, it takes them to be.
    *("changed", "stirred", "lively"),
    "flags",  # the address of a bit for each cell, set where it may convert
    *("height", "width", "pitch", "tile_columns", "parameters", "weights"),
)
WINDOW_WIDTH = 32 * LANES  # so that the rings fit in the second-level cache
_MARGIN = 2 * LANES  # one vector of halo, and one more that only shifted loads touch
_CACHE_LINE = 64  # bytes
_AHEAD = 64  # cells
_RING_LENGTH = WINDOW_WIDTH + 2 * _MARGIN


def ring_layout(plan: Schedule) -> tuple[dict[int, int], dict[int, int], int]:
    """Each ring's offset, the bytes from one row to the next by ring size, and the total bytes.

    Rings of one size are interleaved, so that a row of all of them hangs on a single pointer.
    """
    stored = [node for stage in plan.stages for node in stage.stored]
    offsets, strides, start = {}, {}, 0
    for rows in sorted(set(plan.ring_rows.values())):
        size = 0
        for node in stored:
            if plan.ring_rows[node.number] == rows:
                offsets[node.number] = start + size + _MARGIN * _bytes(node)
                size += _RING_LENGTH * _bytes(node)
        strides[rows] = size
        start += rows * size
    return offsets, strides, start


class KernelWriter:
    """Writes one schedule, which reads so many planes. `unsigned` nodes are never negative."""

    def __init__(self, plan: Schedule, planes: int, unsigned: Container[int] = ()) -> None:
        self.plan, self.planes, self.unsigned = plan, planes, unsigned
        self.offsets, self.strides, _ = ring_layout(plan)
        # Where the code being written is: its stage, row, column, and the values it has so far.
        self.stage = 0
        self.y = self.x = self.cell = I64(0)
        self.values: ChainMap[int, Register] = ChainMap()

    def write(self, code: ir.IRBuilder, table: Register, *unused: Register) -> None:
        """The loop down the window, with each stage's loop along its own row inside it."""
        self.code, stages, end = code, self.plan.stages, len(HEADER) + self.planes
        entries = [self._load(table, I64(8 * i), I64) for i in range(end + len(self.plan.outputs))]
        self.given = given = dict(zip(HEADER, entries, strict=False))
        self.sources, self.targets = entries[len(HEADER) : end], entries[end:]
        self.values = ChainMap()
        for node in self.plan.outputs[0].tracer.nodes:
            if node.number in self.plan.stage_of and _is_uniform(node):
                self._value(node)
        self.uniform = self.values.maps[0]
        first = code.add(given["top"], I64(min(s.lag - s.above for s in stages)))
        last = code.add(given["bottom"], I64(max(s.lag + s.below for s in stages)))
        with vector.loop(code, first, last, 1) as (row, _):
            for self.stage, stage in enumerate(stages):
                self.y = code.sub(row, I64(stage.lag))
                top = code.sub(given["top"], I64(stage.above))
                bottom = code.add(given["bottom"], I64(stage.below))
                with code.if_then(self._within(self.y, top, bottom)):
                    self._write_row(stage)

    def _write_row(self, stage: Stage) -> None:
        code, given = self.code, self.given
        halo = I64(LANES if stage.beside else 0)
        left, right = code.sub(given["left"], halo), code.add(given["right"], halo)
        on_map = self._within(self.y, I64(0), given["height"])
        with vector.loop(code, left, right, LANES) as (self.x, _):
            self.values = ChainMap({}, self.uniform)
            self.cell = code.add(code.mul(self.y, given["pitch"]), self.x)
            if stage is self.plan.stages[-1]:
                self._write_outputs()
                return
            inside = code.and_(on_map, self._within(self.x, I64(0), given["width"]))
            with code.if_else(inside, likely=True) as (then, otherwise):
                with then:
                    for node in stage.stored:
                        self._keep(node, self._value(node))
                with otherwise:
                    self._clear(stage, self.x)
        # Beyond the edge every value is zero, and the edge may fall within a vector.
        with code.if_then(self._within(given["width"], left, right)):
            self._clear(stage, given["width"])

    def _streamed(self, plane: Register, node: Node, write: bool = False) -> Register:
        """A node's offset in a plane. There are too many for a CPU to fetch ahead by itself."""
        code, size = self.code, _bytes(node)
        offset = code.mul(self.cell, I64(size))
        for line in range(size * _AHEAD, size * (_AHEAD + LANES), _CACHE_LINE):
            vector.prefetch(code, self._pointer(plane, code.add(offset, I64(line)), I8), write, 1)
        return offset

    def _write_outputs(self) -> None:
        code, given = self.code, self.given
        columns = code.add(
            vector.broadcast(code, code.trunc(self.x, I32)), ir.Constant(INTS, list(range(LANES)))
        )
        width = vector.broadcast(code, code.trunc(given["width"], I32))
        changed = vector.constant(TYPES[BOOL], 0)
        olds = self.sources[-len(self.targets) :]
        for node, old, new in zip(self.plan.outputs, olds, self.targets, strict=True):
            value = self._value(node)
            if node.kind == WIDE:
                value = vector.wide_to_memory(code, value)
            offset = self._streamed(new, node, write=True)
            self._streamed(old, node)
            before = self._load(old, offset, value.type)
            self._store(new, offset, value)
            changed = code.or_(changed, code.icmp_signed("!=", before, value))
        changed = code.and_(changed, code.icmp_signed("<", columns, width))
        with code.if_then(vector.any_lane(code, changed)):
            self._store(given["changed"], self._tile(), I8(1))

    def _stir(self, mask: Register) -> None:
        """Note that this tile is not at rest. A halo holds scraps, so it does not count."""
        code, given = self.code, self.given
        own = code.and_(
            self._within(self.y, given["top"], given["bottom"]),
            self._within(self.x, given["left"], given["right"]),
        )
        with code.if_then(code.and_(own, vector.any_lane(code, mask))):
            self._store(given["stirred"], self._tile(), I8(1))

    def _tile(self) -> Register:
        code = self.code
        row = code.mul(code.udiv(self.y, I64(TILE_HEIGHT)), self.given["tile_columns"])
        return code.add(row, code.udiv(self.x, I64(TILE_WIDTH)))

    def _value(self, node: Node) -> Register:
        if node.number not in self.values:
            made_earlier = node.op not in LEAVES and self.plan.stage_of[node.number] < self.stage
            self.values[node.number] = (
                self._recall(node, 0, 0) if made_earlier else self._make(node)
            )
        return self.values[node.number]

    def _make(self, node: Node) -> Register:
        code = self.code
        match node.op:
            case "parameter":
                return self._number("parameters", I64(node.detail), TYPES[node.kind].element)
            case "plane":
                offset = self._streamed(self.sources[node.detail], node)
                if node.kind != WIDE:
                    return self._load(self.sources[node.detail], offset, TYPES[node.kind])
                stored = self._load(self.sources[node.detail], offset, LONGS)
                return vector.wide_from_memory(code, stored)
            case "shift":
                return self._recall(node.args[0], *node.detail)
            case "lively":
                flag = self._load(self.given["lively"], self._tile(), I8)
                return vector.broadcast(code, code.icmp_unsigned("!=", flag, I8(0)))
            case "stir":
                self._stir(self._value(node.args[0]))
                return self._value(node.args[1])
            case "flag":
                bits = code.bitcast(self._value(node.args[0]), ir.IntType(LANES))
                self._store(self.given["flags"], code.udiv(self.cell, I64(8)), bits)
                return self._value(node.args[1])
            case "when":
                return self._branch(node)
        args = [self._value(arg) for arg in node.args]
        if node.op == "perceptron":
            return dense.perceptron(code, node, args, lambda i: self._number("weights", i, I32))
        return vector.operation(code, node, args, self.unsigned)

    def _branch(self, node: Node) -> list[Register]:
        """Jump over the computation when no lane needs it."""
        code, mask = self.code, self._value(node.args[0])
        defaults = [self._value(arg) for arg in node.defaults]
        skipped = code.block
        with code.if_then(vector.any_lane(code, mask)):
            self.values = self.values.new_child()
            results = [self._value(arg) for arg in node.results]
            self.values, taken = self.values.parents, code.block
        merged = [code.phi(default.type) for default in defaults]
        for phi, result, default in zip(merged, results, defaults, strict=True):
            phi.add_incoming(result, taken)
            phi.add_incoming(default, skipped)
        return merged

    def _slot(self, node: Node, dy: int, x: Register) -> Register:
        """The offset in the scratch space of a stored node's value at (y + dy, x)."""
        code, rows = self.code, self.plan.ring_rows[node.number]
        row = code.mul(code.and_(code.add(self.y, I64(dy)), I64(rows - 1)), I64(self.strides[rows]))
        column = code.mul(code.sub(x, self.given["left"]), I64(_bytes(node)))
        return code.add(code.add(row, column), I64(self.offsets[node.number]))

    def _keep(self, node: Node, value: Register) -> None:
        value = self.code.sext(value, INTS) if node.kind == BOOL else value
        self._store(self.given["scratch"], self._slot(node, 0, self.x), value)

    def _clear(self, stage: Stage, x: Register) -> None:
        for node in stage.stored:
            zero = vector.constant(LONGS if node.kind == WIDE else INTS, 0)
            self._store(self.given["scratch"], self._slot(node, 0, x), zero)

    def _recall(self, node: Node, dy: int, dx: int) -> Register:
        offset = self.code.add(self._slot(node, dy, self.x), I64(dx * _bytes(node)))
        if node.kind != BOOL:
            return self._load(self.given["scratch"], offset, TYPES[node.kind])
        stored = self._load(self.given["scratch"], offset, INTS)
        return self.code.icmp_signed("<", stored, vector.constant(INTS, 0))

    def _number(self, table: str, index: Register, kind: ir.Type) -> Register:
        offset = self.code.mul(index, I64(4))
        return vector.broadcast(self.code, self._load(self.given[table], offset, kind))

    def _pointer(self, address: Register, offset: Register, kind: ir.Type) -> Register:
        start = self.code.inttoptr(address, I8.as_pointer())
        return self.code.bitcast(self.code.gep(start, [offset]), kind.as_pointer())

    def _load(self, address: Register, offset: Register, kind: ir.Type) -> Register:
        return self.code.load(self._pointer(address, offset, kind), align=1)

    def _store(self, address: Register, offset: Register, value: Register) -> None:
        self.code.store(value, self._pointer(address, offset, value.type), align=1)

    def _within(self, x: Register, start: Register, end: Register) -> Register:
        code = self.code
        return code.and_(code.icmp_signed(">=", x, start), code.icmp_signed("<", x, end))


def _is_uniform(node: Node) -> bool:
    """Whether it is the same in every cell, and so is made once, ahead of the loops."""
    return node.op == "parameter" or (node.op == "cast" and node.args[0].op == "parameter")


def _bytes(node: Node) -> int:
    return 8 if node.kind == WIDE else 4
