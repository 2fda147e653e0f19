"""The compiled kernel of a physics: traced, scheduled, written and cached."""

from functools import cache
from typing import NamedTuple

import numpy as np

from solvers.fused.loops import KernelWriter, ring_layout
from solvers.fused.native import compile_kernel
from solvers.process import Physics
from solvers.properties import Properties, mapped
from solvers.trace.facts import never_negative
from solvers.trace.nodes import WIDE
from solvers.trace.step import parameters_of, scheduled, trace


class Kernel(NamedTuple):
    """A compiled tick."""

    address: int
    scratch_bytes: int  # for each thread
    parameters: np.ndarray  # int32


def build(physics: Physics, properties: Properties, last: bool = True) -> Kernel:
    """The kernel for one stage of a physics. The `last` also flags what may convert.

    Material properties and a network's weights are read at run time, so there is one kernel for
    each count of powders, liquids and gases.
    """
    parameters = np.array(parameters_of(properties), np.int32)
    return Kernel(*_built(physics, mapped(lambda _: 0, properties), last), parameters)


@cache
def _built(physics: Physics, layout: Properties, last: bool) -> tuple[int, int]:
    """A kernel's address and scratch bytes."""
    planes, candidates = trace(physics, layout)
    *narrow, energy = planes.values()
    energy = energy.tracer.node("flag", WIDE, candidates, energy) if last else energy
    plan = scheduled([*narrow, energy])
    own = zip(list(planes)[len(layout.channels) :], physics.planes, strict=False)
    signed = [number for number, plane in own if plane.low < 0]
    unsigned = never_negative(energy.tracer.nodes, signed)
    writer = KernelWriter(plan, max(planes) + 1, unsigned)
    digest = f"{energy.tracer.digest(plan.outputs)}{sorted(unsigned)}"
    kernel = compile_kernel("tick", digest, writer.write)
    return kernel.address, ring_layout(plan)[2]
