"""The contract that every engine keeps, and the engine that runs a tick as plain numpy."""

from typing import Protocol

import numpy as np

from solvers.conversion.candidates import candidates
from solvers.ops import NumpyOps
from solvers.proposal import Process, substeps_of
from solvers.state import State, Worlds, stack
from solvers.tick import tick


class Stepping(Protocol):
    """Holds a batch of worlds and advances it."""

    def step(self, ticks: int) -> None:
        """Advance every world. One call for n ticks gives what n calls for one give."""

    def state(self) -> State:
        """The present state. It may be a view: read it before the next step, and never write."""


class Engine(Stepping, Protocol):
    """One that a game can also ask and edit, cell by cell."""

    def read(self, ys: np.ndarray, xs: np.ndarray) -> State:
        """`state().at(ys, xs)`, at a cost that follows the number of cells."""

    def write(self, ys: np.ndarray, xs: np.ndarray, cells: State) -> None:
        """Replace distinct cells of the first world."""


class NumpyEngine:
    """Whole-array numpy. With the hand-written rule, this is the definition of right."""

    def __init__(self, state: State, run: Process) -> None:
        self._state, self._run = stack([state]), run
        self._terrain, self._properties = self._state.terrain(), state.properties()

    def step(self, ticks: int) -> None:
        ops, fields = NumpyOps(), self._state.fields()
        for _ in range(ticks * substeps_of(self._run)):
            fields = tick(ops, self._run, self._terrain, fields, self._properties).fields
        self._state = self._state.with_fields(fields)

    def state(self) -> State:
        return self._state

    def candidates(self) -> np.ndarray:
        found = candidates(NumpyOps(), self._terrain, self._state.fields(), self._properties)
        return np.flatnonzero(found)

    def read(self, ys: np.ndarray, xs: np.ndarray, worlds: Worlds = 0) -> State:
        return self.state().at(ys, xs, worlds)

    def write(self, ys: np.ndarray, xs: np.ndarray, cells: State, worlds: Worlds = 0) -> None:
        self._state.overwrite(ys, xs, cells, worlds)
        self._terrain.overwrite(ys, xs, cells, worlds)
