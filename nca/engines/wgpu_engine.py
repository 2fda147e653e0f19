"""The NCA on any GPU, through wgpu and the shaders that `nca export --target wgsl` writes."""

import logging
from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np

from nca.engines.resident import ResidentEngine
from nca.model import Model
from nca.printers.shaders.buffers import RESHAPED, words_of
from nca.printers.shaders.program import Program
from solvers.errors import Error
from solvers.process import Physics
from solvers.state import State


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


class WgpuEngine(ResidentEngine):
    """Runs the shaders."""

    def __init__(self, state: State, physics: Physics, model: Model | None) -> None:
        device = usable_device()
        from nca.printers.shaders.host import Host, is_direct3d

        super().__init__(state, physics, model)
        program = Program.of(self._simulation, sharing=not is_direct3d(device.adapter))
        layout = program.layout("wgsl", state.shape)
        _check_size(device, layout)
        self.host = Host(device, layout, program.sources("wgsl"))
        self.host.write("numbers", program.numbers(state.shape))
        self.host.write("state", words_of(self.state()))
        self._record = 1 + len(layout["planes"])  # words

    def wait(self) -> None:
        self.host.read("tally", 0, 4)

    def _run(self, ticks: int) -> None:
        self.host.step(ticks)

    def _words(self) -> np.ndarray:
        return np.frombuffer(self.host.read("state"), "<u4")

    def _gather(self, cells: np.ndarray) -> np.ndarray:
        records = np.zeros((len(cells), self._record), "<u4")
        records[:, 0] = cells
        for some in self._copied("read", records):
            some[:] = np.frombuffer(self.host.read("io", 4, some.nbytes), "<u4").reshape(some.shape)
        return records.T[1:]

    def _scatter(self, cells: np.ndarray, words: np.ndarray) -> None:
        for _ in self._copied("write", np.column_stack([cells, words.T]).astype("<u4")):
            pass

    def _take_tally(self) -> np.ndarray:
        tally = np.frombuffer(self.host.read("tally", 0, 4 * self._counts), "<u4")
        if tally.reshape(self._shape[0], -1)[:, RESHAPED].any():
            tally = np.frombuffer(self.host.read("tally"), "<u4")
        if tally.any():
            self.host.write("tally", bytes(tally.nbytes))
        return tally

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
