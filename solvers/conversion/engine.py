"""Any per-cell engine, with the conversions run after each of its ticks."""

from collections.abc import Callable

import numpy as np

from solvers.conversion.plan import Outcome
from solvers.conversion.report import Report
from solvers.conversion.scattered import Scattered, converted
from solvers.engine import FlowEngine
from solvers.in_place import Cells
from solvers.state import State, Worlds, stack

# It hears of the candidates just before they convert.
Listener = Callable[[FlowEngine, np.ndarray], None]


class Converting:
    """An `Engine`. A product that has no channel gets one as it appears, by starting again."""

    def __init__(
        self, start: Callable[[State], FlowEngine], state: State, listener: Listener | None = None
    ) -> None:
        self.inner, self._start, self.channels = start(state), start, state.channels
        self._shape, self._inert = state.shape, not state.materials.conversions
        self._listener = listener
        self._reports: dict[int, Report] = {}

    def step(self, ticks: int) -> None:
        if self._inert:
            return self.inner.step(ticks)
        for _ in range(ticks):
            self.inner.step(1)
            if len(candidates := self.inner.candidates()):
                if self._listener:
                    self._listener(self.inner, candidates)
                outcome = self.inner.convert(candidates)
                self._enter(outcome or self._convert(Scattered(candidates, self._shape)))
        return None

    def state(self) -> State:
        return self.inner.state()

    def read(self, ys: np.ndarray, xs: np.ndarray, worlds: Worlds = 0) -> State:
        return self.inner.read(ys, xs, worlds)

    def write(self, ys: np.ndarray, xs: np.ndarray, cells: State, worlds: Worlds = 0) -> None:
        self.inner.write(ys, xs, cells, worlds)

    def tensors(self) -> State | None:
        return self.inner.tensors()

    def cells(self) -> Cells | None:
        return self.inner.cells()

    def report(self, world: int = 0) -> Report | None:
        return self._reports.pop(world, None)

    def touched(self) -> np.ndarray | None:
        return self.inner.touched()

    def prepare(self) -> None:
        self.inner.prepare()

    def wait(self) -> None:
        self.inner.wait()

    def _convert(self, near: Scattered) -> Outcome:
        """The step in numpy, through the engine's `read` and `write`."""
        result = converted(near, self.inner.read(near.ys, near.xs, near.worlds))
        if result.cells.channels != self.channels:
            self.inner = self._start(stack([self.state()], result.cells.channels))
            self.channels = result.cells.channels
        places = np.stack([near.worlds, near.ys, near.xs], axis=1)
        (chosen,) = np.nonzero(result.changed)
        if len(chosen):
            worlds, ys, xs = places[chosen].T
            self.inner.write(ys, xs, result.cells.columns(chosen), worlds)
        lots = np.zeros((self._shape[0], len(result.lots)), np.int64)
        for move, counts in enumerate(result.lots):
            lots[:, move] = np.bincount(near.worlds, counts, self._shape[0])
        return Outcome(result.plan, lots, places[result.reshaped])

    def _enter(self, outcome: Outcome) -> None:
        for world in np.flatnonzero(outcome.lots.any(axis=1)).tolist():
            report = self._reports.setdefault(world, Report({}, set()))
            report.add(outcome.plan, outcome.lots[world].tolist())
        for world, y, x in outcome.reshaped.tolist():
            self._reports[world].reshaped.add((x, y))
