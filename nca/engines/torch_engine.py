"""The NCA on a torch device. The state stays there between steps."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from types import FunctionType
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from nca.layers import EXACT_SUM, OPERAND_TOP
from nca.torch_ops import GpuOps, IntegerOps, tensors_of
from solvers.conversion.candidates import candidates
from solvers.engine import FlowEngine
from solvers.errors import Error
from solvers.process import Physics
from solvers.state import Fields, State, Worlds, stack
from solvers.tick import tick


def usable_device(name: str) -> torch.device:
    """The device of that name, if this machine has it."""
    kind, colon, index = str(name).lower().partition(":")
    if kind not in ("cpu", "cuda") or (colon and not (kind == "cuda" and index.isdecimal())):
        raise Error(f"unknown device {name!r}: choose from cpu, cuda, cuda:N, wgpu")
    if kind == "cuda" and int(index or 0) >= torch.cuda.device_count():
        count = torch.cuda.device_count()
        raise Error(
            f"device {name!r} is missing: torch {torch.__version__} finds {count} CUDA GPUs"
        )
    return torch.device(f"{kind}{colon}{index}")


def is_amd() -> bool:
    """Whether torch's "cuda" is ROCm, which has no NVRTC."""
    return torch.version.hip is not None


class TorchEngine(FlowEngine):
    """Batched convolutions over the whole map. On CUDA, a tick is compiled into a CUDA graph.

    A graph's addresses are fixed, so there are two copies of the planes, which take turns.
    """

    def __init__(
        self,
        state: State,
        physics: Physics,
        device: torch.device,
        threads: int | None = None,
        compiled: bool | None = None,
        cudnn: bool = False,
    ) -> None:
        """The physics' network must be on the device. Only a user's own module may use `cudnn`."""
        state = state.with_planes(physics.defaults)
        self._state, self._stale = stack([state]), False
        self._device, self._threads = device, threads
        self._physics, self._cudnn = physics, cudnn
        self._properties, self._converts = state.properties(), bool(state.materials.conversions)
        self._ops = IntegerOps() if device.type == "cpu" and not compiled else GpuOps()
        self._terrain, fields = tensors_of(state, device)
        self._sides, self._turn = (fields, fields.mapped(torch.empty_like)), 0
        self._flags = torch.zeros_like(fields.energy, dtype=torch.bool)
        self._tick: Callable[[TorchEngine, Fields, Fields], None] = TorchEngine.tick
        self._graphs: list[torch.cuda.CUDAGraph] = []  # from each side to the other
        if device.type != "meta":
            with self._pinned():
                _check_arithmetic(device)
                if device.type == "cuda" if compiled is None else compiled:
                    # A user's module that does not compile may read values, which no graph can.
                    traceable = self._compile() or not cudnn
                    if traceable and device.type == "cuda":
                        self._capture()

    @property
    def fields(self) -> Fields:
        """The present planes."""
        return self._sides[self._turn]

    def tick(self, source: Fields, target: Fields) -> None:
        """One tick, and its flags. Once it is compiled, it computes straight into `target`."""
        ops, terrain, properties = self._ops, self._terrain, self._properties
        after = tick(ops, self._physics, terrain, source, properties).fields
        for plane, values in zip(target.planes(), after.planes(), strict=True):
            plane.copy_(values)
        if self._converts:
            self._flags.copy_(candidates(ops, terrain, after, properties))

    def step(self, ticks: int) -> None:
        with self._pinned():
            for _ in range(ticks):
                if self._graphs:
                    self._graphs[self._turn].replay()
                else:
                    self._tick(self, self.fields, self._sides[1 - self._turn])
                self._stale, self._turn = True, 1 - self._turn

    def state(self) -> State:
        if self._stale:
            self._state = self._state.with_fields(self.fields.mapped(lambda x: x.cpu().numpy()))
            self._stale = False
        return self._state

    def tensors(self) -> State:
        """The solids' numbers are the host's alone, so they are sent."""
        fields, count = self.fields, len(self.fields.amounts)
        planes: Any = torch.stack([self._terrain.mass, *fields.planes()[:-1]], 1)
        solid: Any = torch.tensor(self._state.solid, device=self._device)
        return replace(
            self._state,
            solid=solid,
            solid_mass=planes[:, 0],
            amounts=planes[:, 1 : 1 + count],
            hidden=planes[:, 1 + count :],
            energy=fields.energy,
        )

    def candidates(self) -> np.ndarray:
        """The one thing that the host waits for, and only if the table has conversions."""
        return self._flags.flatten().nonzero()[:, 0].cpu().numpy()

    def read(self, ys: np.ndarray, xs: np.ndarray, worlds: Worlds = 0) -> State:
        cells = self._state.at(ys, xs, worlds)
        if not self._stale:
            return cells
        index = self._index(worlds, ys, xs)
        return cells.with_fields(self.fields.mapped(lambda x: x[index].cpu().numpy()[None, None]))

    def write(self, ys: np.ndarray, xs: np.ndarray, cells: State, worlds: Worlds = 0) -> None:
        self._state.overwrite(ys, xs, cells, worlds)
        terrain, fields = tensors_of(cells, self._device)
        index, planes = self._index(worlds, ys, xs), [*self._terrain, *self.fields.planes()]
        for plane, values in zip(planes, [*terrain, *fields.planes()], strict=True):
            plane[index] = values[0, 0]

    def _index(self, *axes: Worlds) -> tuple[torch.Tensor, ...]:
        return tuple(torch.tensor(axis, device=self._device) for axis in axes)

    def wait(self) -> None:
        if self._device.type == "cuda":
            torch.cuda.synchronize(self._device)

    def _compile(self) -> bool:
        """Use the compiled tick only if it builds here and agrees with the plain one."""
        # torch keeps eight graphs for each code object, so each engine compiles a copy of its own.
        own = FunctionType(TorchEngine.tick.__code__.replace(), globals())
        compiled = torch.compile(own, fullgraph=True, dynamic=False)
        (source, found), wanted = self._sides, self.fields.mapped(torch.empty_like)
        try:
            compiled(self, source, found)
            flags = self._flags.clone()
            self.tick(source, wanted)
            same = map(torch.equal, [flags, *found.planes()], [self._flags, *wanted.planes()])
            problem = "" if all(same) else "it changed the result"
        except Exception as error:  # each platform's compiler fails in its own way
            problem = str(error).strip().partition("\n")[0] or type(error).__name__
        if problem:
            warnings.warn(f"running eagerly, because torch.compile failed: {problem}", stacklevel=2)
        else:
            self._tick = compiled
        return not problem

    def _capture(self) -> None:
        """The two graphs never run at once, so they share their working memory."""
        with torch.cuda.device(self._device):
            stream, pool = torch.cuda.Stream(), torch.cuda.graph_pool_handle()
            self.wait()
            with torch.cuda.stream(stream):  # a library's first call on a stream cannot be captured
                self._tick(self, *self._sides)
            for source, target in self._sides, self._sides[::-1]:
                self._graphs.append(graph := torch.cuda.CUDAGraph())
                with torch.cuda.graph(graph, pool, stream, capture_error_mode="thread_local"):
                    self._tick(self, source, target)

    @contextmanager
    def _pinned(self) -> Iterator[None]:
        """Keep the caller's settings away from the arithmetic.

        Without cuDNN, a 1×1 convolution is a plain matrix product, never Winograd or an FFT.
        """
        threads, cudnn = torch.get_num_threads(), torch.backends.cudnn.enabled
        kind = "cuda" if self._device.type == "cuda" else "cpu"
        torch.set_num_threads(self._threads or threads)
        torch.backends.cudnn.enabled = cudnn and self._cudnn
        try:
            with torch.no_grad(), torch.autocast(kind, enabled=False):
                yield
        finally:
            torch.set_num_threads(threads)
            torch.backends.cudnn.enabled = cudnn


@cache
def _check_arithmetic(device: torch.device) -> None:
    """A convolution at the limits of a model must give the answer that integers give."""
    random = torch.Generator().manual_seed(0)
    channels = 16
    largest = EXACT_SUM // OPERAND_TOP // channels
    x = torch.randint(OPERAND_TOP // 2, OPERAND_TOP + 1, (2, channels, 64, 64), generator=random)
    weight = torch.randint(largest // 2, largest + 1, (channels, channels, 1, 1), generator=random)
    found = functional.conv2d(x.to(device).float(), weight.to(device).float())
    if not torch.equal(found.long().cpu(), (x[:, None] * weight[None]).sum(2)):
        raise Error(
            f"convolutions on {device} are not exact, so results would differ between machines: "
            "leave torch's float32 precision at 'highest' or 'high'"
        )
