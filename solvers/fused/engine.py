"""The engine that runs a compiled tick on the awake parts of a batch, on several threads."""

import math
import os
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from solvers.conversion.interpreted import convert_in_place
from solvers.conversion.plan import Outcome
from solvers.engine import FlowEngine
from solvers.fused.instructions import LANES
from solvers.fused.kernel import Kernel, build
from solvers.fused.loops import HEADER, TILE_HEIGHT, TILE_WIDTH
from solvers.fused.native import PAGE, aligned
from solvers.fused.occupancy import FEW_CHANNELS, Occupancy
from solvers.fused.windows import all_done, find_lively, find_windows, keep_awake, sweep
from solvers.in_place import Cells, cells_of, wake_all
from solvers.process import Physics
from solvers.properties import properties_of
from solvers.state import State, Terrain, Worlds
from solvers.thread_pool import share

_CELLS_PER_THREAD = 6000  # with fewer, waking a thread costs more than it saves
_SHORT_WINDOW, _TALLEST_WINDOW = 48, 128  # rows; a shorter one is too much halo
_CACHE_LINE = 64  # bytes
_STAGGER = 5  # cache lines by which each plane is set off from the last
_ALL = -1  # the mask of every channel


class _Job(NamedTuple):
    kernel: Kernel
    tables: list[tuple[np.ndarray, np.ndarray]]  # to read the first state, and the second


