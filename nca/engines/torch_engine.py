"""The NCA on a torch device. The state stays there between steps."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from types import FunctionType

import numpy as np
import torch
from torch.nn import functional

from nca.layers import EXACT_SUM, OPERAND_TOP
from nca.torch_ops import IntegerOps, tensors_of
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


class TorchEngine(FlowEngine):
    """Batched convolutions over the whole map. On CUDA, a tick is compiled into one graph."""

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
        self._properties = state.properties()
        self._terrain, self.fields = tensors_of(state, device)
        self._advance: Callable[[Fields], Fields] = self.tick
        if device.type != "meta":
            with self._pinned():
                _check_arithmetic(device)
                if device.type == "cuda" if compiled is None else compiled:
                    self._compile()

    def tick(self, fields: Fields) -> Fields:
        """One tick, as a pure function of tensors."""
        after = tick(IntegerOps(), self._physics, self._terrain, fields, self._properties).fields
        # Planes left at zero would be one tensor. Edits would write to all of them at once, and a
        # compiled tick would take that for a new kind of input.
        return after._replace(hidden={name: x.clone() for name, x in after.hidden.items()})

    def step(self, ticks: int) -> None:
        with self._pinned():
            for _ in range(ticks):
                self._stale = True
                self.fields = self._advance(self.fields)

    def state(self) -> State:
        if self._stale:
            self._state = self._state.with_fields(self.fields.mapped(lambda x: x.cpu().numpy()))
            self._stale = False
        return self._state

    def candidates(self) -> np.ndarray:
        """The one thing that the host waits for, and only if the table has conversions."""
        found = candidates(IntegerOps(), self._terrain, self.fields, self._properties)
        return found.flatten().nonzero()[:, 0].cpu().numpy()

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

    def _compile(self) -> None:
        """Use the compiled tick only if it builds here and agrees with the plain one."""
        # torch keeps eight graphs for each code object, so each engine compiles a copy of its own.
        own = FunctionType(TorchEngine.tick.__code__.replace(), globals())
        graph = partial(torch.compile(own, fullgraph=True, dynamic=False), self)
        try:
            pairs = zip(graph(self.fields).planes(), self.tick(self.fields).planes(), strict=True)
            problem = "" if all(torch.equal(x, y) for x, y in pairs) else "it changed the result"
        except Exception as error:  # each platform's compiler fails in its own way
            problem = str(error).strip().partition("\n")[0] or type(error).__name__
        if problem:
            warnings.warn(f"running eagerly, because torch.compile failed: {problem}", stacklevel=2)
        else:
            self._advance = graph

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
