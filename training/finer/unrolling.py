"""A differentiable tick whose physics runs in fused kernels, and whose networks run in torch.

A tick is thousands of operations on small maps, and torch's time goes on moving them to memory and
back. docs/inertial.md has the measured difference.
"""

from collections.abc import Sequence
from itertools import count
from typing import Any

import numpy as np
import torch
from einops import rearrange

from nca.heads import Head
from nca.network import Network
from nca.torch_ops import SmoothOps
from nca.update import learned
from solvers.errors import Error
from solvers.fused.instructions import I64, LANES
from solvers.fused.loops import HEADER, KernelWriter, ring_layout
from solvers.fused.native import aligned, compile_kernel
from solvers.fused.windows import sweep
from solvers.properties import Properties, mapped
from solvers.state import Fields, Terrain
from solvers.thread_pool import share
from solvers.tick import run_stage
from solvers.trace.nodes import REAL, Node
from solvers.trace.schedule import schedule
from solvers.trace.step import parameters_of
from training.finer.gradient import SmoothTracer, gradients

Tensors = Sequence[torch.Tensor]  # each is (planes, batch, height, width)


class FusedTick:
    """`Network.tick` on floats, for a network with one head, and maps up to 256 cells wide.

    The terrain's planes are stacked in one tensor, and the fields' in another.
    """

    def __init__(
        self, network: Network, properties: Properties, threads: int, *cell: float
    ) -> None:
        """It serves any materials that fall into phases as these `properties` do."""
        self._network, (self._head,) = network, network.heads
        self._cell, self._physics, self._stages = cell, network.physics(*cell), []
        for index in range(len(self._physics.stages)):
            self._stages.append(self._traced(index, properties, threads))

    def __call__(
        self, terrain: torch.Tensor, fields: torch.Tensor, properties: Properties
    ) -> torch.Tensor:
        """The fields after one tick."""
        numbers = np.array(parameters_of(properties), np.float32)
        for perceive, update in self._stages * self._physics.substeps:
            seen = (
                perceive(numbers, terrain, fields).split(self._head.inputs + 1) if perceive else []
            )
            gates = map(self._gates, seen)
            fields = update(numbers, terrain, fields, *gates)
        return fields

    def _gates(self, seen: torch.Tensor) -> torch.Tensor:
        """The last plane says where the network runs. A user's own module needs whole maps."""
        network, ops, flat = self._network, SmoothOps(), seen.flatten(1)
        if network.custom:
            return torch.stack(list(network.gates(ops, self._head, seen[:-1].unbind())))
        cells = flat[-1].nonzero().ravel() if flat[-1].any() else torch.zeros(1, dtype=torch.long)
        features = rearrange(flat.index_select(1, cells)[:-1], "f n -> 1 f 1 n")
        gates = network.run(self._head, features)[0, :, 0]
        empty = gates.new_zeros(len(gates), flat.shape[1])
        return empty.index_copy(1, cells, gates).unflatten(1, seen.shape[1:])

    def _traced(self, index: int, properties: Properties, threads: int) -> tuple[Any, "_Function"]:
        """What gives a stage's features, if it has a network, and what gives the next fields."""
        ops, places, slots, seen = SmoothTracer(), count(), count(), list[Node]()

        def planes(number: int) -> list[Node]:
            return [ops.plane(next(places), REAL) for _ in range(number)]

        def note(_: Any, head: Head, features: Sequence[Node]) -> list[Node]:
            seen.extend([*features, ops.where(ops.condition, 1, 0)])
            gates.extend(planes(head.outputs))
            return gates[-head.outputs :]

        stage = learned(self._network.heads, note, 1, *self._cell).stages[index]
        terrain, gates = Terrain(*planes(len(Terrain._fields))), list[Node]()
        amounts, hidden = planes(len(properties.channels)), planes(len(stage.planes))
        fields = Fields(tuple(amounts), dict(zip(stage.defaults, hidden, strict=True)), *planes(1))
        known = mapped(lambda _: ops.parameter(next(slots)), properties)
        after = run_stage(ops, stage, terrain, fields, known).fields
        perceive = _Function(seen, fields.planes(), threads) if seen else None
        return perceive, _Function(after.planes(), fields.planes() + gates, threads)


class _Function:
    """Traced outputs as a function of tensors. The planes before the `inputs` have no gradient."""

    def __init__(self, outputs: Sequence[Node], inputs: Sequence[Node], threads: int) -> None:
        first = inputs[-1].detail + 1
        slopes = [inputs[0].tracer.plane(first + i, REAL) for i in range(len(outputs))]
        self.forward = _Kernel(outputs, first, threads)
        found = gradients(zip(outputs, slopes, strict=True), inputs)
        self.backward = _Kernel(found, first + len(slopes), threads)

    def __call__(self, numbers: np.ndarray, *tensors: torch.Tensor) -> torch.Tensor:
        return _Applied.apply(self, numbers, *tensors)


class _Applied(torch.autograd.Function):
    """It keeps only its inputs. The way back computes all else again, which costs less."""

    @staticmethod
    def forward(ctx: Any, function: _Function, numbers: np.ndarray, *tensors: torch.Tensor) -> Any:
        ctx.function, ctx.numbers = function, numbers
        ctx.save_for_backward(*tensors)
        return function.forward(numbers, tensors)

    @staticmethod
    def backward(ctx: Any, *slopes: torch.Tensor) -> Any:
        found = ctx.function.backward(ctx.numbers, [*ctx.saved_tensors, *slopes])
        return None, None, None, *found.split([len(x) for x in ctx.saved_tensors[1:]])


class _Kernel:
    """Each world is one window, so it has no halo, and may reach any distance."""

    def __init__(self, outputs: Sequence[Node], planes: int, threads: int) -> None:
        plan = schedule(outputs)
        digest = outputs[0].tracer.digest(outputs)
        self._code = compile_kernel("smooth", digest, _Writer(plan, planes).write)
        self._scratch = [aligned(ring_layout(plan)[2]) for _ in range(threads)]
        self._outputs = len(outputs)

    def __call__(self, numbers: np.ndarray, tensors: Tensors) -> torch.Tensor:
        _, batch, height, width = tensors[0].shape
        if width % LANES:
            raise Error(f"a scene's width must be a multiple of {LANES}, not {width}")
        tensors = [
            *(x.contiguous() for x in tensors),
            torch.empty(self._outputs, batch, height, width),
        ]
        header = {
            "height": height,
            "width": width,
            "pitch": width,
            "parameters": numbers.ctypes.data,
        }
        size = 4 * height * width  # bytes in one plane of one world
        planes = [x.data_ptr() + size * batch * np.arange(len(x)) for x in tensors]
        table = np.concatenate([[header.get(name, 0) for name in HEADER], *planes])
        strides = size * (np.arange(len(table)) >= len(HEADER))
        windows = np.array([[world, 0, height, 0, width] for world in range(batch)])
        tickets = np.zeros(1, np.int64)

        def work(scratch: np.ndarray) -> None:
            sweep(self._code.address, table, strides, windows, tickets, scratch.ctypes.data)

        share(work, (), self._scratch[:batch])
        return tensors[-1]


class _Writer(KernelWriter):
    """The tick's own writer, without what notes changes."""

    def _write_outputs(self) -> None:
        for node, target in zip(self.plan.outputs, self.targets, strict=True):
            self._store(target, self.code.mul(self.cell, I64(4)), self._value(node))
