"""A tick as a few fused CUDA kernels, on torch's own tensors and on its current stream."""

import math
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from ctypes import c_uint64, c_void_p
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from nca.engines import cuda_driver, nvrtc, torch_engine
from nca.engines.resident import ResidentEngine
from nca.model import Model
from nca.printers.cuda.program import MARKS, Program
from nca.printers.shaders.buffers import numbers_of, plane_names, words_of
from nca.printers.simulation import FIRST_CHANNEL
from solvers.errors import Error
from solvers.process import Physics
from solvers.state import State

_LISTED_BLOCKS = 512  # that share the tiles in which something converts: a few for each SM


class CudaEngine(ResidentEngine):
    """A step only queues kernels. The host waits when it reads cells, or the accounts."""

    def __init__(self, state: State, physics: Physics, model: Model | None, device: str) -> None:
        super().__init__(state, physics, model)
        # A tensor knows which GPU a plain "cuda" stands for.
        numbers = numbers_of(self._simulation, self._shape, []).view(np.int32)
        self._numbers = torch.from_numpy(numbers).to(torch_engine.usable_device(device))
        self._device = self._numbers.device
        self._gpu = cuda_driver.gpu(self._device.index)
        self.program = program = Program.of(self._simulation, self._gpu.target)
        self._functions = self._loaded()

        worlds, height, width = self._shape
        pitch = width + program.gap, height + program.gap
        self._across = min(max(round(math.sqrt(worlds * pitch[1] / pitch[0])), 1), worlds)
        self._extent = self._across * pitch[0], -(-worlds // self._across) * pitch[1]
        self._tiles = [
            side // tile + 1 for side, tile in zip(self._extent, program.tile, strict=True)
        ]
        self._allocate(math.prod(self._shape), len(plane_names(self._simulation)))
        self._planes[0] = torch.from_numpy(words_of(self.state()).view(np.int32)).flatten(1)

        # After two ticks, each plane is in its first copy again.
        sides = np.zeros(self._planes.shape[1], np.int64)
        self._ticks = [list(self._launches(sides))]
        self._sides = [np.zeros_like(sides), sides.copy()]
        self._ticks.append(list(self._launches(sides)))
        self._turn = 0

    def wait(self) -> None:
        torch.cuda.current_stream(self._device).synchronize()

    def tensors(self) -> State:
        planes = [self._planes[side, i] for i, side in enumerate(self._sides[self._turn].tolist())]
        words: Any = torch.stack(planes).unflatten(1, self._shape)
        first = FIRST_CHANNEL + len(self.channels)
        return replace(
            self._no_cells,
            solid=words[0],
            solid_mass=words[1],
            amounts=words[FIRST_CHANNEL:first].swapaxes(0, 1),
            hidden=words[first:-2].swapaxes(0, 1),
            energy=words[-1].long() << 32 | words[-2].long() & 0xFFFFFFFF,
        )

    def _run(self, ticks: int) -> None:
        stream = torch.cuda.current_stream(self._device).cuda_stream
        with self._gpu.current():
            for _ in range(ticks):
                for launch in self._ticks[self._turn]:
                    cuda_driver.launch(stream, *launch)
                self._turn ^= 1

    def _words(self) -> np.ndarray:
        words = torch.empty(self._planes.shape[1:], dtype=torch.int32, device="cpu")
        for plane, side in enumerate(self._sides[self._turn].tolist()):
            words[plane] = self._planes[side, plane]
        return words.numpy().view("<u4")

    def _gather(self, cells: np.ndarray) -> np.ndarray:
        return self._planes.view(-1)[self._places(cells)].cpu().numpy().view("<u4")

    def _scatter(self, cells: np.ndarray, words: np.ndarray) -> None:
        values = torch.from_numpy(words.view(np.int32)).to(self._device)
        self._planes.view(-1)[self._places(cells)] = values

    def _take_tally(self) -> np.ndarray:
        """With the marks, which cost less than a second wait would."""
        tally = self._tally.to("cpu", copy=True)
        self._tally.zero_()
        return tally.numpy().view("<u4")

    def _places(self, cells: np.ndarray) -> torch.Tensor:
        """Where each plane's words of some cells lie."""
        starts = self._starts(self._sides[self._turn])
        return torch.from_numpy(starts[:, None] + cells).to(self._device)

    def _starts(self, sides: np.ndarray) -> np.ndarray:
        _, planes, cells = self._planes.shape
        return (sides * planes + np.arange(planes)) * cells

    def _loaded(self) -> dict[str, c_void_p]:
        gpu, kernels = self._gpu, {x.name: x for x in self.program.tick}.values()
        with ThreadPoolExecutor() as pool:
            built = pool.map(lambda x: nvrtc.built(x.source, gpu.target.capability), kernels)
            pairs = zip(kernels, built, strict=True)
            return {x.name: gpu.load(code.cubin, x.name, x.shared_bytes) for x, code in pairs}

    def _allocate(self, cells: int, planes: int) -> None:
        sizes = (
            2 * planes * cells,
            self.program.scratch_planes * (cells + 32),
            self._counts + -(-cells // 32),
            MARKS + 2 * math.prod(self._tiles),
        )
        try:
            # Outside inference mode, or they could not be edited once that has ended.
            with torch.inference_mode(False):
                both, self._scratch, self._tally, self._listed = (
                    torch.zeros(size, dtype=torch.int32, device=self._device) for size in sizes
                )
                self._planes = both.view(2, planes, cells)
        except torch.OutOfMemoryError:
            raise Error(
                f"with these materials, {cells:,} cells need {4e-9 * sum(sizes):.3g} GB, and "
                f"{self._device} has less free"
            ) from None

    def _launches(self, sides: np.ndarray) -> Iterator[tuple[Any, ...]]:
        """One tick's, if the state is in these copies of the planes. It moves `sides` on."""
        tensors = self._numbers, self._tally, self._listed
        rest = [self._scratch.data_ptr(), *(x.data_ptr() for x in tensors)]
        rest += [*self._shape, self._across, self._tiles[0], math.prod(self._tiles)]
        rest += [-(-(1 << 40) // (side + self.program.gap)) for side in self._shape[:0:-1]]
        for kernel in self.program.tick:
            starts = np.concatenate([self._starts(sides), self._starts(1 - sides)]).tolist()
            fields = [*(self._planes.data_ptr() + 4 * start for start in starts), *rest]
            blocks = [min(math.prod(self._tiles), _LISTED_BLOCKS), 1]
            if kernel.cut:
                extent = (side - self.program.gap for side in self._extent)
                blocks = [-(-side // own) for side, own in zip(extent, kernel.own, strict=True)]
            struct = (c_uint64 * len(fields))(*fields)  # kernel.cuh's Kernel
            yield self._functions[kernel.name], blocks, kernel.threads, kernel.shared_bytes, struct
            sides[list(kernel.flips)] ^= 1
