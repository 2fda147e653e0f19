"""The contract that every engine keeps, and the engine that runs a tick as plain numpy."""

from typing import Protocol

from solvers.ops import NumpyOps
from solvers.proposal import Process
from solvers.state import State
from solvers.tick import tick


class Engine(Protocol):
    """Holds a batch of worlds and advances it."""

    def step(self, ticks: int) -> None:
        """Advance every world. One call for n ticks gives what n calls for one give."""

    def state(self) -> State:
        """The present state. It may be a view: read it before the next step, and never write."""


class NumpyEngine:
    """Whole-array numpy. With the hand-written rule, this is the definition of right."""

    def __init__(self, state: State, run: Process) -> None:
        self._state, self._run = state, run
        self._terrain, self._properties = state.terrain(), state.properties()

    def step(self, ticks: int) -> None:
        ops, fields = NumpyOps(), self._state.fields()
        for _ in range(ticks):
            fields = tick(ops, self._run, self._terrain, fields, self._properties).fields
        self._state = self._state.with_fields(fields)

    def state(self) -> State:
        return self._state
