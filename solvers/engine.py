"""The contracts that engines keep, and the engine that runs a tick as plain numpy."""

from typing import Protocol

import numpy as np

from solvers.conversion.candidates import candidates
from solvers.conversion.plan import Outcome
from solvers.conversion.report import Report
from solvers.in_place import Cells
from solvers.material import Material
from solvers.ops import NumpyOps
from solvers.process import Physics
from solvers.state import State, Worlds, stack
from solvers.tick import tick


class Stepping(Protocol):
    """Holds a batch of worlds and advances it."""

    def step(self, ticks: int) -> None:
        """Advance every world. One call for n ticks gives what n calls for one give."""

    def state(self) -> State:
        """The present state. It may be a view: read it before the next step, and never write."""


class Holding(Stepping, Protocol):
    """One whose cells can also be read and replaced. What has a body here is optional."""

    def read(self, ys: np.ndarray, xs: np.ndarray) -> State:
        """`state().at(ys, xs)`, at a cost that follows the number of cells."""

    def write(self, ys: np.ndarray, xs: np.ndarray, cells: State) -> None:
        """Replace distinct cells of the first world."""

    def cells(self) -> Cells | None:
        """Its own arrays until the next step, if compiled loops may change them in place."""
        return None

    def touched(self) -> np.ndarray | None:
        """The first world's tiles that may have changed since the last call, if that is known."""
        return None

    def tensors(self) -> State | None:
        """The present state, with torch's tensors for arrays, if it keeps any. Never write."""
        return None

    def prepare(self) -> None:
        """Compile now whatever a later tick with these channels would."""
        return None

    def wait(self) -> None:
        """Return once the device has done all that it was given. Only timing needs this."""
        return None


class Engine(Holding, Protocol):
    """All that a world needs: flows, and then conversions."""

    @property
    def channels(self) -> tuple[Material, ...]:
        """The mobile materials, which conversions may add to."""

    def report(self, world: int = 0) -> Report | None:
        """What has converted in one world since this was last asked, if anything has."""


class Scattering(Holding, Protocol):
    """One that can read and replace the cells of any of its worlds."""

    def read(self, ys: np.ndarray, xs: np.ndarray, worlds: Worlds = 0) -> State:
        """A copy of some cells of any world, as a map one row high."""

    def write(self, ys: np.ndarray, xs: np.ndarray, cells: State, worlds: Worlds = 0) -> None:
        """Replace distinct cells of any world."""


class BatchEngine(Scattering, Engine, Protocol):
    """Every engine but the far field's."""


class FlowEngine(Scattering, Protocol):
    """It moves matter and heat, and says which cells may then convert."""

    def candidates(self) -> np.ndarray:
        """Just after a tick: flat indices into (batch, height, width), in order."""

    def convert(self, candidates: np.ndarray) -> Outcome | None:
        """Run the conversions in place, or return None to leave them to the caller."""
        return None


class NumpyEngine(FlowEngine):
    """Whole-array numpy. With the hand-written rule, this is the definition of right."""

    def __init__(self, state: State, physics: Physics) -> None:
        self._state, self._physics = stack([state.with_planes(physics.defaults)]), physics
        self._terrain, self._properties = self._state.terrain(), state.properties()

    def step(self, ticks: int) -> None:
        ops, fields = NumpyOps(), self._state.fields()
        for _ in range(ticks):
            fields = tick(ops, self._physics, self._terrain, fields, self._properties).fields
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
