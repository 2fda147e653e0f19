"""The teacher: a physics' `compiled` engine on smaller cells, summed back to whole ones."""

from dataclasses import replace

import numpy as np
from einops import reduce, repeat

from nca.engines import Setup
from solvers import readings
from solvers.inertial.grid import Grid
from solvers.inertial.powder import BED
from solvers.state import ARRAYS, State
from solvers.top_down.floor import GROUND, ROUGHNESS, Floor

TIMES = 3  # cells to each side of a student's
# The planes on faces are velocities, and all others but these are pressures.
_UNTIMED = (BED.name, GROUND.name, ROUGHNESS.name)


def refined(state: State, times: int) -> State:
    """A world at rest, with each cell cut into `times` × `times` that are as full and as hot."""
    size, headroom = state.materials.cell
    given = [x.name for x in (GROUND, ROUGHNESS) if headroom]
    bare = state.with_planes(dict.fromkeys(given, 0)).sized(size / times, headroom)
    pattern = "... h w -> ... (h y) (w x)"
    return replace(bare, **{x: repeat(getattr(bare, x), pattern, y=times, x=times) for x in ARRAYS})


def coarsened(fine: State, like: State) -> State:
    """The reverse, to the nearest quantum, on the solids of the state that was refined."""
    times = fine.shape[1] // like.shape[1]

    def mean(x: np.ndarray) -> np.ndarray:
        means = reduce(x.astype(float), "... (h y) (w x) -> ... h w", "mean", y=times, x=times)
        return np.rint(means).astype(x.dtype)

    def on_faces(name: str, x: np.ndarray) -> np.ndarray:
        """Of the small faces in a cell, only the last row or column is its own face."""
        axis = {"down": -2, "side": -1}.get(name.rpartition(".")[2])
        if axis is not None:
            x = x.take(np.arange(times - 1, x.shape[axis], times), axis).repeat(times, axis)
        return mean(x)

    hidden = {name: on_faces(name, x) for name, x in fine.fields().hidden.items()}
    # The two grids' units differ where their steps are not in proportion to their cells.
    lattice = Floor if like.materials.headroom else Grid
    faster = lattice(fine.materials.cell_size).speed / lattice(like.materials.cell_size).speed
    for name in hidden:
        power = 1 if "." in name else 0 if name in _UNTIMED else 2
        hidden[name] = np.rint(hidden[name] * faster**power).astype(np.int32)
    fields = fine.fields().mapped(mean)._replace(hidden=hidden)
    channels = tuple(like.materials[x.name] for x in fine.channels)
    state = replace(like, channels=channels).with_fields(fields)
    # A few quanta of gas in a flooded cell are rounded away, and their heat must go with them.
    held, exact = (
        readings.heat_capacity(state),
        mean(readings.heat_capacity(fine) * 2.0**40) / 2.0**40,
    )
    growth = np.divide(held, exact, out=np.zeros_like(held), where=exact > 0)
    return replace(state, energy=np.rint(state.energy * growth).astype(np.int64))


class Teacher:
    """A `Stepping` whose states have the student's cells."""

    def __init__(self, state: State, setup: Setup, times: int = TIMES) -> None:
        """`setup` is the student's physics, and the engine that is to run the smaller cells."""
        fine = replace(setup, cell_size=setup.cell_size / times)
        self._like, self._engine = state, fine.start(refined(state, times))

    def step(self, ticks: int) -> None:
        """Advance."""
        self._engine.step(ticks)

    def state(self) -> State:
        """A copy."""
        return coarsened(self._engine.state(), self._like)
