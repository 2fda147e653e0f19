"""Structures to train and judge the mesh network on, with the elastic solver's answers."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from nca.maps import state_from_grid
from solvers.materials import Materials
from solvers.state import State
from solvers.stress import field, loads
from solvers.stress.structure import Structure, strength_table, tiles_over
from solvers.stress.support import held_part
from solvers.units import DEFAULT_HEAT_SPEED
from training.scenes import busy_world, smooth_noise, training_world

_BUILT = ("granite", "granite", "concrete", "brick", "steel", "wood")


class Problem(NamedTuple):
    """Solids that are all held up, and the forces on them."""

    structure: Structure
    loads: np.ndarray

    @classmethod
    def of(cls, state: State) -> "Problem":
        """Without what floats, which falls whatever its stress."""
        whole = Structure(state.solid[0].copy(), strength_table(state.materials))
        forces = loads.loads_on(whole.solid, state.materials, loads.survey_of(state))
        return cls(held_part(whole)[0], forces)

    def solved(self, fine: np.ndarray | bool = True) -> np.ndarray:
        """(H, W) ratios from the solver, with these tiles fine."""
        tiles = np.broadcast_to(fine, tiles_over(self.structure.solid.shape))
        return field.stress_ratio(self.structure, self.loads, tiles)


def mine(random: np.random.Generator, size: int, materials: Materials) -> State:
    """Hills of layered rock with caves, which players have mined, flooded and built on."""
    number, rows = materials.number, np.arange(size)[:, None]
    hills = smooth_noise(random, size, size / 12)[0] * size / 16
    surface = (size / 4 + hills + smooth_noise(random, size, 3.0)[0]).clip(2, size - 2).astype(int)
    grid = np.full((size, size), number("granite"), np.uint8)
    strata = ndimage.gaussian_filter(random.standard_normal((size, size)), (6, 40), mode="wrap")
    grid[strata > strata.std()] = number("basalt")
    grid[rows < surface + random.uniform(0, 24)] = number("sandstone")
    hollow = smooth_noise(random, size, random.uniform(3, 6)) > random.uniform(1.2, 2.2)
    for _ in range(random.poisson(size * size / 1500)):
        x, y = random.integers(size, size=2)
        tunnel, shaft, hall = ((2, 8), (5, 40)), ((8, 2), (40, 5)), ((4, 6), (14, 30))
        height, width = random.integers(*(tunnel, shaft, hall)[random.integers(3)])
        hollow[y : y + height, x : x + width] = True
    grid[hollow | (rows < surface)] = number("air")
    rooms, _ = ndimage.label(hollow & (rows > surface))
    for index, box in enumerate(ndimage.find_objects(rooms), 1):
        if random.random() < 0.35:
            under = rows[box[0]] >= random.integers(box[0].start, box[0].stop)
            grid[box][(rooms[box] == index) & under] = number(
                random.choice(["water"] * 3 + ["sand"])
            )
    for _ in range(random.poisson(size / 50)):
        _build(random, grid, surface, materials)
    return state_from_grid(grid, None, materials, DEFAULT_HEAT_SPEED)


def _build(
    random: np.random.Generator, grid: np.ndarray, surface: np.ndarray, materials: Materials
) -> None:
    """A house of storeys and bays, in which a wall may be missing and a room may be a tank."""
    kind, (storey, bay) = materials.number(random.choice(_BUILT)), random.integers((4, 4), (8, 14))
    left = int(random.integers(len(surface)))
    posts = range(left, min(left + bay * int(random.integers(1, 5)) + 1, len(surface)), bay)
    ground = int(surface[posts].min())
    for x in posts:
        grid[ground : surface[x] + 1, x] = kind
    floors = range(ground, max(ground - storey * int(random.integers(1, 6)) - 1, 0), -storey)
    for y in floors:
        grid[y, left : posts[-1] + 1 + random.choice([0, 0, int(random.integers(12))])] = kind
        for x in posts if y != floors[-1] else ():
            if random.random() < 0.85:
                grid[y - storey : y, x] = kind
            if x != posts[-1] and random.random() < 0.15:
                grid[y - storey + 1 : y, x : x + bay + 1] = kind
                grid[y - storey + 1 : y, x + 1 : x + bay] = materials.number("water")


def caves(random: np.random.Generator, size: int, materials: Materials) -> State:
    """A busy world. Much of its rock cannot stand."""
    return busy_world(size, int(random.integers(2**32)), "train", materials)


KINDS: dict[str, Callable[[np.random.Generator, int, Materials], State]] = {
    "mines": mine,
    "caves": caves,
}


def varied(random: np.random.Generator, size: int, materials: Materials) -> Problem:
    """Mostly mines; else caves, some of them with other solids and high pressures."""
    make = (mine, caves, training_world)[random.choice(3, p=[0.7, 0.15, 0.15])]
    return Problem.of(make(random, size, materials))
