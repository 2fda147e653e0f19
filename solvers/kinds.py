"""The kinds of physics, by the name that `physics=` takes: what each does besides its tick."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol

import numpy as np

from solvers import readings, units
from solvers.errors import Error, real_number, unknown
from solvers.faces import DIRECTIONS
from solvers.files import canonical
from solvers.inertial import inertial, start
from solvers.inertial.grid import MAX_CELL_SIZE, MIN_CELL_SIZE, UNIT, Grid
from solvers.inertial.start import Relay
from solvers.ops import NumpyOps
from solvers.process import Physics
from solvers.rule import Constants, classic
from solvers.rule.constants import DEFAULT
from solvers.state import State

# (a plane's name, 0 or 1) -> its value in the cell above each, or in that to its left
Behind = Callable[[str, int], np.ndarray]


class Kind(Protocol):
    """One kind of physics, with its settings."""

    model: ClassVar[str]  # the name of its shipped NCA

    @property
    def grid(self) -> Grid | None:
        """Its units, if it has momentum and real pressure."""

    def rule(self) -> Physics:
        """Its hand-written processes."""

    def mapped(self, state: State, rows: range, height: int) -> State:
        """Some rows of a level, in which each cell is just full, as this physics starts them."""

    def started(self, state: State, physics: Physics, relay: Relay) -> State:
        """With the planes of a physics of this kind. One that it has already stays as it is."""

    def velocity(self, state: State, behind: Behind | None = None) -> np.ndarray:
        """(batch, 2, H, W) m/s, rightward then downward: of each cell's mobile matter, by mass.

        `behind` is for cells that were picked from a map, and so are not each other's neighbours.
        """


@dataclass(frozen=True)
class Classic:
    """The rule of falling-sand games."""

    model: ClassVar[str] = "nca"
    constants: Constants | None = None
    grid: None = None

    def rule(self) -> Physics:
        return classic(self.constants)

    def mapped(self, state: State, rows: range, height: int) -> State:
        return state

    def started(self, state: State, physics: Physics, relay: Relay) -> State:
        return _sized(state, 1.0).with_planes(physics.defaults)

    def velocity(self, state: State, behind: Behind | None = None) -> np.ndarray:
        """From the flow that each face remembers, which leaves out falling and sliding."""
        momentum = np.zeros((len(state.solid), 2, *state.shape[1:]))
        for phase in ("liquid", "gas"):
            held = np.maximum(readings.phase_total(state, phase), 1)
            flows = _at_centres(state, phase, behind)
            momentum += (flows / held[:, None]).clip(-1, 1) * readings.phase_mass(state, phase)[
                :, None
            ]
        return momentum * units.TICKS_PER_SECOND / _mobile_mass(state)


@dataclass(frozen=True)
class Inertial:
    """Momentum and real pressure."""

    model: ClassVar[str] = "inertial"
    grid: Grid

    def rule(self) -> Physics:
        return inertial(self.grid)

    def mapped(self, state: State, rows: range, height: int) -> State:
        return start.barometric(state, rows, height)

    def started(self, state: State, physics: Physics, relay: Relay) -> State:
        fresh = not kind_in(state).grid
        state = _sized(state, self.grid.cell_size).with_planes(physics.defaults)
        if fresh:
            start.settle(state, self.grid, relay)
        return state

    def velocity(self, state: State, behind: Behind | None = None) -> np.ndarray:
        planes, powder = state.fields().hidden, readings.phase_total(state, "powder")
        settled = np.minimum(planes["bed"], powder)
        moving = readings.phase_mass(state, "liquid", "gas")
        moving += readings.phase_mass(state, "powder") * (1 - settled / np.maximum(powder, 1))
        # A face's plane is the flow through all of it, of which the bed may block a part.
        pore = np.maximum(1 - settled / units.FULL, 1 / 32)
        flows = _at_centres(state, "velocity", behind)
        return flows * (self.grid.speed / UNIT) * (moving / pore)[:, None] / _mobile_mass(state)


KINDS = ("classic", "inertial")


def checked_kind(name: object, cell_size: object) -> tuple[str, float]:
    """A user's `physics=` and `cell_size=`."""
    physics = canonical(name) if isinstance(name, str) else None
    if physics not in KINDS:
        raise unknown("physics", name, KINDS)
    size = real_number("cell_size", cell_size, MIN_CELL_SIZE, MAX_CELL_SIZE, "m")
    if physics == "classic" and size != 1:
        raise Error('the classic physics has cells of 1 m only: choose physics="inertial"')
    return physics, size


def kind_of(physics: str, cell_size: float = 1.0, constants: Constants | None = None) -> Kind:
    """The kind of a checked name."""
    if physics == "classic":
        return Classic(constants)
    if constants not in (None, DEFAULT):
        raise Error(f'constants are those of physics="classic", and {physics} has none to set')
    return Inertial(Grid(cell_size))


def kind_in(state: State) -> Kind:
    """The kind whose planes a state has, for those who have only the state."""
    kind = Inertial(Grid(state.materials.cell_size))
    return kind if kind.rule().defaults.keys() <= set(state.plane_names) else Classic()


def options_in(state: object) -> dict[str, Any]:
    """The `physics` and `cell_size` that a state was made with."""
    grid = kind_in(state).grid if isinstance(state, State) else None
    return {"physics": "inertial", "cell_size": grid.cell_size} if grid else {}


def _sized(state: State, size: float) -> State:
    """A generated scene takes any size. One that has been given its own would gain or lose mass."""
    own = state.materials.cell_size
    if own != size and (own != 1 or kind_in(state).grid):
        raise Error(f"that state has cells of {own:g} m, and cannot run with cell_size={size:g}")
    return state.sized(size)


def _at_centres(state: State, stem: str, behind: Behind | None) -> np.ndarray:
    """The mean of each cell's left and right face, and of its upper and lower one."""
    planes, means = state.fields().hidden, []
    for axis, (face, (dy, dx)) in enumerate(DIRECTIONS.items()):
        name = f"{stem}.{face}"
        other = behind(name, axis) if behind else NumpyOps().shift(planes[name], -dy, -dx)
        means.append(planes[name] / 2 + other / 2)
    return np.stack(means[::-1], axis=1)


def _mobile_mass(state: State) -> np.ndarray:
    return np.maximum(readings.phase_mass(state, "powder", "liquid", "gas"), 1e-30)[:, None]
