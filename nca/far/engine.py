"""The far field, with exact zones wherever a focus lies."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from nca.far.field import Backend, Field
from nca.far.model import FarModel
from nca.far.step import AGE, FLOWS, LANES
from solvers.checksum import Words
from solvers.circles import Circles
from solvers.graph import cells, focus
from solvers.graph.cells import Planes
from solvers.graph.coarse import Coarse
from solvers.graph.geometry import Arrays
from solvers.graph.zone import Zones
from solvers.proposal import Process
from solvers.state import HIDDEN, State, stack

_NONE = np.zeros(0, np.int64)


class FarEngine:
    """One world. Its `state` and its `memory` together decide its future."""

    def __init__(
        self,
        state: State,
        model: FarModel,
        backend: Backend,
        rule: Process,
        threads: int,
        circles: Circles = (),
        memory: Arrays | None = None,
    ) -> None:
        """With another engine's `state` and `memory`, this one goes on bit for bit."""
        self._model, self._rule, self._threads = model, rule, threads
        self._shape = state.shape[1:]
        # Only the solids of this state are read again.
        self._frame = replace(state, amounts=_NONE, hidden=_NONE, energy=_NONE)
        self._coarse = coarse = Coarse(state)
        self._planes = coarse.planes_of(state)
        self._field = field = Field(
            state, coarse, self._planes.energy, model.layout.stride, backend
        )
        self._zones: Zones | None = None
        self._blocks = self._exact = _NONE  # the exact blocks, and their regions
        self._wanted: Circles | None = circles  # until the zones have moved there
        self._read: State | None = None
        self._clock = 0

        blocks = focus.blocks_under(circles, self._shape) if memory is None else memory["blocks"]
        cells.gather(coarse.regions, coarse.all, self._planes, True)
        outside = focus.without(coarse.all, self._regions_in(blocks))
        cells.remember(coarse.regions, outside, self._planes, coarse.detail)
        if len(blocks):
            self._mark(blocks, blocks, _NONE)
            assert self._zones is not None
            inside = field.exact_cells[: self._shape[0], : self._shape[1]]
            self._zones.hidden[:, : self._shape[0], : self._shape[1]] = state.hidden[0] * inside
        if memory is not None:
            self._recall(memory)
        elif not self._idle:
            field.flows[:] = coarse.flows_of(state, field.stride)

    def focus(self, circles: Circles) -> None:
        """Move the exact zones as the next tick begins."""
        self._wanted = circles

    def step(self, ticks: int) -> None:
        for _ in range(ticks):
            self._read = None
            if self._wanted is not None:
                self._refocus(self._wanted)
            self._tick()

    def state(self) -> State:
        if self._read is None:
            coarse, (height, width) = self._coarse, self._shape
            planes = Planes(*(x.copy() for x in self._cells))
            cells.gather(coarse.regions, self._exact, planes, False)
            outside = focus.without(coarse.all, self._exact)
            cells.spread(coarse.regions, outside, planes, coarse.detail)
            hidden = np.zeros((1, len(HIDDEN), height, width), np.int32)
            if self._zones is not None:
                hidden[0] = self._zones.hidden[:, :height, :width]
            amounts, energy = (x[None, ..., :height, :width] for x in planes)
            self._read = replace(self._frame, amounts=amounts, hidden=hidden, energy=energy)
        return self._read

    def memory(self) -> Arrays:
        """Copies of all that decides the future and is not in `state`."""
        coarse, field = self._coarse, self._field
        lanes = coarse.regions.lanes.copy()
        lanes[:, self._exact] = 0  # these are taken from the cells again before they are read
        return {
            "clock": np.array(self._clock),
            "blocks": self._blocks.copy(),
            "flows": field.flows.copy(),
            "ages": field.ages.copy(),
            "lanes": lanes,
            "seen": field.seen * (self._clock % field.stride > 0),
            "warmth": coarse.detail.warmth.copy(),
            "left": coarse.detail.left.copy(),
        }

    def words(self) -> Iterator[Words]:
        """`memory`, by place, for the checksum. There are none while the zones cover the map."""
        memory, coarse = self.memory(), self._coarse
        blocks = np.arange(len(coarse.graph.first_in_block) - 1)
        outside = focus.corners_of(focus.without(blocks, self._blocks), self._shape)
        yield Words("far:clock", *outside, np.full(len(outside[0]), self._clock + 1))
        y, x = np.nonzero(memory["warmth"])
        yield Words("far:warmth", y, x, memory["warmth"][y, x])
        down = coarse.graph.arrays["port.down"][::2] > 0
        for name, row in zip(FLOWS, memory["flows"], strict=True):
            for side, chosen in (("down", down), ("side", ~down)):
                yield Words(f"far:{name}.{side}", *coarse.places("port"), row[::2] * chosen)
        held = [*(f"mass:{material.name}" for material in self._frame.channels), "heat", *LANES]
        names = [*(f"seen:{name}" for name in held), *LANES, AGE, "left:kelvin", "left:fill"]
        rows = [*memory["seen"], *memory["lanes"], memory["ages"], *memory["left"]]
        for name, row in zip(names, rows, strict=True):
            yield Words(f"far:{name}", *coarse.places("region"), row)

    @property
    def blocks(self) -> np.ndarray:
        """The flat indices of the blocks that were exact in the last tick."""
        return self._blocks

    def correction(self) -> float:
        """The share of the matter that the far field wants to move, and may not."""
        coarse = self._coarse
        regions = coarse.regions._replace(**coarse.rows_of(held := coarse.held.copy()))
        cells.gather(regions._replace(crumbs=regions.crumbs.copy()), self._exact, self._cells, True)
        return self._field.correction(self._model, held)

    @property
    def _cells(self) -> Planes:
        return self._planes if self._zones is None else self._zones.planes

    @property
    def _idle(self) -> bool:
        """Whether the zones cover the map."""
        return len(self._blocks) == len(self._coarse.graph.first_in_block) - 1

    def _tick(self) -> None:
        field, idle = self._field, self._idle
        phase = self._clock % field.stride
        if phase == 0 and not idle:
            cells.gather(self._coarse.regions, self._exact, self._cells, True)
            field.look()
        if self._zones and len(self._blocks):
            self._zones.step()
        if idle:
            return
        if phase < field.parts:
            field.think(phase)
        else:
            cells.gather(self._coarse.regions, self._exact, self._cells, False)
            before = self._coarse.held[:-2, self._exact]
            field.keep(field.exchange() if phase == field.parts else field.move())
            changed = (self._coarse.held[:-2, self._exact] != before).any(axis=0)
            cells.nudge(self._coarse.regions, self._exact[changed], self._cells)
        field.conduct(self._clock)
        self._clock = (self._clock + 1) % field.period

    def _refocus(self, circles: Circles) -> None:
        """Only the blocks that enter or leave are touched."""
        self._wanted, coarse = None, self._coarse
        blocks = focus.blocks_under(circles, self._shape)
        entering, leaving = focus.without(blocks, self._blocks), focus.without(self._blocks, blocks)
        if not len(entering) + len(leaving):
            return
        regions = self._regions_in(leaving)
        cells.gather(coarse.regions, regions, self._cells, True)
        cells.remember(coarse.regions, regions, self._cells, coarse.detail)
        # How matter is laid out depends on what lies around it, so those sums must be fresh.
        around = focus.beside(entering, focus.without(self._blocks, leaving), self._shape[1])
        cells.gather(coarse.regions, self._regions_in(around), self._cells, False)
        regions = self._regions_in(entering)
        cells.spread(coarse.regions, regions, self._cells, coarse.detail)
        cells.forget(coarse.regions, regions, coarse.detail)
        self._mark(blocks, entering, leaving)
        if self._idle:
            # With nothing left to do, the far field keeps nothing, and starts afresh when needed.
            self._clock = 0
            self._field.flows[:] = self._field.ages[:] = 0

    def _mark(self, blocks: np.ndarray, entering: np.ndarray, leaving: np.ndarray) -> None:
        if self._zones is None:
            self._zones = Zones(self._frame, self._planes, self._rule, self._threads)
        self._zones.change(blocks, entering, leaving, self._field.exact_cells)
        self._field.exact_regions[self._exact] = 0
        self._blocks, self._exact = blocks, self._regions_in(blocks)
        self._field.exact_regions[self._exact] = 1

    def _regions_in(self, blocks: np.ndarray) -> np.ndarray:
        return focus.regions_in(blocks, self._coarse.graph.first_in_block)

    def _recall(self, memory: Arrays) -> None:
        coarse, field = self._coarse, self._field
        self._clock = int(memory["clock"])
        field.flows[:], coarse.regions.lanes[:] = memory["flows"], memory["lanes"]
        coarse.detail.warmth[:], coarse.detail.left[:] = memory["warmth"], memory["left"]
        field.seen[:], field.ages[:] = memory["seen"], memory["ages"]
        for part in range(min(self._clock % field.stride, field.parts)):
            field.think(part)


class FarBatch:
    """Several worlds, each with an engine of its own."""

    def __init__(self, engines: list[FarEngine]) -> None:
        self.engines = engines

    def step(self, ticks: int) -> None:
        for engine in self.engines:
            engine.step(ticks)

    def state(self) -> State:
        return stack([engine.state() for engine in self.engines])
