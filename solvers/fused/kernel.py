"""Trace a tick, and have numba compile it and cache it on disk."""

import hashlib
import threading
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numba
import numpy as np
from numba.extending import intrinsic

from solvers.conversion.candidates import candidates
from solvers.fused.instructions import LANES
from solvers.fused.loops import KernelWriter, ring_layout
from solvers.jit import cached
from solvers.properties import Properties, mapped
from solvers.proposal import Process
from solvers.state import HIDDEN, Fields, Terrain
from solvers.tick import tick
from solvers.trace.nodes import NARROW, WIDE, Tracer
from solvers.trace.schedule import Schedule, schedule

_PLANS: dict[str, tuple[Schedule, int]] = {}  # by key, while they compile
_COMPILED: dict[str, Any] = {}
_LOCK = threading.Lock()


class Kernel(NamedTuple):
    """A compiled tick."""

    address: int
    scratch_bytes: int  # for each thread
    parameters: np.ndarray  # int32


def build(run: Process, properties: Properties) -> Kernel:
    """The kernel for one process, which must be hashable, and these materials.

    Material properties and a network's weights are read at run time, so there is one kernel for
    each count of powders, liquids and gases.
    """
    numbers: list[int] = []

    def slot(value: int) -> int:
        numbers.append(value)
        return len(numbers) - 1

    layout = mapped(slot, properties)
    return Kernel(*_traced(run, layout), np.array(numbers, np.int32))


@cache
def _traced(run: Process, layout: Properties) -> tuple[int, int]:
    """A kernel's address and scratch bytes. `layout` holds each property's parameter slot."""
    tracer = Tracer()
    channels, static = len(layout.channels), len(Terrain._fields)
    planes = [tracer.plane(i, NARROW) for i in range(static + channels + len(HIDDEN))]
    amounts, hidden = planes[static : static + channels], planes[static + channels :]
    fields = Fields(tuple(amounts), tuple(hidden), tracer.plane(len(planes), WIDE))
    airy = [x for name, x in zip(HIDDEN, hidden, strict=True) if name.startswith("gas")]
    tracer.restless = {
        x.detail for x in (*(amounts[i] for i in layout.gases), *airy, fields.energy)
    }
    terrain, properties = Terrain(*planes[:static]), mapped(tracer.parameter, layout)
    after = tick(tracer, run, terrain, fields, properties).fields
    flagged = tracer.node(
        "flag", WIDE, candidates(tracer, terrain, after, properties), after.energy
    )
    plan = schedule(after._replace(energy=flagged).planes())
    if plan.reach > LANES:
        raise NotImplementedError(f"a tick may reach {LANES} cells, not {plan.reach}")
    return _compiled(plan, len(planes) + 1).address, ring_layout(plan)[2]


@cache
def _compiler_digest() -> bytes:
    sources = sorted(Path(__file__).parent.glob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).digest()


def _compiled(plan: Schedule, planes: int) -> Any:
    key = hashlib.sha256(plan.digest.encode() + _compiler_digest()).hexdigest()[:24]

    def kernel(table: int) -> None:
        _body(key, table)

    # numba names cache files after the function, so processes that race never mix two kernels up.
    kernel.__qualname__ = f"tick_{key}"
    with _LOCK:
        if key not in _COMPILED:
            _PLANS[key] = plan, planes
            _COMPILED[key] = cached(numba.cfunc, "void(int64)")(kernel)
            del _PLANS[key]
        return _COMPILED[key]


@intrinsic(prefer_literal=True)
def _body(typing: Any, key: Any, table: Any) -> Any:
    def write(context: Any, code: Any, signature: Any, args: Any) -> Any:
        KernelWriter(code, *_PLANS[key.literal_value], args[1]).write()
        return context.get_dummy_value()

    return numba.void(key, table), write
