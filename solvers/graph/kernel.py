"""A program bound to its arrays and compiled, which can run a slice of its work at a time."""

import hashlib
import threading
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any, Protocol

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic

from solvers.fused.crew import share
from solvers.fused.engine import aligned
from solvers.fused.kernel import cached, mapped
from solvers.fused.windows import take_ticket
from solvers.graph.geometry import PADDING, Arrays
from solvers.graph.jit import compiled
from solvers.graph.loops import GraphWriter
from solvers.graph.ops import Program
from solvers.graph.trace import GraphTracer, TracedData, domain_of, plan_of
from solvers.properties import Properties

_PER_THREAD = 2048  # ports; a smaller graph is not worth another thread's sums
# In a pass's cost for each entry: about 200 µs, which pays for waking a thread, and about 30 µs.
_WORK_PER_THREAD, _WORK_PER_TASK = 4_000_000, 600_000
_WRITERS: dict[str, GraphWriter] = {}  # by key, while they compile
_LOCK = threading.Lock()


class Job(Protocol):
    """A program that reads the same arrays each time that it runs."""

    outputs: Arrays  # int64; whole once the last part has run

    def run(self, part: int = 0, parts: int = 1) -> None:
        """Do one part of the work. Run them in order, and change no input in between."""

    def run_on(self, start: int, end: int) -> None:
        """Fill in a range of the outputs, for a program that collects nothing."""


class FusedJob:
    """A `Job` as vector code, with the bits of numpy and torch."""

    def __init__(
        self,
        program: Program,
        arrays: Mapping[str, np.ndarray],
        properties: Properties,
        weights: np.ndarray | None = None,
        threads: int = 1,
    ) -> None:
        numbers: list[int] = []

        def slot(value: int) -> int:
            numbers.append(value)
            return len(numbers) - 1

        kinds = tuple((name, x.itemsize, x.ndim > 1) for name, x in sorted(arrays.items()))
        writer, self._kernel = _compiled(program, mapped(slot, properties), kinds)
        self._passes = writer.plan.passes
        self._sizes = sizes = {domain_of(name): x.shape[-1] for name, x in arrays.items()}
        self.outputs = {
            name: np.zeros(sizes[own.domain], np.int64)
            for own in self._passes
            for name, _ in own.outputs
        }
        self._threads = threads = min(threads, 1 + sizes["port"] // _PER_THREAD)
        # Each thread collects into sums of its own. They are integers, so their order is free.
        self._sums = [np.zeros((threads, len(own.sums), sizes["region"])) for own in self._passes]
        self._held: dict[tuple, np.ndarray] = {
            ("parameters",): np.array(numbers, np.int32),
            ("weights",): np.zeros(1, np.int32) if weights is None else weights,
            **{("kept", x): aligned(4 * sizes[x] * n) for x, n in writer.plan.words.items()},
            **{("output", name): x for name, x in self.outputs.items()},
            **{x: np.atleast_2d(arrays[x[1]])[x[2]] for x in writer.addresses if x[0] == "array"},
        }
        self._tables = np.zeros((threads, len(writer.addresses)), np.int64)
        for thread, table in enumerate(self._tables):
            for own, sums in zip(self._passes, self._sums, strict=True):
                for row, node in enumerate(own.sums):
                    self._held["sum", node.number] = sums[0, row]
                    self._held["own sum", node.number] = sums[thread, row]
            table[:] = [self._held[key].ctypes.data for key in writer.addresses]
        self._addresses = [table.ctypes.data for table in self._tables]
        self._work = sum(own.cost * sizes[own.domain] for own in self._passes)

    def run(self, part: int = 0, parts: int = 1) -> None:
        first, last = (self._work * x // parts for x in (part, part + 1))
        for index, own in enumerate(self._passes):
            size, sums = self._sizes[own.domain], self._sums[index]
            if last > 0 and first < own.cost * size:
                start = max(first // own.cost // PADDING * PADDING, 0)
                end = min(last // own.cost // PADDING * PADDING, size)
                if start == 0 and own.sums:
                    sums.fill(0)
                self._run(index, start, end)
                if end == size and own.sums:
                    for other in sums[1:]:
                        sums[0] += other
            first, last = first - own.cost * size, last - own.cost * size

    def run_on(self, start: int, end: int) -> None:
        self._run(0, start, end)

    def _run(self, index: int, start: int, end: int) -> None:
        cost = self._passes[index].cost
        threads = min(self._threads, 1 + cost * (end - start) // _WORK_PER_THREAD)
        if threads > 1:
            length = PADDING * (1 + _WORK_PER_TASK // cost // PADDING)
            job = (self._kernel.address, index, start, end, length, np.zeros(1, np.int64))
            share(_work, job, self._addresses[:threads])
        elif start < end:
            self._kernel.ctypes(self._addresses[0], index, start, end)

    def __reduce__(self) -> str:
        raise TypeError("a fused job holds raw addresses, and cannot be copied")


@cache
def _compiled(
    program: Program, layout: Properties, kinds: tuple[tuple[str, int, bool], ...]
) -> tuple[GraphWriter, Any]:
    """`layout` holds each property's parameter slot, and `kinds` (name, item bytes, is a table)."""
    tracer = GraphTracer()
    data = TracedData(tracer, {name: table for name, _, table in kinds})
    ops: Any = tracer
    outputs = program(ops, data, mapped(lambda slot: tracer.wide(tracer.parameter(slot)), layout))
    plan = plan_of({name: tracer.wide(x) for name, x in outputs.items()})
    writer = GraphWriter(plan, {name: size for name, size, _ in kinds})
    read = [writer.item_bytes[key[1]] for key in writer.addresses if key[0] == "array"]
    key = hashlib.sha256(f"{plan.digest}{read}".encode() + _compiler_digest()).hexdigest()[:24]

    def kernel(table: int, index: int, start: int, end: int) -> None:
        _body(key, table, index, start, end)

    kernel.__qualname__ = f"graph_{key}"  # numba names cache files after the function
    with _LOCK:
        _WRITERS[key] = writer
        function = cached(numba.cfunc, "void(int64, int64, int64, int64)")(kernel)
        del _WRITERS[key]
    return writer, function


@compiled
def _work(
    kernel: int, index: int, start: int, end: int, length: int, tickets: np.ndarray, table: int
) -> None:
    """Run pieces of a range until none is left. Threads share `tickets` to divide them."""
    while True:
        first = start + length * take_ticket(tickets.ctypes.data)
        if first >= end:
            return
        _call(kernel, table, index, first, min(first + length, end))


@intrinsic
def _call(typing: Any, kernel: Any, table: Any, index: Any, start: Any, end: Any) -> Any:
    def write(context: Any, code: Any, signature: Any, args: Any) -> Any:
        kind = ir.FunctionType(ir.VoidType(), [ir.IntType(64)] * 4)
        code.call(code.inttoptr(args[0], kind.as_pointer()), args[1:])
        return context.get_dummy_value()

    return numba.void(*[numba.int64] * 5), write


@cache
def _compiler_digest() -> bytes:
    here = Path(__file__).parent
    sources = [here / "trace.py", here / "loops.py", here.parent / "fused" / "instructions.py"]
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).digest()


@intrinsic(prefer_literal=True)
def _body(typing: Any, key: Any, table: Any, index: Any, start: Any, end: Any) -> Any:
    def write(context: Any, code: Any, signature: Any, args: Any) -> Any:
        _WRITERS[key.literal_value].write(code, *args[1:])
        return context.get_dummy_value()

    return numba.void(key, table, index, start, end), write
