"""Trace a tick, and have numba compile it and cache it on disk."""

import hashlib
import threading
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numba
import numpy as np
from numba.extending import intrinsic

from solvers.errors import Error
from solvers.fused.loops import KernelWriter, ring_layout
from solvers.jit import cached
from solvers.process import Physics
from solvers.properties import Properties, mapped
from solvers.trace.nodes import WIDE
from solvers.trace.schedule import Schedule, schedule
from solvers.trace.step import MAX_REACH, parameters_of, trace

_PLANS: dict[str, tuple[Schedule, int]] = {}  # by key, while they compile
_COMPILED: dict[str, Any] = {}
_LOCK = threading.Lock()


class Kernel(NamedTuple):
    """A compiled tick."""

    address: int
    scratch_bytes: int  # for each thread
    parameters: np.ndarray  # int32


def build(physics: Physics, properties: Properties) -> Kernel:
    """The kernel for one substep of a physics, with these materials.

    Material properties and a network's weights are read at run time, so there is one kernel for
    each count of powders, liquids and gases.
    """
    parameters = np.array(parameters_of(properties), np.int32)
    return Kernel(*_built(physics, mapped(lambda _: 0, properties)), parameters)


@cache
def _built(physics: Physics, layout: Properties) -> tuple[int, int]:
    """A kernel's address and scratch bytes."""
    planes, candidates = trace(physics, layout)
    *narrow, energy = planes.values()
    plan = schedule([*narrow, energy.tracer.node("flag", WIDE, candidates, energy)])
    if plan.reach > MAX_REACH:
        raise Error(f"a substep may reach {MAX_REACH} cells, not {plan.reach}")
    return _compiled(plan, max(planes) + 1).address, ring_layout(plan)[2]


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