def default_threads() -> int:
    """One for each core that the process may use, or `NUMBA_NUM_THREADS`."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    chosen = os.environ.get("NUMBA_NUM_THREADS", "")
    return max(int(chosen) if chosen.isdecimal() else cores or 1, 1)


class FusedEngine(FlowEngine):
    """Gives the bits of `NumpyEngine`, at any thread count, with or without skipping."""

    def __init__(
        self,
        state: State,
        physics: Physics,
        weights: np.ndarray | None = None,
        threads: int | None = None,
        skip: bool = True,
    ) -> None:
        """`weights` are for a physics that traces perceptrons. They may be changed in place."""
        batch, height, width = state.shape
        self._stages, self._substeps = physics.stages, physics.substeps
        self._weights = np.zeros(1, np.int32) if weights is None else weights
        self._threads, self._skip = threads or default_threads(), skip
        self._pitch = -(-width // LANES) * LANES
        self._planes = 0
        mass, *others = state.terrain()
        mass, terrain = self._padded(mass), self._padded(np.stack(others, axis=1))
        self._terrain = Terrain(mass, *terrain.swapaxes(0, 1))
        state = replace(state.with_planes(physics.defaults), solid=state.solid.copy())
        # A tick reads one of these and writes the other. Where a tile sleeps, they are equal.
        self._states = [self._copy(state), self._copy(state)]
        tiles = (batch, -(-height // TILE_HEIGHT), -(-width // TILE_WIDTH))
        self._changed = np.ones(tiles, np.uint8)
        self._touched, self._stirred, self._lively = (self._changed.copy() for _ in range(3))
        # For how many more stages each tile stays awake: it sleeps once all have left it as it was.
        self._awake = np.zeros(tiles, np.uint8)
        vectors = batch * height * self._pitch // 8
        self._flag_words = np.zeros(-(-vectors // 8), np.uint64)  # quicker to scan than bytes
        self._flags = self._flag_words.view(np.uint8)[:vectors].reshape(batch, -1)
        self._windows = np.zeros((self._changed.size, 6), np.int64)
        # A learned rule may fill an empty channel, and its worlds seldom have anything to convert.
        learned = any(process.advance for process in physics.processes)
        many = len(state.channels) > FEW_CHANNELS and not learned
        self._occupancy = Occupancy(self._states) if many else None
        self._flagging = not learned or bool(state.materials.conversions)
        self._cells = [cells_of(x, terrain, self._changed, self._stirred) for x in self._states]
        if self._occupancy:
            both = zip(self._cells, self._occupancy.present, strict=True)
            self._cells = [cells._replace(present=present) for cells, present in both]
        self._jobs: dict[tuple[int, int], _Job] = {}
        self._scratch = np.zeros(0, np.uint8)
        self._scratch_addresses: list[int] = []  # of each thread's part
        self._now = 0
        # Two windows for each thread even out their work, but a small map has rows for only one.
        each = TILE_HEIGHT * -(-tiles[1] * batch // self._threads)
        rows = max(each // 2, min(each, _SHORT_WINDOW))
        alone = self._threads == 1 or batch * height * width < 2 * _CELLS_PER_THREAD
        self._tallest = height if alone else min(max(rows, 2 * TILE_HEIGHT), _TALLEST_WINDOW)

    def step(self, ticks: int) -> None:
        height = self._states[0].shape[1]
        stages = len(self._stages)
        for turn in range(ticks * self._substeps * stages):
            if not self._skip:
                self.wake()
            try:
                keep_awake(self._changed, self._touched, self._awake, stages)
                find = self._occupancy.find_windows if self._occupancy else find_windows
                count = find(self._changed, height, self._pitch, self._tallest, self._windows)
                if not count:
                    return
                self._sweep(turn % stages, self._windows[:count])
                self._now ^= 1
            except BaseException:
                self.wake()  # after Ctrl-C, the record of what changed is not to be trusted
                raise

    def state(self) -> State:
        return self._states[self._now]

    def candidates(self) -> np.ndarray:
        """As of the last tick. A tile that sleeps keeps its flags."""
        if not self._flag_words.any():
            return np.zeros(0, np.int64)
        flags = self._flags.reshape(-1)
        vectors = np.flatnonzero(flags > 0)
        places = np.flatnonzero(np.unpackbits(flags[vectors], bitorder="little"))
        row, x = np.divmod(vectors[places // 8] * 8 + places % 8, self._pitch)
        width = self._states[0].shape[2]
        return (row * width + x)[x < width]

    def convert(self, candidates: np.ndarray) -> Outcome | None:
        """The conversions, compiled and in place; or nothing, if a product needs a channel."""
        if not (result := convert_in_place(self.state(), candidates)):
            return None
        outcome, changed = result
        wake_all(self.cells(), *changed.T)
        return outcome

    def read(self, ys: np.ndarray, xs: np.ndarray, worlds: Worlds = 0) -> State:
        return self.state().at(ys, xs, worlds)

    def write(self, ys: np.ndarray, xs: np.ndarray, cells: State, worlds: Worlds = 0) -> None:
        self.state().overwrite(ys, xs, cells, worlds)
        places = np.empty((3, len(xs)), np.int64)
        places[0], places[1], places[2] = worlds, ys, xs
        wake_all(self.cells(), *places)

    def cells(self) -> Cells:
        return self._cells[self._now]

    def touched(self) -> np.ndarray:
        tiles = (self._touched | self._changed)[0] > 0
        self._touched[:] = 0
        return tiles

    def prepare(self) -> None:
        for mask in self._occupancy.prepare() if self._occupancy else [_ALL]:
            for stage in range(len(self._stages)):
                self._job(stage, mask)
        for loop in (keep_awake, find_windows, find_lively, sweep, all_done):
            _ = loop.code
        self.convert(np.zeros(0, np.int64))

    def wake(self) -> None:
        """Compute every tile in the next tick."""
        self._changed[:] = self._stirred[:] = 1

    def _sweep(self, stage: int, windows: np.ndarray) -> None:
        cells = find_lively(self._stirred, self._lively, windows)
        threads = min(self._threads, len(windows), 1 + cells // _CELLS_PER_THREAD)
        groups = self._occupancy.grouped(windows) if self._occupancy else [(_ALL, windows)]
        batches = []
        for mask, some in groups:
            job = self._job(stage, mask)
            tickets = np.zeros(2, np.int64)
            batches.append((job.kernel.address, *job.tables[self._now], some, tickets))

        def work(scratch: int) -> None:
            for batch in batches:
                sweep(*batch, scratch)

        def is_done() -> bool:
            return all(all_done(tickets, len(some)) for *_, some, tickets in batches)

        share(work, (), self._scratch_addresses[:threads], is_done)
        if self._occupancy:
            self._occupancy.look_again(self._now ^ 1, windows)

    def _job(self, stage: int, mask: int) -> "_Job":
        """A stage's kernel for the channels whose bits are set, and its tables."""
        if (stage, mask) not in self._jobs:
            first, second = self._states
            used = [i for i in range(len(first.channels)) if mask >> i & 1]
            properties = properties_of([first.channels[i] for i in used], first.heat_speed)
            last = stage == len(self._stages) - 1
            kernel = build(self._stages[stage], properties, last and self._flagging)
            each = -(-(kernel.scratch_bytes + 1) // PAGE) * PAGE
            if len(self._scratch) < each * self._threads:
                self._scratch = aligned(each * self._threads)
                start = self._scratch.ctypes.data
                self._scratch_addresses = list(range(start, start + len(self._scratch), each))
            ways = (first, second), (second, first)
            tables = [self._table(kernel, used, *way) for way in ways]
            self._jobs[stage, mask] = _Job(kernel, tables)
        return self._jobs[stage, mask]

    def _padded(self, array: np.ndarray) -> np.ndarray:
        """A copy whose rows lie whole vectors apart, and whose planes share no cache set."""
        *leading, height, width = array.shape
        lines = -(-height * self._pitch * array.itemsize // _CACHE_LINE)
        # A kernel streams two dozen planes at once. Were they whole pages apart, as they are on a
        # 512² map, they would all fight over one set of the cache.
        stride = (lines + (_STAGGER - lines) % (PAGE // _CACHE_LINE)) * _CACHE_LINE
        count = math.prod(leading)
        space = aligned(count * stride, self._planes * _STAGGER * _CACHE_LINE)
        self._planes += leading[-1] if len(leading) > 1 else 1
        planes = space.view(array.dtype).reshape(*leading, stride // array.itemsize)
        view = planes[..., : height * self._pitch].reshape(*leading, height, self._pitch)[
            ..., :width
        ]
        view[...] = array
        return view

    def _copy(self, state: State) -> State:
        return replace(
            state,
            solid_mass=self._terrain[0],
            amounts=self._padded(state.amounts),
            hidden=self._padded(state.hidden),
            energy=self._padded(state.energy),
        )

    def _table(
        self, kernel: Kernel, used: list[int], source: State, target: State
    ) -> tuple[np.ndarray, np.ndarray]:
        """The kernel's table for the first world, and what each later world adds to it."""
        _, height, width = source.shape
        flags = {"changed": self._changed, "stirred": self._stirred, "lively": self._lively}
        header = {
            **{name: (x.ctypes.data, x.strides[0]) for name, x in flags.items()},
            "flags": (self._flags.ctypes.data, self._flags.strides[0]),
            "height": (height, 0),
            "width": (width, 0),
            "pitch": (self._pitch, 0),
            "tile_columns": (self._changed.shape[2], 0),
            "parameters": (kernel.parameters.ctypes.data, 0),
            "weights": (self._weights.ctypes.data, 0),
        }
        planes = list(self._terrain)
        for fields in (source.fields(), target.fields()):
            planes += fields._replace(amounts=tuple(fields.amounts[i] for i in used)).planes()
        rows = [header.get(name, (0, 0)) for name in HEADER]
        rows += [(plane.ctypes.data, plane.strides[0]) for plane in planes]
        table, strides = np.array(rows, np.int64).T.copy()
        return table, strides

    def __reduce__(self) -> str:
        raise TypeError("a fused engine holds raw addresses, and cannot be copied: copy its state")
