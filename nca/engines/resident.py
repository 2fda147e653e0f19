"""What the engines that run printed kernels share: all of the state stays on their device."""

from abc import abstractmethod

import numpy as np

from nca.model import Model
from nca.printers.shaders.buffers import FIRST_LOT, RESHAPED, state_of, tally_words, words_of
from nca.printers.simulation import Simulation
from solvers.conversion.report import Report
from solvers.engine import Holding
from solvers.process import Physics
from solvers.state import State, Worlds, stack


class ResidentEngine(Holding):
    """The conversions run on the device too, and count their lots in its `tally`.

    It has a channel for all that its materials can become, so only an edit makes it start again.
    """

    def __init__(self, state: State, physics: Physics, model: Model | None) -> None:
        state = state.with_planes(physics.defaults)
        self._simulation = Simulation.of(physics, model, state)
        self.channels, self._shape = self._simulation.channels, state.shape
        self._state: State | None = stack([state], self.channels)  # None once it is out of date
        self._no_cells = self._state.at(np.zeros(0, int), np.zeros(0, int))
        self._counts = state.shape[0] * tally_words(self._simulation)  # words, before the marks
        self._reports: dict[int, Report] = {}
        self._unreported = False

    @abstractmethod
    def _run(self, ticks: int) -> None:
        """Hand the device the kernels of some ticks."""

    @abstractmethod
    def _words(self) -> np.ndarray:
        """The whole state, as `words_of` gives it."""

    @abstractmethod
    def _gather(self, cells: np.ndarray) -> np.ndarray:
        """(planes, cells) words, by flat index."""

    @abstractmethod
    def _scatter(self, cells: np.ndarray, words: np.ndarray) -> None:
        """The reverse of `_gather`."""

    @abstractmethod
    def _take_tally(self) -> np.ndarray:
        """Read it, and set it to zero. The marks may be left out if none is set."""

    def step(self, ticks: int) -> None:
        if ticks:
            self._state, self._unreported = None, self._simulation.converts
            self._run(ticks)

    def state(self) -> State:
        if self._state is None:
            self._state = state_of(self._words().reshape(-1, *self._shape), self._no_cells)
        return self._state

    def read(self, ys: np.ndarray, xs: np.ndarray, worlds: Worlds = 0) -> State:
        if self._state is not None:
            return self._state.at(ys, xs, worlds)
        return state_of(self._gather(self._flat(ys, xs, worlds))[:, None, None], self._no_cells)

    def write(self, ys: np.ndarray, xs: np.ndarray, cells: State, worlds: Worlds = 0) -> None:
        if self._state is not None:
            self._state.overwrite(ys, xs, cells, worlds)
        self._scatter(self._flat(ys, xs, worlds), words_of(cells)[:, 0, 0])

    def report(self, world: int = 0) -> Report | None:
        """What has converted in one world since this was last asked, if anything has."""
        if self._unreported:
            self._unreported = False
            self._enter(self._take_tally())
        return self._reports.pop(world, None)

    def _flat(self, ys: np.ndarray, xs: np.ndarray, worlds: Worlds) -> np.ndarray:
        return (np.asarray(ys, np.int64) + worlds * self._shape[1]) * self._shape[2] + xs

    def _enter(self, tally: np.ndarray) -> None:
        counts, marks = tally[: self._counts].reshape(self._shape[0], -1), tally[self._counts :]
        lots = np.ascontiguousarray(counts[:, FIRST_LOT:]).view("<u8")
        for world in np.flatnonzero(lots.any(axis=1)).tolist():
            report = self._reports.setdefault(world, Report({}, set()))
            report.add(self._simulation.plan, lots[world].tolist())
        if counts[:, RESHAPED].any():
            (words,) = np.nonzero(marks)
            which, bits = np.nonzero(marks[words, None] >> np.arange(32) & 1)
            places = np.unravel_index(32 * words[which] + bits, self._shape)
            for world, y, x in np.transpose(places).tolist():
                self._reports[world].reshaped.add((x, y))
