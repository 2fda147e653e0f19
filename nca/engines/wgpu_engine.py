"""The NCA on any GPU, through wgpu and the shaders that `nca export --target wgsl` writes."""

import logging
import math
from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np

from nca.model import Model
from nca.printers.shaders.buffers import FIRST_LOT, RESHAPED, state_of, tally_words, words_of
from nca.printers.shaders.program import Program
from nca.printers.simulation import Simulation
from solvers.conversion.report import Report
from solvers.engine import Holding
from solvers.errors import Error
from solvers.process import Physics
from solvers.state import State, stack


@cache
def usable_device() -> Any:
    """The device of this machine's quickest adapter."""
    try:
        from nca.printers.shaders.host import best_device
    except ImportError:
        raise Error("device 'wgpu' needs an extra: pip install '.[wgpu]' in a checkout") from None
    log = logging.getLogger("wgpu")
    level = log.level
    log.setLevel(logging.ERROR)  # it warns of each back end that a machine lacks
    try:
        device = best_device()
    finally:
        log.setLevel(level)
    if device is None:
        raise Error("device 'wgpu' finds no adapter: install a Vulkan, Metal or Direct3D 12 driver")
    return device


class WgpuEngine(Holding):
    """The state stays on the device, and the conversions run there too.

    It has a channel for all that its materials can become, so only an edit makes it start again.
    """

    def __init__(self, state: State, physics: Physics, model: Model | None) -> None:
        device = usable_device()
        from nca.printers.shaders.host import Host, is_direct3d

        state = state.with_planes(physics.defaults)
        self._simulation = simulation = Simulation.of(physics, model, state)
        self.channels, self._shape = simulation.channels, state.shape
        program = Program.of(simulation, sharing=not is_direct3d(device.adapter))
        layout = program.layout("wgsl", state.shape)
        _check_size(device, layout)
        self._state: State | None = stack([state], self.channels)  # None once it is out of date
        self._no_cells = self._state.at(np.zeros(0, int), np.zeros(0, int))
        self.host = Host(device, layout, program.sources("wgsl"))
        self.host.write("numbers", program.numbers(state.shape))
        self.host.write("state", words_of(self._state))
        self._record = 1 + len(layout["planes"])  # words
        self._reports: dict[int, Report] = {}
        self._unreported = False

    def step(self, ticks: int) -> None:
        if ticks:
            self._state, self._unreported = None, self._simulation.converts
            self.host.step(ticks)

    def state(self) -> State:
        if self._state is None:
            words = np.frombuffer(self.host.read("state"), "<u4")
            self._state = state_of(words.reshape(-1, *self._shape), self._no_cells)
        return self._state

    def read(self, ys: np.ndarray, xs: np.ndarray) -> State:
        if self._state is not None:
            return self._state.at(ys, xs)
        records = self._records(ys, xs)
        for some in self._copied("read", records):
            some[:] = np.frombuffer(self.host.read("io", 4, some.nbytes), "<u4").reshape(some.shape)
        return state_of(records.T[1:, None, None], self._no_cells)

    def write(self, ys: np.ndarray, xs: np.ndarray, cells: State) -> None:
        if self._state is not None:
            self._state.overwrite(ys, xs, cells)
        records = self._records(ys, xs)
        records[:, 1:] = words_of(cells)[:, 0, 0].T
        for _ in self._copied("write", records):
            pass

    def report(self, world: int = 0) -> Report | None:
        """What has converted in one world since this was last asked, if anything has."""
        if self._unreported:
            self._unreported = False
            self._collect()
        return self._reports.pop(world, None)

    def wait(self) -> None:
        self.host.read("tally", 0, 4)

    def _collect(self) -> None:
        """Read the tally, and set it to zero."""
        worlds, host = self._shape[0], self.host
        size = 4 * worlds * tally_words(self._simulation)
        tally = np.frombuffer(host.read("tally", 0, size), "<u4").reshape(worlds, -1)
        lots = np.ascontiguousarray(tally[:, FIRST_LOT:]).view("<u8")
        for world in np.flatnonzero(lots.any(axis=1)).tolist():
            report = self._reports.setdefault(world, Report({}, set()))
            report.add(self._simulation.plan, lots[world].tolist())
        if tally[:, RESHAPED].any():
            marks = np.frombuffer(host.read("tally", size), np.uint8)
            cells = np.unpackbits(marks, count=math.prod(self._shape), bitorder="little")
            for world, y, x in np.argwhere(cells.reshape(self._shape)).tolist():
                self._reports[world].reshaped.add((x, y))
            size += marks.nbytes
        if lots.any():
            host.write("tally", bytes(size))

    def _records(self, ys: np.ndarray, xs: np.ndarray) -> np.ndarray:
        records = np.zeros((len(ys), self._record), "<u4")
        records[:, 0] = ys * self._shape[2] + xs
        return records

    def _copied(self, kernel: str, records: np.ndarray) -> Iterator[np.ndarray]:
        """Run a kernel on as many records at a time as `io` holds, and yield those."""
        most = (self.host.buffers["io"].size // 4 - 1) // self._record
        for first in range(0, len(records), most):
            some = records[first : first + most]
            self.host.write("io", len(some).to_bytes(4, "little") + some.tobytes())
            self.host.run([kernel], len(some))
            yield some


def _check_size(device: Any, layout: dict[str, Any]) -> None:
    most = device.limits["max-storage-buffer-binding-size"]
    largest = max(layout["buffers"], key=lambda buffer: buffer["bytes"])
    if largest["bytes"] > most:
        cells = int(most / 4 / largest["words_per_cell"])
        raise Error(f"with these materials, this adapter's buffers hold {cells:,} cells at most")
    if layout["worlds"] > (most := device.limits["max-compute-workgroups-per-dimension"]):
        raise Error(f"this adapter runs a batch of {most:,} worlds at most")
